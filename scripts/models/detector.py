"""An object detector with the layers of YOLOv8, from the picture to boxes and class scores."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
# Each side of a box is predicted as a distribution over this many distances.
BINS = 16


def convolution(before: int, after: int, size: int = 1, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(after),
        nn.SiLU(),
    )


class CrossStage(nn.Module):
    """Half of the channels pass through a chain of bottlenecks, and every step is kept."""

    def __init__(self, before: int, after: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        self.width, self.residual = after // 2, residual
        self.first = convolution(before, after)
        self.chain = nn.ModuleList(
            nn.Sequential(*(convolution(self.width, self.width, 3) for _ in range(2)))
            for _ in range(depth)
        )
        self.last = convolution((2 + depth) * self.width, after)

    def forward(self, x: Tensor) -> Tensor:
        halves = self.first(x).split([self.width, self.width], 1)
        steps = [halves[0], halves[1]]
        for bottleneck in self.chain:
            y = bottleneck(steps[-1])
            steps.append(steps[-1] + y if self.residual else y)
        return self.last(torch.cat(steps, 1))


class PyramidPooling(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = convolution(channels, channels // 2)
        self.last = convolution(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        steps = [self.first(x)]
        for _ in range(3):
            steps.append(functional.max_pool2d(steps[-1], 5, 1, 2))
        return self.last(torch.cat(steps, 1))


def branch(before: int, width: int, after: int) -> nn.Module:
    return nn.Sequential(
        convolution(before, width, 3), convolution(width, width, 3), nn.Conv2d(width, after, 1)
    )


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class Detector(nn.Module):
    """With a width of 16, 80 classes and pictures of side 640, it is the size of YOLOv8n."""

    def __init__(self, width: int, classes: int, side: int) -> None:
        super().__init__()
        w2, w4, w8, w16 = (width * factor for factor in (2, 4, 8, 16))
        self.classes = classes
        self.fine = nn.Sequential(
            convolution(3, width, 3, 2),
            convolution(width, w2, 3, 2),
            CrossStage(w2, w2, 1, True),
            convolution(w2, w4, 3, 2),
            CrossStage(w4, w4, 2, True),
        )
        self.middle = nn.Sequential(convolution(w4, w8, 3, 2), CrossStage(w8, w8, 2, True))
        self.coarse = nn.Sequential(
            convolution(w8, w16, 3, 2), CrossStage(w16, w16, 1, True), PyramidPooling(w16)
        )
        self.up_middle, self.up_fine = CrossStage(w16 + w8, w8), CrossStage(w8 + w4, w4)
        self.halve_fine, self.halve_middle = convolution(w4, w4, 3, 2), convolution(w8, w8, 3, 2)
        self.down_middle, self.down_coarse = CrossStage(w4 + w8, w8), CrossStage(w8 + w16, w16)
        self.boxes = nn.ModuleList(branch(w, w4, 4 * BINS) for w in (w4, w8, w16))
        self.scores = nn.ModuleList(branch(w, classes, classes) for w in (w4, w8, w16))
        lines = [torch.arange(side // stride) + 0.5 for stride in STRIDES]
        cells = [torch.cartesian_prod(line, line).flip(1) for line in lines]
        strides = [torch.full((len(c),), float(s)) for c, s in zip(cells, STRIDES, strict=True)]
        self.register_buffer("centres", torch.cat(cells).T.contiguous()[None])
        self.register_buffer("strides", torch.cat(strides))
        self.register_buffer("distances", torch.arange(float(BINS)).view(1, BINS, 1, 1))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(pictures)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.up_middle(torch.cat([doubled(coarse), middle], 1))
        fine = self.up_fine(torch.cat([doubled(middle), fine], 1))
        middle = self.down_middle(torch.cat([self.halve_fine(fine), middle], 1))
        coarse = self.down_coarse(torch.cat([self.halve_middle(middle), coarse], 1))
        levels = [
            torch.cat([boxes(x), scores(x)], 1).flatten(2)
            for x, boxes, scores in zip((fine, middle, coarse), self.boxes, self.scores)
        ]
        parts = torch.cat(levels, 2).split([4 * BINS, self.classes], 1)
        shares = parts[0].reshape(pictures.shape[0], 4, BINS, -1).transpose(1, 2).softmax(1)
        sides = functional.conv2d(shares, self.distances).squeeze(1)
        low, high = self.centres - sides[:, :2], self.centres + sides[:, 2:]
        # The scores are an output of their own, so that the boxes' large values hide no error.
        return torch.cat([(low + high) / 2, high - low], 1) * self.strides, parts[1].sigmoid()
