#!/usr/bin/env python3
"""Checks the Caffe reader against OpenCV 4, or against NumPy where OpenCV differs from Caffe.

    cargo build -p anycl-graph --example to_onnx
    scripts/caffe-check.py target/debug/examples/to_onnx [MODEL.prototxt:1,3,224,224 ...]

Each net is written as ONNX and run by ONNX Runtime, on inputs of several sizes. It needs the wheels
onnxruntime and opencv-python-headless<5.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

Array = Any
Reference = Callable[..., Array]
# A net's layers, the shapes of the weights of the layer named "w", and its reference if not OpenCV.
Case = tuple[str, list[tuple[int, ...]], Reference | None]
RANDOM = np.random.default_rng(1)
SHAPES = [(1, 4, 12, 12), (3, 4, 15, 22), (2, 4, 17, 13)]


def layer(kind: str, settings: str = "", bottoms: str = "x", tops: str = "y") -> str:
    ports = [f'bottom: "{it}"' for it in bottoms] + [f'top: "{it}"' for it in tops]
    name = "w" if tops == "y" else kind + tops
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ports)} {settings} }}\n'


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(tag: int, value: bytes) -> bytes:
    return varint(tag << 3 | 2) + varint(len(value)) + value


def caffemodel(layers: dict[str, list[Array]]) -> bytes:
    def blob(array: Array) -> bytes:
        shape = field(1, b"".join(map(varint, array.shape)))
        return field(7, field(7, shape) + field(5, array.tobytes()))

    each = (field(1, name.encode()) + b"".join(map(blob, it)) for name, it in layers.items())
    return b"".join(field(100, it) for it in each)


def pool(x: Array, how: Reference, size: Array, step: Array, pad: Array) -> Array:
    """Caffe's pooling. `how` takes the elements in a window and the window's area."""
    spans = []
    for n, k, s, p in zip(x.shape[2:], size, step, pad, strict=True):
        starts = [at * s - p for at in range(-((k - n - 2 * p) // s) + 1)]
        spans.append([(at, min(at + k, n + p)) for at in starts if at < n or not any(pad)])
    rows = [
        [how(x[..., max(a, 0) : b, max(c, 0) : d], (b - a) * (d - c)) for c, d in spans[1]]
        for a, b in spans[0]
    ]
    return np.array(rows).transpose(2, 3, 0, 1)


POOLS: dict[str, Reference] = {
    "MAX": lambda x, _: x.max((2, 3), initial=np.finfo("f").min),
    "AVE": lambda x, area: x.sum((2, 3)) / area,
}


def spp(how: str) -> Reference:
    def level(x: Array, bins: int) -> Array:
        size = -(-np.array(x.shape[2:]) // bins)
        pad = (size * bins - x.shape[2:] + 1) // 2
        return pool(x, POOLS[how], size, size, pad).reshape(len(x), -1)

    return lambda x: np.hstack([level(x, bins) for bins in (1, 2, 4)])


def ranks(x: Array, axis: int, count: int) -> Array:
    return np.flip(np.argsort(x, axis, kind="stable"), axis).take(range(count), axis)


def best(x: Array) -> Array:
    x = np.maximum(x, 0).reshape(len(x), -1)
    return np.stack([ranks(x, 1, 3), -np.sort(-x)[:, :3]], 1)[..., None]


def cases() -> Iterator[Case]:
    def case(kind: str, settings: str = "", *weights: Any, like: Reference | None = None) -> Case:
        block = {"Deconvolution": "convolution", "InnerProduct": "inner_product"}
        block |= {"BatchNorm": "batch_norm", "Normalize": "norm"}
        settings = settings and f"{block.get(kind, kind.lower())}_param {{ {settings} }}"
        return layer(kind, settings), list(weights), like

    def after(first: str, second: Case) -> Case:
        return first + second[0].replace('bottom: "x"', 'bottom: "a"'), *second[1:]

    for kind in ["AbsVal", "BNLL", "Dropout", "ELU", "ReLU", "Sigmoid", "Softmax", "TanH", "MVN"]:
        yield case(kind)
    for how, size, step, pad in itertools.product(POOLS, [2, 3, 5], [1, 2], [0, 1]):
        yield case("Pooling", f"pool: {how} kernel_size: {size} stride: {step} pad: {pad}")
    for how in POOLS:
        yield case("Pooling", f"pool: {how} global_pooling: true")
        yield case("Pooling", f"pool: {how} kernel_size: 3 stride: 3 pad: 2")
        yield case("Pooling", f"pool: {how} kernel_size: 3 stride: 2 ceil_mode: false")
        yield case("Pooling", f"pool: {how} kernel_h: 3 kernel_w: 2 stride: 2 pad_h: 1 pad_w: 0")
        yield case("SPP", f"pool: {how} pyramid_height: 3", like=spp(how))
    gaps = (POOLS["MAX"], (1, 1), (2, 2), (0, 0))
    yield case("Pooling", "kernel_size: 1 stride: 2", like=lambda x: pool(x, *gaps))
    window = "num_output: 6 group: 2 kernel_h: 3 kernel_w: 2 stride: 2 stride: 1 pad: 1"
    yield case("Convolution", window + " dilation: 2", (6, 2, 3, 2), (6,))
    yield case("Deconvolution", window, (4, 3, 3, 2), (6,))
    yield case("ReLU", "negative_slope: 0.1")
    yield case("PReLU", "", (4,))
    yield case("PReLU", "channel_shared: true", (1,))
    yield case("Power", "power: 2 scale: 0.5 shift: -1")
    yield case("Exp", "base: 2 scale: 0.5 shift: -1")
    yield case("Log", "base: 10 scale: 2 shift: 20", like=lambda x: np.log10(2 * x + 20))
    yield case("Threshold", "threshold: 0.3", like=lambda x: x > 0.3)
    yield case("Clip", "min: -1 max: 0.5", like=lambda x: x.clip(-1, 0.5))
    yield case("Swish", "beta: 2", like=lambda x: x / (1 + np.exp(-2 * x)))
    yield case("LRN", "local_size: 3 alpha: 0.5 beta: 0.6")
    yield case("LRN", "local_size: 3 alpha: 0.5 norm_region: WITHIN_CHANNEL")
    yield case("MVN", "across_channels: true normalize_variance: false")
    yield case("Normalize", "across_spatial: false channel_shared: false", (4,))
    yield case("Normalize", "", (1,))
    yield case("BatchNorm", "eps: 0.01", (4,), (4,), (1,))
    batch = {"axis": (0, 2, 3), "keepdims": True}
    yield case(
        "BatchNorm",
        "use_global_stats: false",
        like=lambda x: (x - x.mean(**batch)) / np.sqrt(x.var(**batch) + 1e-5),
    )
    yield case("Scale", "bias_term: true", (4,), (4,))
    yield case("Bias", "", (4,), like=lambda x, bias: x + bias[:, None, None])
    yield case("Softmax", "axis: -1")
    yield case("Permute", "order: 0 order: 3", like=lambda x: x.transpose(0, 3, 1, 2))
    yield case("Flatten", "axis: 1 end_axis: 2")
    yield case("Reshape", "shape { dim: 0 dim: 2 dim: -1 }")
    yield case("Reshape", "axis: 1 num_axes: 1 shape { dim: 2 dim: -1 }")
    yield case("Tile", "axis: 2 tiles: 3", like=lambda x: np.tile(x, (1, 1, 3, 1)))
    yield case("Reduction", "operation: ASUM axis: 2", like=lambda x: abs(x).sum((2, 3)))
    yield case("Reduction", "operation: MEAN coeff: 3", like=lambda x: 3 * x.mean())
    relu = layer("ReLU", "", "x", "a")
    yield after(relu, case("ArgMax", "axis: 1", like=lambda x: ranks(x.clip(0), 1, 1)))
    yield after(relu, case("ArgMax", "axis: 1 top_k: 3", like=lambda x: ranks(x.clip(0), 1, 3)))
    yield after(relu, case("ArgMax", "top_k: 3 out_max_val: true", like=best))
    yield after(
        layer("Threshold", "", "x", "a"),
        case(
            "Embed",
            "input_dim: 2 num_output: 3",
            (2, 3),
            (3,),
            like=lambda x, w, b: w[1 * (x > 0)] + b,
        ),
    )
    last = layer("Permute", "permute_param { order: [0, 2, 3, 1] }", "x", "a")
    yield after(last, case("InnerProduct", "num_output: 5 axis: 3", (5, 4), (5,)))
    mean = layer("Pooling", "pooling_param { pool: AVE global_pooling: true }", "x", "a")
    settings = "num_output: 5 transpose: true bias_term: false"
    yield after(mean, case("InnerProduct", settings, (4, 5), like=lambda x, w: x.mean((2, 3)) @ w))
    gate = mean + layer("Flatten", "", "a", "b")
    yield gate + layer("Scale", "scale_param { axis: 0 }", "xb"), [], None
    half = layer("Pooling", "pooling_param { kernel_size: 2 stride: 2 }", "x", "a")
    yield half + layer("Crop", "crop_param { offset: 1 offset: 3 }", "xa"), [], None
    parts = layer("Slice", "", "x", "ab") + layer("ReLU", "", "a", "a")
    for settings in ["operation: PROD", "operation: MAX", "coeff: 2 coeff: -1"]:
        yield parts + layer("Eltwise", f"eltwise_param {{ {settings} }}", "ab"), [], None
    parts = layer("Slice", "slice_param { axis: 2 slice_point: 2 slice_point: 7 }", "x", "abc")
    yield parts + layer("Concat", "concat_param { axis: 2 }", "cab"), [], None


def check(
    text: Path, onnx: Path, shapes: list[Any], like: Reference | None, *weights: Any
) -> float:
    """The largest error, as a share of the largest value."""
    subprocess.run([sys.argv[1], text, onnx], check=True)
    session = onnxruntime.InferenceSession(onnx)
    names = [it.name for it in session.get_outputs()]
    errors = []
    for shape in shapes:
        x = RANDOM.standard_normal(shape, np.float32)
        if like:
            wanted = [like(x, *weights)]
        else:
            net = cv2.dnn.readNetFromCaffe(str(text), str(text.with_suffix(".caffemodel")))
            net.setInput(x)
            wanted = list(
                net.forward(names if len(names) > 1 else net.getUnconnectedOutLayersNames())
            )
        for a, b in zip(session.run(names, {session.get_inputs()[0].name: x}), wanted, strict=True):
            # Where Caffe's pooling sees nothing it gives the lowest float, which must hide no error.
            a, b = np.maximum(a, -1e3), np.maximum(b, -1e3)
            errors.append(abs(a - b).max() / abs(b).max() if a.shape == b.shape else np.inf)
    return float(np.max(errors))


def main() -> int:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        text, onnx = Path(folder, "net.prototxt"), Path(folder, "net.onnx")
        for layers, shapes, like in cases():
            weights = [RANDOM.uniform(0.5, 2, shape).astype("f") for shape in shapes]
            text.write_text('input: "x" input_shape { dim: [1, 4, 12, 12] }\n' + layers)
            text.with_suffix(".caffemodel").write_bytes(caffemodel({"w": weights}))
            results.append((check(text, onnx, SHAPES, like, *weights), layers))
        for model in sys.argv[2:]:
            path, *sizes = model.split(":")
            shapes = [tuple(map(int, size.split(","))) for size in sizes]
            results.append((check(Path(path), onnx, shapes, None), model))
            print(f"{results[-1][0]:.1e} {model}")
    failures = [it for it in results if not it[0] <= 1e-4]
    for error, name in failures:
        print(f"FAILED, by {error:.1e}: {name}")
    print(f"{len(results) - len(failures)} of {len(results)} nets agree")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
