"""Sessions behave as ONNX Runtime's do."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import WEIGHTS, model_bytes, same, whole

import anycl
import anycl.backend
from anycl import InferenceSession, NodeArg

pytestmark = pytest.mark.usefixtures("device")

X = whole(5, 4)
Z = X @ WEIGHTS
Y = np.maximum(Z, 0)


def test_a_session_runs(model: Path) -> None:
    options = anycl.SessionOptions()
    options.graph_optimization_level = anycl.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = anycl.ExecutionMode.ORT_SEQUENTIAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    anycl.set_default_logger_severity(3)
    for source in (model, str(model), model.read_bytes()):
        session = InferenceSession(source, options, providers=["CPUExecutionProvider"])
        assert session.get_inputs() == [NodeArg("x", "tensor(float)", ["batch", 4])]
        assert [(it.name, it.shape) for it in session.get_outputs()][1] == ("z", [None, 3])
        same(session.run(None, {"x": X}, anycl.RunOptions()), [Y, Z])
    for x in (X.tolist(), np.asfortranarray(X), X.astype(">f"), anycl.asarray(X.T.copy()).T):
        same(session.run(["z", "y", "z"], {"x": x}), [Z, Y, Z])
    same(session.run(["y"], {"x": X[:0]}), [Y[:0]])
    same(pickle.loads(pickle.dumps(session)).run(["y"], {"x": X}), [Y])


def test_a_session_keeps_the_model_that_it_was_made_from(model: Path) -> None:
    first = InferenceSession(model)
    model.write_bytes(model_bytes("g (float[5, 4] x) => (float[5, 4] y) {y = Neg(x)}"))
    second = InferenceSession(model)
    model.unlink()
    same(first.run(["y"], {"x": X}), [Y])
    same(second.run(["y"], {"x": X}), [-X])


def test_outputs_belong_to_the_caller() -> None:
    text = "g (float[2000] x) => (float[2000] y, float[4, 3] z) {y = Identity(x) z = Identity(w)}"
    session = InferenceSession(model_bytes(text, w=WEIGHTS))
    for run, x in ((session.run, whole(2000)), (session.run_on_device, anycl.asarray(whole(2000)))):
        for _ in range(3):
            y, z = run(None, {"x": x})
            same(y, whole(2000))
            same(z, WEIGHTS)
            y[...] = z[...] = 9


def test_outputs_on_the_device_outlive_later_runs(model: Path) -> None:
    session = InferenceSession(model)
    outputs = [session.run_on_device(["z"], {"x": anycl.asarray(X * n)})[0] for n in range(4)]
    assert outputs[0].device is session.device
    same(outputs, [Z * n for n in range(4)])


def test_threads_share_a_session(model: Path) -> None:
    session = InferenceSession(model)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda n: session.run(["z"], {"x": X * n})[0], range(40)))
    same(outputs, [Z * n for n in range(40)])


def test_caffe(tmp_path: Path) -> None:
    def field(number: int, data: bytes) -> bytes:
        key = number << 3 | 2
        return (
            bytes([key] if key < 128 else [key & 127 | 128, key >> 7]) + bytes([len(data)]) + data
        )

    text = b"""input: "x" input_shape { dim: 5 dim: 4 }
        layer { name: "fc" type: "InnerProduct" bottom: "x" top: "z"
                inner_product_param { num_output: 3 bias_term: false } }"""
    blob = field(7, field(1, bytes([3, 4]))) + field(5, WEIGHTS.T.astype("<f").tobytes())
    weights = field(100, field(1, b"fc") + field(2, b"InnerProduct") + field(7, blob))
    paths = tmp_path / "net.prototxt", tmp_path / "trained.caffemodel"
    for path, data in zip(paths, (text, weights), strict=True):
        path.write_bytes(data)
    for files in (paths, (text, weights)):
        same(InferenceSession(files[0], weights=files[1]).run(None, {"x": X}), [Z])


def test_nodes_on_the_host_are_logged(
    device: anycl.Device, caplog: pytest.LogCaptureFixture
) -> None:
    session = InferenceSession(model_bytes("g (float[3] x) => (int64[1, ?] y) {y = NonZero(x)}"))
    for _ in range(2):
        same(session.run(None, {"x": [2, 0, 4]}), [[[0, 2]]])
    assert caplog.text.count("NonZero: ") == (device.kind != "native")


def test_errors_name_the_cause(model: Path) -> None:
    with pytest.raises(FileNotFoundError, match="missing.onnx"):
        InferenceSession("missing.onnx")
    with pytest.raises((ValueError, OSError), match="ONNX"):
        InferenceSession(b"this is no model")
    session = InferenceSession(model)
    for names, feed, words in [
        (["q"], {"x": X}, "no output 'q', only y, z"),
        (None, {}, "`x`"),
        (None, {"x": X, "extra": X}, "`extra`"),
        (None, {"x": X.astype("d")}, "f64"),
        (None, {"x": X.T}, "`x`"),
    ]:
        with pytest.raises(ValueError, match=words):
            session.run(names, feed)


def test_a_sequence_is_not_taken_for_a_tensor() -> None:
    text = "g (seq(float[5, 4]) x) => (seq(float[5, 4]) y) {y = Identity(x)}"
    with pytest.raises(anycl.Error, match="no sequences"):
        InferenceSession(model_bytes(text)).run(None, {"x": [X, X]})


def test_the_backend(model: Path) -> None:
    assert anycl.backend.supports_device("CPU") and not anycl.backend.supports_device("CUDA")
    same(anycl.backend.prepare(onnx.load(model)).run([X])["z"], Z)
    same(anycl.backend.run_model(onnx.load(model), X), [Y, Z])
    node = onnx.helper.make_node("Add", ["a", "b"], ["c"])
    same(anycl.backend.run_node(node, [Y, Z]), [Y + Z])
