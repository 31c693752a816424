"""This module builds the layers of convolutional networks, from the figures that their papers give."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hwfront.inputs.networks.network import SMALL, Builder, Network, NetworkLayer


class Map(NamedTuple):
    """This is a square feature map."""

    channels: int
    side: int

    @property
    def values(self) -> int:
        return self.channels * self.side**2


class Convolutions(Builder):
    has_silu = False
    """This says whether a SiLU follows each convolution that has a norm."""

    def conv(self, x: Map, channels: int, kernel: int = 1, stride: int = 1, groups: int = 1, small: int = 2) -> Map:
        """Add a convolution: M = output pixels, K = kernel² × input channels of a group, N = its output channels.

        `small` is the other parameters for each channel: 2 for a norm, 1 for a bias.
        """
        y = Map(channels, math.ceil(x.side / stride))
        k, n = kernel**2 * x.channels // groups, channels // groups
        layer = NetworkLayer("convolution", y.side**2, k, n, x.values, y.values, groups)
        self.add(replace(layer, has_silu=self.has_silu and small > 1), small * channels)
        return y

    def pool(self, x: Map, stride: int) -> Map:
        y = Map(x.channels, math.ceil(x.side / stride))
        self.add(NetworkLayer("pooling", y.side**2, 0, 0, x.values, y.values))
        return y

    def shortcut(self, x: Map) -> None:
        """Make the last layer also read the block's input, to add it."""
        self.layers[-1] = replace(self.layers[-1], inputs=self.layers[-1].inputs + x.values)

    def network(self, name: str, side: int, outputs: int) -> Network:
        return Network(
            name, "vision", tuple(self.layers), self.parameters(), 3 * side**2, outputs, {"resolution": side}
        )

    def classifier(self, name: str, x: Map, side: int, classes: int) -> Network:
        """Finish a classifier. With no classes it ends at the pooled features."""
        self.pool(x, x.side)
        if classes:
            self.add(NetworkLayer("output", 1, x.channels, classes, x.channels, classes), classes)
        return self.network(name, side, classes or x.channels)

    def residual_stages(
        self, side: int, stem: int, depths: Sequence[int], widths: Sequence[int], inner: float, groups: int
    ) -> list[Map]:
        """Add He et al.'s (2016) stages, striding on the 3 × 3. `inner` is a bottleneck's share of the width, or 0."""
        x, ends = self.pool(self.conv(Map(3, side), stem, 7, 2), 2), []
        for stage, (depth, width) in enumerate(zip(depths, widths, strict=True)):
            for block in range(depth):
                stride, middle = 2 if stage and not block else 1, int(width * inner)
                if stride > 1 or x.channels != width:
                    self.conv(x, width, 1, stride)
                if middle:
                    x = self.conv(self.conv(self.conv(x, middle), middle, 3, stride, groups), width)
                else:
                    x = self.conv(self.conv(x, width, 3, stride), width, 3)
                self.shortcut(x)
            ends.append(x)
        return ends


def _multiple_of_8(channels: float) -> int:
    rounded = max(8, int(channels + 4) // 8 * 8)
    return rounded + 8 * (rounded < 0.9 * channels)


def resnet(
    name: str,
    side: int,
    classes: int,
    stem: int,
    depths: Sequence[int],
    widths: Sequence[int],
    inner: float,
    groups: int,
) -> Network:
    b = Convolutions()
    return b.classifier(name, b.residual_stages(side, stem, depths, widths, inner, groups)[-1], side, classes)


def retinanet(name: str, side: int, classes: int) -> Network:
    """Build Lin et al. (2017) on ResNeXt-50 32×4d: a pyramid of five levels, which share two heads, with 9 anchors."""
    b = Convolutions()
    ends = b.residual_stages(side, 64, (3, 4, 6, 3), (256, 512, 1024, 2048), 0.5, 32)[1:]
    levels = [b.conv(b.conv(x, 256, small=1), 256, 3, small=1) for x in ends]
    for _ in range(2):
        levels.append(b.conv(levels[-1], 256, 3, 2, small=1))
    shared = None
    for level in levels:
        for outputs in (9 * classes, 9 * 4):
            for channels in (256, 256, 256, 256, outputs):
                b.conv(level, channels, 3, small=1)
        shared = shared or b.categories.copy()
    b.categories = shared or b.categories
    return b.network(name, side, 6 * 300)


_MOBILE = ((1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 32, 3, 2, 3), (6, 64, 4, 2, 3), (6, 96, 3, 1, 3), (6, 160, 3, 2, 3))
_EFFICIENT = ((1, 16, 1, 1, 3), (6, 24, 2, 2, 3), (6, 40, 2, 2, 5), (6, 80, 3, 2, 3), (6, 112, 3, 1, 5))
STAGES = {
    "mobilenet": (*_MOBILE, (6, 320, 1, 1, 3)),
    "efficientnet": (*_EFFICIENT, (6, 192, 4, 2, 5), (6, 320, 1, 1, 3)),
}
"""Each stage has its expansion, channels, blocks, stride and kernel (Sandler et al., 2018; Tan and Le, 2019)."""


def inverted_residuals(
    name: str, side: int, classes: int, stages: str, width: float, depth: float = 1.0, squeeze: float = 0.0
) -> Network:
    """Build a MobileNet or an EfficientNet. `squeeze` is the share of channels in a squeeze-and-excitation."""
    b = Convolutions()
    x = b.conv(Map(3, side), _multiple_of_8(32 * width), 3, 2)
    for expansion, channels, blocks, stride, kernel in STAGES[stages]:
        for block in range(math.ceil(blocks * depth)):
            y = b.conv(x, x.channels * expansion) if expansion > 1 else x
            y = b.conv(y, y.channels, kernel, 1 if block else stride, y.channels)
            if squeeze:
                b.conv(b.conv(b.pool(y, y.side), max(1, int(x.channels * squeeze)), small=1), y.channels, small=1)
            y = b.conv(y, _multiple_of_8(channels * width))
            if y == x:
                b.shortcut(x)
            x = y
    return b.classifier(name, b.conv(x, _multiple_of_8(1280 * max(width, 1))), side, classes)


def convnext(name: str, side: int, classes: int, depths: Sequence[int], widths: Sequence[int]) -> Network:
    """Build the network of Liu et al. (2022). Each stage starts with a norm and a convolution of patches."""
    b, x = Convolutions(), Map(3, side)
    for stage, (depth, width) in enumerate(zip(depths, widths, strict=True)):
        b.categories[SMALL] += 2 * (x.channels if stage else width)
        x = b.conv(x, width, 2 if stage else 4, 2 if stage else 4, small=1)
        for _ in range(depth):
            b.conv(b.conv(b.conv(x, width, 7, groups=width, small=3), 4 * width, small=1), width, small=2)
            b.shortcut(x)
    b.categories[SMALL] += 2 * x.channels
    return b.classifier(name, x, side, classes)
