"""Laying text out for a terminal. Whatever a user wrote stays text: no markup, no escape codes."""

import io
from collections.abc import Sequence

from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hwfront.inputs.errors import printable

GOOD, BAD, CAUTION, QUIET = "bold green", "bold red", "yellow", "dim"
Cell = str | tuple[str, str]
"""Text, or text and its style."""
GAP = 2
LEAST_WRAPPED = 12
"""The width that a column which wraps is given before the other columns of words must wrap too."""


def _text(cell: Cell) -> Text:
    words, style = (cell, "") if isinstance(cell, str) else cell
    return Text(printable(words), style)


def _widths(rows: Sequence[Sequence[Cell]]) -> list[int]:
    return [max(_text(cell).cell_len for cell in column) + GAP for column in zip(*rows, strict=True)]


def bar(share: float, ceiling: float, width: int = 20) -> Cell:
    """A load bar, with a tick where the ceiling is."""
    filled, tick = min(width, round(share * width)) if share < 2 else width, min(width, round(ceiling * width))
    cells = "█" * filled + "·" * (width - filled)
    return f"{cells[:tick]}|{cells[tick:]}", "red" if share > ceiling * (1 + 1e-9) else "green"


class Page:
    def __init__(self, width: int = 80, colour: bool = False) -> None:
        self.width, self._buffer = width, io.StringIO()
        self.beside_the_verdict = ""
        """A caveat that follows the first thing that the page says."""
        self._console = Console(
            file=self._buffer,
            width=width,
            force_terminal=colour,
            color_system="standard" if colour else None,
            legacy_windows=False,
            height=25,
        )

    def __str__(self) -> str:
        return "".join(line.rstrip() + "\n" for line in self._buffer.getvalue().strip("\n").split("\n"))

    def say(self, *cells: Cell, indent: int = 0) -> None:
        self._console.print(Padding(Text.assemble(*map(_text, cells)), (0, 0, 0, indent), expand=False))
        if caveat := self.beside_the_verdict:
            self.beside_the_verdict = ""
            self.say((caveat, CAUTION))

    def verbatim(self, line: str) -> None:
        """Never wrapped, so that it can be pasted."""
        self._console.print(_text(line), soft_wrap=True)

    def gap(self) -> None:
        self._console.print()

    def heading(self, words: str) -> None:
        self.gap()
        self.say((words, "bold"))

    def item(self, mark: Cell, *cells: Cell) -> None:
        """A list item with a hanging indent."""
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        grid.add_row(_text(mark), Text.assemble(*map(_text, cells)))
        self._console.print(Padding(grid, (0, 0, 0, GAP), expand=False))

    def table(self, align: str, rows: Sequence[Sequence[Cell]], header: Sequence[str] | None = None) -> None:
        """Print a table. `align` has a letter for each column: l or r, or w for one that wraps.

        A table of figures that is wider than the page comes in several parts, so that no figure is cut.
        """
        is_of_figures = header is not None and "w" not in align
        for index, columns in enumerate(self._parts(rows, header or ()) if is_of_figures else [range(len(align))]):
            if index:
                self.gap()
            self._columns(align, rows, header, columns)

    def wide_table(
        self, align: str, rows: Sequence[Sequence[str]], header: Sequence[str], most: int | None = None
    ) -> None:
        """Print a table after a blank line: in as many parts as fit the width, or only the first `most` of them."""
        for columns in self._parts(rows, header)[:most]:
            self.gap()
            self._columns(align, rows, header, columns)

    def _parts(self, rows: Sequence[Sequence[Cell]], header: Sequence[str]) -> list[Sequence[int]]:
        """Group a table's columns into parts that fit the width. Each part repeats the first column."""
        widths, parts = _widths([header, *rows]), [[0]]
        for index in range(1, len(header)):
            if len(parts[-1]) > 1 and sum(widths[i] for i in (*parts[-1], index)) > self.width:
                parts.append([0])
            parts[-1].append(index)
        return [*parts]

    def _columns(
        self, align: str, rows: Sequence[Sequence[Cell]], header: Sequence[str] | None, columns: Sequence[int]
    ) -> None:
        table = Table(box=None, show_header=header is not None, header_style=QUIET, padding=(0, 0, 0, GAP))
        titles = header or [""] * len(align)
        widths = _widths([titles, *rows])
        is_crowded = sum(LEAST_WRAPPED if align[i] == "w" else widths[i] for i in columns) > self.width
        for i in columns:
            is_fixed = align[i] == "r" or (align[i] == "l" and not is_crowded)
            justify: JustifyMethod = "right" if align[i] == "r" else "left"
            table.add_column(_text(titles[i]), justify=justify, no_wrap=is_fixed, overflow="fold")
        for row in rows:
            table.add_row(*(_text(row[i]) for i in columns))
        if rows:
            self._console.print(table)
