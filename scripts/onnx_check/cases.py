"""Hands cases to the runner, and judges what comes back."""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Verdict = Literal["right", "refused", "wrong"]


@dataclass
class Case:
    name: str
    model: Any
    inputs: dict[str, Array]
    # This is None where any outputs will do, because the model may be invalid.
    outputs: list[Array] | None
    rtol: float
    atol: float


def difference(case: Case, got: Array, wanted: Array) -> str | None:
    """Compares as ONNX's own test runner does, but integers must be equal."""
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"{got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    if wanted.dtype.kind in "biu":
        close = got == wanted
    else:
        rtol = max(case.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else case.rtol
        if wanted.dtype.name == "bfloat16":
            got, wanted = got.astype(np.float32), wanted.astype(np.float32)
        close = np.isclose(got, wanted, rtol, case.atol, equal_nan=True)
    if close.all():
        return None
    count = np.count_nonzero(~close)
    return f"{got[~close][0]}, not {wanted[~close][0]}; {count} of {got.size} elements differ"


def judge(case: Case, folder: Path) -> tuple[Verdict, str]:
    if (folder / "error.txt").exists():
        error = (folder / "error.txt").read_text()
        # A panic that was caught is still a fault, and no refusal.
        return ("wrong" if "the host's code for it failed" in error else "refused"), error
    graph = onnx.load(folder / "outputs.onnx").graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for port, wanted in zip(case.model.graph.output, case.outputs or []):
        if text := difference(case, arrays[port.name], wanted):
            return "wrong", f"`{port.name}` has {text}"
    return "right", ""


def run(runner: Path, cases: list[Case]) -> Iterator[tuple[Case, Verdict, str]]:
    """Gives each case with its verdict, and the error or the difference if there is one."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(cases))]
        for case, folder in zip(cases, folders):
            tensors = [numpy_helper.from_array(it, name) for name, it in case.inputs.items()]
            ports = [helper.make_empty_tensor_value_info(name) for name in case.inputs]
            inputs = helper.make_model(helper.make_graph([], "inputs", [], ports, tensors))
            folder.mkdir()
            onnx.save(inputs, folder / "inputs.onnx")
            onnx.save(case.model, folder / "model.onnx")
        subprocess.run([runner, scratch], check=True)
        for case, folder in zip(cases, folders):
            verdict, text = judge(case, folder)
            yield case, verdict, text.replace(f"{folder}/", "")
