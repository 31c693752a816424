"""This module holds what all results share."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ClassVar, Literal

from hwfront.core.arrays import finite
from hwfront.core.documents.blocks import CAUTION, Document, Tone, Verdict, paragraph, reasons_of
from hwfront.core.documents.charts import Chart
from hwfront.core.findings import Violation
from hwfront.core.scenario import Scenario
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import flat
from hwfront.version import __version__

Row = Data

Outcome = Literal["met", "fails", "unproven", "interrupted", "error"]


def internal() -> Any:
    """Declare a field of a result that serves hwfront itself, and is left out of its JSON."""
    return field(repr=False, metadata={"json": "never"})


def where_it_applies() -> Any:
    """Declare a field of a result that is None by default, and is then left out of its JSON."""
    return field(default=None, repr=False, metadata={"json": "unless None"})


def as_json(value: object) -> Any:
    """Return a value as plain dicts, lists and finite numbers. This is the one serialiser of results.

    A field whose name starts with `_` is left out, and a trailing `_` is dropped, as in `from_`.
    """
    if is_dataclass(value):
        named = ((f.name, f.metadata.get("json")) for f in fields(value) if not f.name.startswith("_"))
        found = ((name, rule, getattr(value, name)) for name, rule in named if rule != "never")
        return {name.rstrip("_"): as_json(item) for name, rule, item in found if rule is None or item is not None}
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return finite(value) if isinstance(value, float) else value


class Displayed(ABC):
    """Anything that a function returns can be printed, shown in a notebook, or turned into rows."""

    is_a_search: ClassVar[bool] = False

    @abstractmethod
    def compose(self, page: Document) -> None:
        """Add what it has to say to a document."""

    def document(self) -> Document:
        """Return the one document that text, HTML, the notebook and the live page all lay out."""
        self.compose(page := Document())
        return page

    @abstractmethod
    def to_dict(self) -> Data:
        """Return what `--json` prints."""

    @abstractmethod
    def to_rows(self) -> list[Row]:
        """Return what `--csv` prints, in base units, ready for `pandas.DataFrame`."""

    def as_file(self, form: str) -> str | None:
        """Return it in a format of its own, such as `toml`, or None if it has no such content."""
        return None

    def chart(self) -> Chart | None:
        """Return its chart, or None if it holds no design to draw."""
        raise InputError("only a front, a sweep, a sensitivity or a simulation has a chart; `report` draws the rest")

    @property
    def title(self) -> str:
        return ""

    @property
    def outcome(self) -> Outcome:
        """This is how the question ended, which sets the command's exit status."""
        return "met"

    # The views lie above the results, so these three methods import them only when they are called.

    def __str__(self) -> str:
        from hwfront.views.text import as_text

        return as_text(self.document())

    def _repr_html_(self) -> str:
        from hwfront.views.html import fragment

        return fragment(self.document())

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Write the chart of a front, a sweep or a simulation as .png, .svg, .pdf or .html. Raises InputError."""
        from hwfront.views.plots import plot

        plot(self, path)


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Displayed):
    """This is an answer about a scenario. Its attributes have the names of its JSON keys."""

    scenario: Scenario = internal()

    def to_dict(self) -> Data:
        """Return what `--json` prints: the answer, and all that is needed to get it again."""
        scenario = self.scenario
        return {
            "schema": 1,
            "version": __version__,
            **as_json(self),
            "scenario": scenario.to_dict(),
            "defaults": list(scenario.defaults),
            "warnings": list(scenario.warnings),
            "catalog": scenario.catalog.digest,
            **({"log": scenario.log.digest} if scenario.log else {}),
        }

    @property
    def title(self) -> str:
        return f"{self.scenario.name}: {self.scenario.request}"

    def document(self) -> Document:
        """Return its document, with whatever was guessed about the scenario's log straight after the verdict."""
        page = super().document()
        if self.scenario.log and self.scenario.log.guess:
            page.insert(1, paragraph((self.scenario.log.guess, CAUTION)))
        return page

    def verdict(self, tone: Tone, word: str, sentence: str = "", violations: Iterable[Violation] = ()) -> Verdict:
        """Return a verdict on the scenario, whose sentence is by default its request."""
        return Verdict(
            tone, word, sentence or self.scenario.request, reasons_of(violations), subject=self.scenario.name
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Listing(Displayed):
    """This is an answer that concerns no one scenario."""

    catalog: str
    """This is the catalogue's digest."""

    def to_dict(self) -> Data:
        """Return what `--json` prints."""
        return {"schema": 1, "version": __version__, **as_json(self)}


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelListing(Listing):
    """This is an answer about one model, whatever its kind."""

    name: str

    def to_rows(self) -> list[Row]:
        """Return one row for each figure, under its dotted JSON key."""
        figures = flat(as_json(self), into_lists=True)
        return [{"model": self.name, "figure": key, "value": value} for key, value in figures.items()]


AMONG_CANDIDATES = "among-candidates"
"""This is the status of a finished search that chose only among candidates, in place of `optimal` or `complete`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Judgement(Result):
    """A judgement is an answer about one design, which passes or fails."""

    feasible: bool

    @property
    def outcome(self) -> Outcome:
        return "met" if self.feasible else "fails"


def outcome_of(status: str, stopped: str | None) -> Outcome:
    """Return the outcome of a search from its status, and from what stopped it if anything did."""
    if stopped == "interrupted":
        return "interrupted"
    if status in ("feasible", "unknown", "partial"):
        return "unproven"
    return "fails" if status == "infeasible" else "error" if status == "error" else "met"
