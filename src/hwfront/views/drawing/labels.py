"""This module places labels so that they cover nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from hwfront.views.drawing import svg

Box = tuple[float, float, float, float]
"""A box is its left, top, right and bottom."""
Place = tuple[float, float]


class Room:
    """A room is a rectangle, and what is already drawn in it."""

    def __init__(self, bounds: Box) -> None:
        self.bounds = bounds
        self.taken: list[Box] = []

    def take(self, x: float, y: float, radius: float) -> None:
        self.taken.append((x - radius, y - radius, x + radius, y + radius))

    def take_line(self, points: Sequence[Place]) -> None:
        for (x0, y0), (x1, y1) in itertools.pairwise(points):
            steps = math.ceil(math.dist((x0, y0), (x1, y1)) / 8) or 1
            for step in range(steps + 1):
                self.take(x0 + (x1 - x0) * step / steps, y0 + (y1 - y0) * step / steps, 1)

    def write(self, words: str, places: Iterable[Place], tone: str = "quiet", always: bool = False) -> Markup:
        """Centre a label on the first free place. Without one it is left out, unless it must `always` be there."""
        half, (left, top, right, bottom) = svg.width_of(words) / 2, self.bounds
        boxes = [(x - half, y - 6.5, x + half, y + 6.5) for x, y in places]
        inside = [b for b in boxes if left <= b[0] and top <= b[1] and b[2] <= right and b[3] <= bottom]
        free = (
            b
            for b in inside
            if not any(b[0] < t[2] and t[0] < b[2] and b[1] < t[3] and t[1] < b[3] for t in self.taken)
        )
        if (box := next(free, (inside or boxes)[0] if always else None)) is None:
            return Markup()
        self.taken.append((box[0] - 3, box[1], box[2] + 3, box[3]))  # or two numbers read as one
        return svg.text(words, box[0] + half, box[1] + 6.5, tone, "middle")

    def write_beside(self, words: str, x: float, y: float, tone: str = "quiet") -> Markup:
        aside = svg.width_of(words) / 2 + 12
        offsets = [(aside, 0), (0, -17), (-aside, 0), (0, 17), (aside, -12), (-aside, 12), (-aside, -12), (aside, 12)]
        return self.write(words, [(x + dx, y + dy) for dx, dy in offsets], tone)
