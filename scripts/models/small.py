#!/usr/bin/env python3
"""Writes cases that need no PyTorch: a small convolutional network, and a published MiniLM.

This needs onnx, onnxruntime and huggingface_hub, which downloads MiniLM once.
"""

import argparse
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
from cases import Case, tokens
from huggingface_hub import hf_hub_download

# It has one of each part of the usual classifiers and detectors. A name such as `w_8_3` stands
# for random weights of that shape.
NETWORK = """
<ir_version: 8, opset_import: ["" : 17]>
network (float[batch, 3, height, width] input) => (float[batch, 10] output, float[?, ?, ?] map)
<float zero = {0}, float six = {6}, float[4] twice = {1, 1, 2, 2}, int64[3] rows = {0, 0, -1}>
{
    c1 = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (input, w_8_3_3_3, w_8)
    r1 = Relu (c1)
    pooled = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (r1)
    c2 = Conv <group = 8, pads = [1, 1, 1, 1]> (pooled, w_8_1_3_3)
    r2 = Clip (c2, zero, six)
    mean = GlobalAveragePool (r2)
    gate = HardSigmoid (mean)
    gated = Mul (r2, gate)
    c3 = Conv (gated, w_8_8_1_1)
    sum = Add (c3, pooled)
    doubled = Resize <mode = "nearest"> (sum, , twice)
    joined = Concat <axis = 1> (doubled, r1)
    s = Sigmoid (joined)
    swish = Mul (joined, s)
    features = ReduceMean <axes = [2, 3], keepdims = 0> (swish)
    output = Gemm <transB = 1> (features, w_10_16, w_10)
    flat = Reshape (swish, rows)
    turned = Transpose <perm = [0, 2, 1]> (flat)
    map = Softmax (turned)
}
"""


def network(file: Path) -> None:
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(NETWORK)
    for name in re.findall(r"\bw_\w+", NETWORK):
        weights = random.standard_normal([int(size) for size in name.split("_")[1:]], np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights / 3, name))
    onnx.save(model, file)
    for batch, height, width in (1, 32, 32), (3, 20, 44):
        pictures = random.standard_normal((batch, 3, height, width), np.float32)
        Case(file, f"{file.stem}@{batch}").save({"input": pictures})


def minilm(file: Path, shapes: list[tuple[int, int]]) -> None:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), file)
    for batch, length in shapes:
        Case(file, f"{file.stem}@{batch}x{length}").save(tokens(batch, length, 30522))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="give MiniLM only short sentences")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    network(arguments.folder / "small.onnx")
    longer = [] if arguments.quick else [(1, 1), (1, 128), (4, 77), (2, 512)]
    minilm(arguments.folder / "minilm-xenova.onnx", [(2, 9), (2, 14), *longer])


if __name__ == "__main__":
    main()
