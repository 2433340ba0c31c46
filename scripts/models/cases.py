"""A case is a model file with inputs, and the outputs that ONNX Runtime gives for them.

Beside NAME.onnx lie NAME.INPUT.npy for each input, and NAME.out0.npy, NAME.out1.npy and so on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]

# How far an output may be from the reference, as a share of the reference's largest value.
TOLERANCE = {"f32": 1e-4, "f16": 2e-2}


def session(model: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def error(outputs: Sequence[Array], references: Sequence[Array]) -> float:
    """Returns the largest difference, as a share of the largest value of its reference."""
    worst = 0.0
    for output, reference in zip(outputs, references, strict=True):
        if output.shape != reference.shape:
            raise ValueError(f"an output has shape {output.shape}, not {reference.shape}")
        exact = reference.astype(np.float64)
        share = np.abs(output - exact).max() / np.abs(exact).max()
        worst = max(worst, float(np.nan_to_num(share, nan=np.inf, posinf=np.inf)))
    return worst


@dataclass(frozen=True)
class Case:
    model: Path
    name: str

    def file(self, part: str) -> Path:
        return self.model.with_name(f"{self.name}.{part}.npy")

    def input_files(self) -> dict[str, Path]:
        files = sorted(self.model.parent.glob(self.file("*").name))
        parts = {file.stem.removeprefix(f"{self.name}."): file for file in files}
        outputs = self.output_files()
        return {name: file for name, file in parts.items() if file not in outputs}

    def output_files(self) -> list[Path]:
        count = len(list(self.model.parent.glob(self.file("out[0-9]*").name)))
        return [self.file(f"out{index}") for index in range(count)]

    def inputs(self) -> dict[str, Array]:
        return {name: np.load(file) for name, file in self.input_files().items()}

    def outputs(self) -> list[Array]:
        return [np.load(file) for file in self.output_files()]

    def exists(self) -> bool:
        return self.model.exists() and self.file("out0").exists()

    def save(self, inputs: Mapping[str, Array]) -> None:
        outputs = session(self.model).run(None, dict(inputs))
        for name, array in inputs.items():
            np.save(self.file(name), array)
        # The first output is written last, because it marks the case as complete.
        for index, array in reversed(list(enumerate(outputs))):
            np.save(self.file(f"out{index}"), array)


def cases_in(folder: Path) -> list[Case]:
    """Finds every case. NAME@VARIANT.*.npy are further cases of NAME.onnx."""
    names = [file.name.removesuffix(".out0.npy") for file in sorted(folder.glob("*.out0.npy"))]
    return [Case(folder / f"{name.partition('@')[0]}.onnx", name) for name in names]


def tokens(batch: int, length: int, vocabulary: int) -> dict[str, Array]:
    """Returns BERT's inputs for random sentences, each of which ends in some padding."""
    random = np.random.default_rng(1)
    used = random.integers((length + 1) // 2, max(length, 2), (batch, 1))
    mask = (np.arange(length) < used).astype(np.int64)
    return {
        "input_ids": random.integers(1, vocabulary, (batch, length)) * mask,
        "attention_mask": mask,
        "token_type_ids": (np.arange(length) >= used // 2) * mask,
    }
