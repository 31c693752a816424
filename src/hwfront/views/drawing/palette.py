"""A drawing holds the light colours of this palette, and a page's style sheet swaps them for the dark."""

from __future__ import annotations

from typing import NamedTuple


class Colour(NamedTuple):
    light: str
    dark: str


COLOURS = {
    "paper": Colour("#ffffff", "#14171c"),
    "wash": Colour("#f4f5f7", "#1d2128"),
    "grid": Colour("#e4e7eb", "#2b313a"),
    "edge": Colour("#b4bbc5", "#505966"),
    "quiet": Colour("#58616e", "#a0a9b6"),
    "ink": Colour("#1b2028", "#e7eaee"),
    "blue": Colour("#1f5fa8", "#7db3f0"),
    "orange": Colour("#b85a00", "#f0a45a"),
    "teal": Colour("#0b7d75", "#55c9bd"),
    "purple": Colour("#7a4aa8", "#c0a0ec"),
    "pale": Colour("#d5e4f6", "#274361"),
    "paler": Colour("#ebf2fb", "#1e2e42"),
    "good": Colour("#1c6e3d", "#6fcf94"),
    "caution": Colour("#855a00", "#e6c065"),
    "bad": Colour("#b3261e", "#ff958c"),
}
