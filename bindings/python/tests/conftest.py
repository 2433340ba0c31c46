"""What the tests share. They need PoCL, unless only those on "native" are chosen."""

import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import pytest

import anycl

Python = Callable[..., subprocess.CompletedProcess[str]]

WEIGHTS = np.arange(-5, 7, dtype=np.float32).reshape(4, 3)


def model_bytes(text: str, **constants: np.ndarray) -> bytes:
    """A model from a graph in ONNX's own text format."""
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 18]>' + text)
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model.SerializeToString()


@pytest.fixture(params=["native", "cpu"])
def device(request: pytest.FixtureRequest) -> anycl.Device:
    """Each kind of device in turn, as the default."""
    return anycl.set_default_device(request.param)


@pytest.fixture
def opencl() -> anycl.Device:
    return anycl.set_default_device("cpu")


@pytest.fixture
def model(tmp_path: Path) -> Path:
    """The file model.onnx, which gives z = x @ WEIGHTS, and y = max(z, 0)."""
    text = (
        "g (float[batch, 4] x) => (float[batch, 3] y, float[?, 3] z) {z = MatMul(x, w) y = Relu(z)}"
    )
    path = tmp_path / "model.onnx"
    path.write_bytes(model_bytes(text, w=WEIGHTS))
    return path


@pytest.fixture
def python(tmp_path: Path) -> Python:
    """Runs a script in a new interpreter, with more variables, and expects this exit status."""

    def run(script: str, status: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
        (tmp_path / "script.py").write_text(textwrap.dedent(script))
        done = subprocess.run(
            [sys.executable, "script.py"],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def whole(*shape: int, dtype: object = np.float32, seed: int = 0) -> np.ndarray:
    """Small whole numbers, whose sums and products are exact in every type."""
    real, imaginary = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def same(ours: object, expected: object) -> None:
    """Compares the values, the shape and the type."""
    np.testing.assert_array_equal(np.asarray(ours), np.asarray(expected), strict=True)
