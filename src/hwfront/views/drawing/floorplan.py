"""This module draws a die's floorplan, and its package beside the reticle.

Areas are to scale, but the model gives no shapes or places.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from hwfront.core.documents.pictures import Floorplan, PackageFigures
from hwfront.inputs.units import counted, figure, show
from hwfront.views.drawing import svg

WIDTH, TOP = 348, 42
DIE_HEIGHT, PACKAGE_HEIGHT, BESIDE = 280, 270, 24
ASPECT = 26 / 33
"""This is the shape of a lithography field. Dies are drawn in it, so one that fits by area also fits by eye."""
GAP = 0.06
"""This is the gap between the things on a package, as a share of a die's or a stack's width."""

_FILLS = {"compute": "pale", "floorplan overhead": "wash", "empty, for the pads": "paper"}

Rectangle = tuple[float, float, float, float]
"""A rectangle is its left, top, width and height."""


def _sides(mm2: float) -> tuple[float, float]:
    return math.sqrt(mm2 * ASPECT), math.sqrt(mm2 / ASPECT)


def _rect(box: Rectangle, tip: str, fill: str, stroke: str = "quiet", dashes: str | None = None) -> Markup:
    place = dict(zip(("x", "y", "width", "height"), box, strict=True))
    return svg.element("rect", svg.element("title", tip), **place, fill=fill, stroke=stroke, stroke_dasharray=dashes)


def _label(words: str, box: Rectangle) -> Markup:
    """Write a label in the middle of a box, if it fits."""
    left, top, width, height = box
    fits = svg.width_of(words) + 4 <= width and height >= svg.SIZE + 2
    return svg.text(words, left + width / 2, top + height / 2, "ink", "middle") if fits else Markup()


def _ruler(per_mm: float, y: float) -> list[Markup]:
    """Draw a ruler of a round length, of at most 100 pixels."""
    power = 10.0 ** math.floor(math.log10(100 / per_mm))
    mm = next(factor * power for factor in (5, 2, 1) if factor * power * per_mm <= 100.001)
    end = 1 + mm * per_mm
    return [svg.line([(1, y - 4), (1, y), (end, y), (end, y - 4)], "ink"), svg.text(f"{figure(mm)} mm", end + 6, y - 2)]


def _cut(areas: Sequence[float], box: Rectangle) -> Iterator[Rectangle]:
    """Cut slices off the box, the largest first, and across it wherever a line of text then fits."""
    left, top, width, height = box
    for index, area in enumerate(areas):
        share = area / sum(areas[index:])
        if height * share >= svg.LINE or height > width:
            yield left, top, width, height * share
            top, height = top + height * share, height * (1 - share)
        else:
            yield left, top, width * share, height
            left, width = left + width * share, width * (1 - share)


def _callouts(parts: Sequence[tuple[str, Rectangle]]) -> Iterator[Markup]:
    """Write names beside the die, from its foot upwards, each with a line to its part."""
    edge, y = 1 + DIE_HEIGHT * ASPECT, TOP + DIE_HEIGHT + svg.LINE - 6.0
    for name, (left, top, width, height) in reversed(parts):
        middle = (left + width / 2, top + height / 2)
        y = min(y - svg.LINE - 2, middle[1])
        yield svg.line([middle, (edge + 6, y), (edge + 10, y)], "ink")
        yield svg.text(svg.clipped(name, WIDTH - edge - 13), edge + 12, y, "ink")


def die(chip: Floorplan) -> Markup:
    package, parts = chip.package, list(chip.areas_mm2.items())
    title = "The die" if package.dies == 1 else f"One of {package.dies} equal dies"
    drawn = [svg.text(title, 1, 8, "ink", bold=True), svg.text(show(package.die_mm2, "mm2"), 1, 25)]
    boxes = _cut([mm2 for _, mm2 in parts], (1, TOP, DIE_HEIGHT * ASPECT, DIE_HEIGHT))
    unnamed = []
    for (name, _), box in zip(parts, boxes, strict=True):
        drawn += [_rect(box, name, _FILLS.get(name, "paler")), label := _label(name, box)]
        unnamed += [] if label else [(name, box)]
    y = TOP + DIE_HEIGHT + 20
    drawn += _ruler(DIE_HEIGHT / _sides(package.die_mm2)[1], y)
    drawn += _callouts(unnamed)
    return svg.picture(WIDTH, y + 12, f"The floorplan of a die of {show(package.die_mm2, 'mm2')}", drawn)


def _grid(count: int, columns: int, mm2: float, left: float) -> list[Rectangle]:
    """Return a grid of rectangles in millimetres, centred on a height of 0."""
    (width, height), rows = _sides(mm2), math.ceil(count / columns)
    gap = GAP * width
    top = -(rows * (height + gap) - gap) / 2
    places = itertools.islice(itertools.product(range(rows), range(columns)), count)
    return [(left + column * (width + gap), top + row * (height + gap), width, height) for row, column in places]


def _placed(package: PackageFigures) -> list[tuple[str, Rectangle]]:
    """Place the dies, with half of the stacks on each side."""
    stacks = [("HBM", count, package.stack_mm2, 6) for count in (-(-package.stacks // 2), package.stacks // 2)]
    dies = ("die", package.dies, package.die_mm2, math.ceil(math.sqrt(package.dies)))
    placed, left = list[tuple[str, Rectangle]](), 0.0
    for name, count, mm2, most_rows in (stacks[0], dies, stacks[1]):
        if count:
            boxes = _grid(count, math.ceil(count / most_rows), mm2, left)
            placed += [(name, box) for box in boxes]
            left = max(x + width * (1 + GAP) for x, _, width, _ in boxes)
    return placed


def package(chip: Floorplan) -> Markup:
    found, placed = chip.package, _placed(chip.package)
    field_width, field_height = _sides(chip.reticle_mm2)
    width = max(x + w for _, (x, _, w, _) in placed)
    height = max(field_height, *(-2 * y for _, (_, y, _, _) in placed))
    per_mm = min((WIDTH - 2 - BESIDE) / (width + field_width), PACKAGE_HEIGHT / height)
    middle, floor = TOP + height * per_mm / 2, TOP + height * per_mm
    holds = counted(found.dies, "die") + (f" and {counted(found.stacks, 'HBM stack')}" if found.stacks else "")
    drawn = [
        svg.text("The package, and the reticle", 1, 8, "ink", bold=True),
        svg.text(f"{holds}: {show(found.covered_mm2, 'mm2')}", 1, 25),
    ]
    for name, (x, y, w, h) in placed:
        box = (1 + x * per_mm, middle + y * per_mm, w * per_mm, h * per_mm)
        drawn += [_rect(box, name, "pale" if name == "die" else "grid"), _label(name, box)]
    field = (
        1 + width * per_mm + BESIDE,
        middle - field_height * per_mm / 2,
        field_width * per_mm,
        field_height * per_mm,
    )
    drawn += [_rect(field, "reticle", "none", "ink", "4 3"), _label("reticle", field), *_ruler(per_mm, floor + 20)]
    key = ("The stacks are grey. " if found.stacks else "") + f"The dashed reticle is {show(chip.reticle_mm2, 'mm2')}."
    drawn.append(svg.text(key, 1, floor + 20 + svg.LINE))
    return svg.picture(WIDTH, floor + 32 + svg.LINE, f"A package of {holds}, beside the reticle", drawn)
