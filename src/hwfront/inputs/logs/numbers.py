"""This module reads numbers as spreadsheets write them. It checks a batch by its few distinct shapes."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hwfront.inputs import units
from hwfront.inputs.logs.log_rows import Cells

Array = NDArray[np.float64]
MOST = 1e15
FIX = "mend or remove the row"

_ZEROS = str.maketrans("123456789", "0" * 9)
_GROUPING = "[ '’_\u00a0\u202f]"
_DECIMAL_COMMA = re.compile(r",(?!\d{3}(?!\d))|^\s*0,|\d{4},|\.\d+[,.]", re.MULTILINE)
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}(?!\d))|^\s*0\.|\d{4}\.|,\d+[,.]", re.MULTILINE)
"""These two match what only a column with that decimal mark has."""


def shape(text: str) -> str:
    """Return the text with every digit as 0."""
    return text.translate(_ZEROS)


def shapes(texts: list[str]) -> set[str]:
    found = shape("\n".join(texts)).split("\n")
    return set(found if len(found) == len(texts) else map(shape, texts))


def digits_only(texts: list[str]) -> NDArray[np.int64] | None:
    """Return the numbers, if each is just 1 to 18 digits. Most logs are so, and that is much faster to read."""
    joined = "".join(texts)
    if not (joined.isascii() and joined.encode().isdigit() and all(texts)):
        return None
    values = np.fromstring(" ".join(texts), np.int64, sep=" ")  # it saturates, where there are more digits
    return values if values.max() < 10**18 else None


def first(cells: Cells, wrong: Callable[[str], object]) -> int:
    return next(index for index, text in enumerate(cells.texts) if wrong(text))


def _pattern(mark: str) -> re.Pattern[str]:
    point, group = re.escape(mark), re.escape("," if mark == "." else ".")
    whole = rf"0+|0{{1,3}}(?:(?:{group}|{_GROUPING})000)+"
    return re.compile(rf"\s*[-+]?(?:(?:{whole})(?:{point}0*)?|{point}0+)(?:[eE][-+]?0{{1,3}})?\s*")


_NUMBERS = {mark: _pattern(mark) for mark in ".,"}


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(shape(text)) for pattern in _NUMBERS.values())


class Numbers:
    """This reads one column. Its decimal mark is settled by the first cells that show it, and then holds for all."""

    def __init__(self, whole: bool) -> None:
        self.whole, self.mark = whole, ""

    def _settle(self, cells: Cells) -> str:
        text = "\n".join(cells.texts)
        if self.mark or not ("," in text or "." in text):
            return self.mark or "."
        point, comma = _DECIMAL_POINT.search(text), _DECIMAL_COMMA.search(text)
        if point or comma:
            self.mark = "." if point and (not comma or point.start() < comma.start()) else ","
            return self.mark
        if (unclear := "." if self.whole else ",") in text:  # 1,234 tokens and 1.234 seconds have one sensible reading
            fix = "write numbers without thousands separators, and decimals with a point"
            raise cells.bad(first(cells, lambda cell: unclear in cell), f"could be thousands or decimals; {fix}")
        return "."

    def plain(self, cells: Cells) -> list[str]:
        """Return the cells as Python would write them."""
        found = shapes(cells.texts)
        if all(form.isdigit() and form.isascii() for form in found):
            return cells.texts
        mark = self._settle(cells)
        if wrong := {form for form in found if not _NUMBERS[mark].fullmatch(form)}:
            at = first(cells, lambda text: shape(text) in wrong)
            what = "is empty" if not cells.texts[at].strip() else "is not a number like the rest of its column"
            raise cells.bad(at, f"{what}; {FIX}")
        if all(re.fullmatch(r"[-+0.eE]+", form) for form in found) and mark == ".":
            return cells.texts
        table = {ord(c): "." if c == mark else None for form in found for c in form if c not in "-+0eE"}
        return [text.translate(table) for text in cells.texts]


class Amounts:
    """This reads a column of sizes or token counts."""

    def __init__(self, unit: float, are_bytes: bool) -> None:
        self.unit, self.are_bytes, self.numbers = unit, are_bytes, Numbers(whole=unit <= 1)

    def _with_unit(self, cells: Cells, index: int) -> float:
        text = cells.texts[index]
        try:
            return units.parse(text, "bytes") * (self.unit if is_number(text) else 1)
        except ValueError as error:
            raise cells.bad(index, f"{error}; {FIX}") from None

    def read(self, cells: Cells) -> Array:
        if (whole := digits_only(cells.texts)) is not None:
            values = whole.astype(np.float64) * self.unit
        elif self.are_bytes and "b" in "".join(cells.texts).lower():
            values = np.array([self._with_unit(cells, index) for index in range(len(cells.texts))])
        else:
            values = np.fromiter(map(float, self.numbers.plain(cells)), float, len(cells.texts))
            values = np.clip(values, -2 * MOST, 2 * MOST / self.unit) * self.unit
        if (wrong := ~((values >= 0) & (values <= MOST))).any():
            raise cells.bad(int(wrong.argmax()), f"must be from 0 to {MOST:.0e}; {FIX}")
        values = np.round(values) if self.unit > 1 and not self.are_bytes else values
        if not self.are_bytes and (wrong := values != np.floor(values)).any():
            raise cells.bad(int(wrong.argmax()), f"is not a whole number of tokens; {FIX}")
        return values
