"""This module builds the layers of Ultralytics' detectors: a backbone, a path up and down three scales, and heads."""

import math
from collections.abc import Callable

from hwfront.inputs.networks.convolutional import Convolutions, Map
from hwfront.inputs.networks.network import SMALL, Network, NetworkLayer

HEAD_SIZE = 64


def _joined(x: Map, onto: Map) -> Map:
    return Map(x.channels + onto.channels, onto.side)


class _Detector(Convolutions):
    has_silu = True

    def __init__(self, depth: float, width: float, most_channels: int) -> None:
        super().__init__()
        self.depth = depth
        self.widths = [math.ceil(min(64 << i, most_channels) * width / 8) * 8 for i in range(5)]

    def split(self, x: Map, channels: int, inner: int, repeats: int, block: Callable[[Map], object]) -> Map:
        """Add a stage that passes half of its channels through blocks, and joins what each of them gives."""
        count = max(round(repeats * self.depth), 1)
        self.conv(x, 2 * inner)
        for _ in range(count):
            block(Map(inner, x.side))
        return self.conv(Map((2 + count) * inner, x.side), channels)

    def bottleneck(self, x: Map, narrowing: int = 1) -> Map:
        return self.conv(self.conv(x, x.channels // narrowing, 3), x.channels, 3)

    def nested(self, x: Map) -> None:
        self.bottleneck(self.bottleneck(self.conv(x, x.channels // 2)))
        self.conv(x, x.channels // 2)
        self.conv(x, x.channels)

    def attention(self, x: Map) -> None:
        """Add attention over the pixels, whose keys are half as wide as its values, and an MLP."""
        pixels, heads = x.side**2, max(x.channels // HEAD_SIZE, 1)
        self.conv(x, 2 * x.channels)
        size = x.channels // heads * 3 // 2
        self.add(NetworkLayer("attention_scores", pixels, size, pixels, 2 * x.values, x.values, heads, False))
        self.conv(self.conv(x, x.channels, 3, groups=x.channels), x.channels)
        self.conv(self.conv(x, 2 * x.channels), x.channels)

    def pyramid(self, x: Map) -> Map:
        pooled = self.pool(self.pool(self.pool(self.conv(x, x.channels // 2), 1), 1), 1)
        return self.conv(Map(4 * pooled.channels, x.side), x.channels)

    def path(self, fine: Map, middle: Map, coarse: Map, stage: Callable[[Map, int, bool], Map]) -> list[Map]:
        """Add the way up and down the three scales. `stage` is told whether it is the last."""
        *_, c256, c512, c1024 = self.widths
        between = stage(_joined(coarse, middle), c512, False)
        fine = stage(_joined(between, fine), c256, False)
        middle = stage(_joined(self.conv(fine, c256, 3, 2), between), c512, False)
        return [fine, middle, stage(_joined(self.conv(middle, c512, 3, 2), coarse), c1024, True)]


def yolov8(name: str, side: int, classes: int, depth: float, width: float, most_channels: int) -> Network:
    b, scales = _Detector(depth, width, most_channels), []
    x = b.conv(Map(3, side), b.widths[0], 3, 2)
    for channels, repeats in zip(b.widths[1:], (3, 6, 6, 3), strict=True):
        scales.append(x := b.split(b.conv(x, channels, 3, 2), channels, channels // 2, repeats, b.bottleneck))
    levels = b.path(scales[1], scales[2], b.pyramid(x), lambda x, c, _: b.split(x, c, c // 2, 3, b.bottleneck))
    for level in levels:
        for inner, outputs in ((max(64, b.widths[2] // 4), 64), (max(b.widths[2], min(classes, 100)), classes)):
            b.conv(b.conv(b.conv(level, inner, 3), inner, 3), outputs, small=1)
    b.categories[SMALL] += 16  # the fixed weights that turn 16 bins into a box's edge
    return b.network(name, side, (4 + classes) * sum(level.side**2 for level in levels))


def yolo26(name: str, side: int, classes: int, depth: float, width: float, most_channels: int) -> Network:
    """Build YOLO26 as it is exported: with only its one-to-one heads, which give 300 boxes."""
    b, scales = _Detector(depth, width, most_channels), []
    c64, c128, c256, c512, c1024 = b.widths
    early = b.nested if width >= 1 else lambda x: b.bottleneck(x, 2)
    x = b.conv(Map(3, side), c64, 3, 2)
    for entering, channels in ((c128, c256), (c256, c512)):
        scales.append(x := b.split(b.conv(x, entering, 3, 2), channels, channels // 4, 2, early))
    for channels in (c512, c1024):
        scales.append(x := b.split(b.conv(x, channels, 3, 2), channels, channels // 2, 2, b.nested))
    coarse = b.conv(b.pyramid(x), c1024)
    for _ in range(max(round(2 * depth), 1)):
        b.attention(Map(c1024 // 2, x.side))

    def stage(x: Map, channels: int, is_last: bool) -> Map:
        if is_last:
            return b.split(x, channels, channels // 2, 0, lambda x: b.attention(b.bottleneck(x, 2)))
        return b.split(x, channels, channels // 2, 2, b.nested)

    boxes, kinds = max(16, c256 // 4), max(c256, min(classes, 100))
    for x in b.path(scales[1], scales[2], b.conv(coarse, c1024), stage):
        b.conv(b.conv(b.conv(x, boxes, 3), boxes, 3), 4, small=1)
        for _ in range(2):
            x = b.conv(b.conv(x, x.channels, 3, groups=x.channels), kinds)
        b.conv(x, classes, small=1)
    return b.network(name, side, 6 * 300)
