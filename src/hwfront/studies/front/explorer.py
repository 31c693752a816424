"""This module lays out the front on a page, with every design on it ready to be shown and compared."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from hwfront.core.documents.blocks import BAD, CAUTION, Block, Document, Drawing
from hwfront.core.documents.description import action_of
from hwfront.core.documents.diagram import diagram_of
from hwfront.core.documents.side_by_side import main_figures
from hwfront.core.evaluation import Evaluation
from hwfront.core.objectives import aim
from hwfront.inputs.errors import printable
from hwfront.inputs.fields import Data
from hwfront.inputs.units import capital
from hwfront.studies.front import selection
from hwfront.studies.front.front_chart import GIVEN

if TYPE_CHECKING:
    from hwfront.studies.front.frontier import Frontier

MOST_PAIRED = 60
"""Up to this many designs, the page holds the change between every two. Beyond, it compares with the given one."""


@dataclass(frozen=True)
class ListedDesign:
    id: str
    marks: str
    hardware: str
    objectives: list[tuple[str, float | None]]
    """This has each objective in words, and the number to sort it by, if it has one."""
    evaluation: Evaluation

    @property
    def title(self) -> str:
        name = "The given design" if self.id == GIVEN else f"Design {self.id}"
        return f"{name}: {self.marks}" if self.marks else name

    @property
    def action(self) -> Data:
        return action_of(self.evaluation)

    def blocks(self) -> Document:
        e, page = self.evaluation, Document()
        for violation in e.violations:
            page.item(("✗", BAD), violation.message)
        for words in (*(f"{note.message}." for note in e.notes if note.level == "problem"), *e.words.expected_error()):
            page.item(("!", CAUTION), words)
        return Document([*page, diagram_of(e)])


@dataclass(frozen=True)
class Explorer(Block):
    """An explorer lists the designs of a front beside its chart. A file holds them all, and the live page asks."""

    front: Frontier

    @property
    def drawing(self) -> Drawing:
        return Drawing(self.front.chart, width=520)

    @property
    def header(self) -> list[str]:
        return [capital(self.front.scenario.form.metrics[name].label) for name in self.front.objectives]

    @cached_property
    def designs(self) -> list[ListedDesign]:
        front, metrics = self.front, self.front.scenario.form.metrics
        every = [(GIVEN, "" if front.given.feasible else "fails", front.given)] if front.given else []
        for index, point in enumerate(front.points):
            marks = ("best balance" if mark == "knee" else aim(front.scenario, mark) for mark in front.marks(index))
            every.append((str(index + 1), ", ".join(marks), point))
        return [
            ListedDesign(
                name,
                marks,
                e.words.hardware(front.points),
                [(e.shown(n, 4), e.metrics[metrics[n].key]) for n in front.objectives],
                e,
            )
            for name, marks, e in every
        ]

    @property
    def data(self) -> Data:
        """This is what `front.js` sets side by side, all of it already in words."""
        designs = {each.id: each.evaluation for each in self.designs}
        every = list(designs.values())
        figures = main_figures(every, self.front.objectives)
        slots = list(dict.fromkeys(slot for e in every for slot in e.assessment.design))
        readings = {name: [figure.read(design) for figure in figures] for name, design in designs.items()}
        bases = [name for name in designs if name == GIVEN or len(designs) <= MOST_PAIRED]

        def changes(base: str, name: str) -> list[str]:
            return [figure.change(a, b) for figure, a, b in zip(figures, readings[base], readings[name], strict=True)]

        return {
            "start": str(selection.start(self.front) + 1),
            "figures": [figure.label for figure in figures],
            "slots": slots,
            "designs": {
                name: {
                    "figures": [reading.words for reading in readings[name]],
                    "parts": [printable(design.words.in_full(slot, every)) for slot in slots],
                    "changes": {base: changes(base, name) for base in bases if base != name},
                }
                for name, design in designs.items()
            },
        }
