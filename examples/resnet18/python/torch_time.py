"""Times ResNet-18 in PyTorch with cuDNN, as `resnet18 --generated` times it in anycl.

Batch norm is folded, the weights are random, the input is on the GPU, and a pass ends when the
probabilities are ready there. Each memory format is timed as plain calls, with cuDNN's fused bias,
residual and ReLU, and with those replayed as a CUDA graph.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional


class Layer:
    def __init__(
        self, channels: int, filters: int, size: int, stride: int, layout: torch.memory_format
    ) -> None:
        weights = torch.randn(filters, channels, size, size) / (channels * size * size) ** 0.5
        self.weights = weights.to("cuda", torch.half).contiguous(memory_format=layout)
        self.bias = torch.zeros(filters, device="cuda", dtype=torch.half)
        self.geometry = ([stride] * 2, [size // 2] * 2, [1, 1], 1)

    def linear(self, x: Tensor) -> Tensor:
        return functional.conv2d(x, self.weights, self.bias, *self.geometry)

    def rectified(self, x: Tensor, fused: bool, residual: Tensor | None = None) -> Tensor:
        if not fused:
            y = self.linear(x)
            return (y if residual is None else y.add_(residual)).relu_()
        if residual is None:
            return torch.cudnn_convolution_relu(x, self.weights, self.bias, *self.geometry)
        return torch.cudnn_convolution_add_relu(
            x, self.weights, residual, 1, self.bias, *self.geometry
        )


def network(batch: int, layout: torch.memory_format, fused: bool) -> Callable[[], object]:
    stem = Layer(3, 64, 7, 2, layout)
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    blocks = [
        (
            Layer(before, after, 3, after // before, layout),
            Layer(after, after, 3, 1, layout),
            Layer(before, after, 1, 2, layout) if after > before else None,
        )
        for before, after in pairwise(widths)
    ]
    classifier = torch.nn.Linear(512, 1000, device="cuda", dtype=torch.half)
    pictures = torch.randn(batch, 3, 224, 224, device="cuda", dtype=torch.half)
    pictures = pictures.contiguous(memory_format=layout)

    def run() -> Tensor:
        x = functional.max_pool2d(stem.rectified(pictures, fused), 3, 2, 1)
        for first, second, shortcut in blocks:
            residual = shortcut.linear(x) if shortcut else x
            x = second.rectified(first.rectified(x, fused), fused, residual)
        return functional.softmax(classifier(x.mean((2, 3))), 1, dtype=torch.float)

    return run


def median_ms(run: Callable[[], object], repeats: int) -> float:
    """The first passes, in which cuDNN tries its algorithms, are not counted."""
    times = []
    for _ in range(10 + repeats):
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[10:])


def main() -> None:
    parser = argparse.ArgumentParser(description="Times ResNet-18 in f16 in PyTorch with cuDNN")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.batch < 1 or arguments.repeats < 1:
        parser.error("the batch and the repeats must be at least 1")
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no CUDA device")
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, batch {arguments.batch}")
    print(f"{'ms':14}{'plain':>8}{'fused':>8}{'graph':>8}")
    for name, layout in ("NCHW", torch.contiguous_format), ("channels-last", torch.channels_last):
        plain, fused = (network(arguments.batch, layout, fuse) for fuse in (False, True))
        times = [median_ms(run, arguments.repeats) for run in (plain, fused)]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            fused()
        times.append(median_ms(graph.replay, arguments.repeats))
        print(f"{name:14}" + "".join(f"{ms:8.3f}" for ms in times), flush=True)


if __name__ == "__main__":
    main()
