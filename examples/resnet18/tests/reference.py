"""ResNet-18 in NumPy and float64, sharing no code with the Rust program.

It writes random weights, a picture and that picture's five likeliest classes into a folder.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[np.float64]
Tensors = dict[str, Array]


def random_tensors(random: np.random.Generator) -> Tensors:
    tensors = {"fc.weight": random.normal(0, 0.03, (1000, 512)), "fc.bias": random.random(1000)}

    def add(conv: str, norm: str, before: int, after: int, size: int) -> None:
        deviation = (before * size * size) ** -0.5
        tensors[f"{conv}.weight"] = random.normal(0, deviation, (after, before, size, size))
        for part, low in (
            ("weight", 0.5),
            ("bias", -0.5),
            ("running_mean", -0.5),
            ("running_var", 0.5),
        ):
            tensors[f"{norm}.{part}"] = random.uniform(low, low + 1, after)

    add("conv1", "bn1", 3, 64, 7)
    before = 64
    for index in range(8):
        name, after = f"layer{index // 2 + 1}.{index % 2}", 64 << index // 2
        add(f"{name}.conv1", f"{name}.bn1", before, after, 3)
        add(f"{name}.conv2", f"{name}.bn2", after, after, 3)
        if after > before:
            add(f"{name}.downsample.0", f"{name}.downsample.1", before, after, 1)
        before = after
    return tensors


def safetensors(tensors: Tensors) -> bytes:
    entries, data = {}, bytearray()
    for name, tensor in tensors.items():
        offsets = [len(data), len(data) + 4 * tensor.size]
        entries[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": offsets}
        data += tensor.astype("<f4").tobytes()
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + data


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


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    tensors = random_tensors(random)
    (folder / "model.safetensors").write_bytes(safetensors(tensors))
    picture = random.integers(0, 256, (224, 230, 3), np.uint8)
    Image.fromarray(picture).save(folder / "picture.png")
    odds = np.exp(logits(tensors, picture[:, 3:-3].astype(np.float64)))
    lines = [f"{100 * odds[index] / odds.sum()}% {index}\n" for index in np.argsort(-odds)[:5]]
    (folder / "classes.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
