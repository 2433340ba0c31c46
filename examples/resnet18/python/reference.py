"""ResNet-18 in NumPy and float64, sharing no code with the Rust program.

    reference.py model.safetensors > ../src/logits.txt
    reference.py model.safetensors PICTURE

The first prints the logits that `resnet18 --check` expects. The second prints the five likeliest
classes of a picture, with their probabilities, and needs Pillow.
"""

import argparse
import json
import struct
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float64]
Tensors = dict[str, Array]

SIDE = 224


def read_tensors(path: Path) -> Tensors:
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        if entry.get("dtype") == "F32":
            first, end = entry["data_offsets"]
            values = np.frombuffer(data[start + first : start + end], "<f4")
            tensors[name] = values.reshape(entry["shape"]).astype(np.float64)
    return tensors


def windows(x: Array, size: int, stride: int, fill: float) -> Array:
    pad = (size // 2, size // 2)
    padded = np.pad(x, [(0, 0), pad, pad], constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def layer(tensors: Tensors, conv: str, norm: str, x: Array, stride: int) -> Array:
    """A convolution and then its batch norm, which is not folded here."""
    weights = tensors[f"{conv}.weight"]
    y = np.tensordot(weights, windows(x, weights.shape[-1], stride, 0.0), ([1, 2, 3], [0, 3, 4]))
    scale, shift, mean, variance = (
        tensors[f"{norm}.{part}"][:, None, None]
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    return np.asarray((y - mean) / np.sqrt(variance + 1e-5) * scale + shift)


def logits(tensors: Tensors, picture: Array) -> Array:
    """`picture` has rows of pixels of red, green and blue, from 0 to 255."""
    x = ((picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    x = np.maximum(layer(tensors, "conv1", "bn1", x, 2), 0)
    x = windows(x, 3, 2, -np.inf).max(axis=(3, 4))
    for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        shrinks = f"{name}.downsample.0.weight" in tensors
        y = np.maximum(layer(tensors, f"{name}.conv1", f"{name}.bn1", x, 2 if shrinks else 1), 0)
        if shrinks:
            x = layer(tensors, f"{name}.downsample.0", f"{name}.downsample.1", x, 2)
        x = np.maximum(layer(tensors, f"{name}.conv2", f"{name}.bn2", y, 1) + x, 0)
    return np.asarray(tensors["fc.weight"] @ x.mean(axis=(1, 2)) + tensors["fc.bias"])


def rings(number: int) -> Array:
    y, x, channel = np.indices((SIDE, SIDE, 3))
    return np.asarray((x * x * (channel + 1) + y * y * (number + 2) + x * y) // 32 % 256, float)


def read_picture(path: Path) -> Array:
    """Resizes and crops as timm does for this model."""
    from PIL import Image

    picture = Image.open(path).convert("RGB")
    width, height = (int(int(SIDE / 0.95) * side / min(picture.size)) for side in picture.size)
    left, top = round((width - SIDE) / 2), round((height - SIDE) / 2)
    resized = picture.resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(resized.crop((left, top, left + SIDE, top + SIDE)), float)


def main() -> None:
    parser = argparse.ArgumentParser(description="ResNet-18 in NumPy and float64")
    parser.add_argument("weights", type=Path)
    parser.add_argument("picture", type=Path, nargs="?")
    arguments = parser.parse_args()
    tensors = read_tensors(arguments.weights)
    if arguments.picture:
        odds = np.exp(logits(tensors, read_picture(arguments.picture)))
        for index in np.argsort(-odds)[:5]:
            print(index, odds[index] / odds.sum())
    else:
        for number in range(2):
            for line in logits(tensors, rings(number)).reshape(-1, 10):
                print(" ".join(f"{value:.6f}" for value in line))


if __name__ == "__main__":
    main()
