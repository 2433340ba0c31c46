"""Hands cases to the runner, and judges what comes back."""

import contextlib
import itertools
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Array = NDArray[Any]
Verdict = Literal["right", "refused", "wrong", "disputed"]


@dataclass
class Case:
    name: str
    model: Any
    inputs: dict[str, Array]
    # This is None where any outputs will do, because the model may be invalid.
    outputs: list[Array] | None
    rtol: float
    atol: float
    # The most by which integers may differ.
    slack: int = 0


def difference(case: Case, got: Array, wanted: Array) -> str | None:
    """Compares as ONNX's own test runner does, but integers must be equal."""
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"{got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    if wanted.dtype.kind in "biu":
        close = np.abs(got.astype(int) - wanted) <= case.slack if case.slack else got == wanted
    else:
        rtol = max(case.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else case.rtol
        if wanted.dtype.name == "bfloat16":
            got, wanted = got.astype(np.float32), wanted.astype(np.float32)
        close = np.isclose(got, wanted, rtol, case.atol, equal_nan=True)
    if close.all():
        return None
    count = np.count_nonzero(~close)
    return f"{got[~close][0]}, not {wanted[~close][0]}; {count} of {got.size} elements differ"


def first_difference(case: Case, got: list[Array], wanted: list[Array]) -> str | None:
    for port, pair in zip(case.model.graph.output, zip(got, wanted)):
        if text := difference(case, *pair):
            return f"`{port.name}` has {text}"
    return None


def is_disputed(case: Case, got: list[Array]) -> bool:
    """Whether ONNX's reference implementation gives our outputs, as it is or in double precision.

    Then the expected ones are at fault. A few of ONNX's tests expect more than their models can
    compute, or another program's rounding errors, and ONNX Runtime has faults of its own.
    """
    wide = {name: it.astype("f8") if it.dtype == "f4" else it for name, it in case.inputs.items()}
    for inputs in (case.inputs, wide):
        # It raises all kinds of error for the settings that it lacks.
        with contextlib.suppress(Exception):
            outputs = ReferenceEvaluator(case.model).run(None, inputs)
            if inputs is wide:
                outputs = [it.astype("f4") if it.dtype == "f8" else it for it in outputs]
            if not first_difference(case, got, outputs):
                return True
    return False


def judge(case: Case, folder: Path) -> tuple[Verdict, str]:
    if (folder / "error.txt").exists():
        error = (folder / "error.txt").read_text()
        # A panic that was caught is still a fault, and no refusal.
        return ("wrong" if "the host's code for it failed" in error else "refused"), error
    graph = onnx.load(folder / "outputs.onnx").graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    got = [arrays[port.name] for port in case.model.graph.output]
    if not (text := first_difference(case, got, case.outputs or [])):
        return "right", ""
    return ("disputed" if is_disputed(case, got) else "wrong"), text


Result = tuple[Case, Verdict, str, bool]


def run(runner: Path, device: str, cases: Iterable[Case]) -> Iterator[Result]:
    """Gives each case, its verdict, any error or difference, and whether the device ran it all."""
    rest = iter(cases)
    while batch := list(itertools.islice(rest, 500)):
        yield from run_batch(runner, device, batch)


def run_batch(runner: Path, device: str, cases: list[Case]) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(cases))]
        for case, folder in zip(cases, folders):
            tensors = [numpy_helper.from_array(it, name) for name, it in case.inputs.items()]
            ports = [helper.make_empty_tensor_value_info(name) for name in case.inputs]
            inputs = helper.make_model(helper.make_graph([], "inputs", [], ports, tensors))
            folder.mkdir()
            if tensors:
                onnx.save(inputs, folder / "inputs.onnx")
            onnx.save(case.model, folder / "model.onnx")
        subprocess.run([runner, scratch, device], check=True)
        for case, folder in zip(cases, folders):
            verdict, text = judge(case, folder)
            yield case, verdict, text.replace(f"{folder}/", ""), (folder / "on-device").exists()
