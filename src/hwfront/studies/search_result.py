"""The results of all searches share their proof, what they left out, and the conflict if nothing fits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hwfront.core.control import Proof
from hwfront.core.documents.blocks import (
    BAD,
    CAUTION,
    GOOD,
    QUIET,
    Document,
    Gap,
    OnPage,
    Tone,
    Verdict,
    Way,
    Ways,
    paragraph,
)
from hwfront.core.documents.description import action_of, star_note
from hwfront.core.evaluation import Evaluation
from hwfront.core.results import AMONG_CANDIDATES, Outcome, Result, outcome_of
from hwfront.inputs.layers import Overrides
from hwfront.inputs.llm_keys import BASES
from hwfront.inputs.units import capital, counted, figure

_PRICES = {key: f"{basis} price" for basis, key in BASES.items()} | {"tdp_w": "known power"}
_WORDS: dict[str, tuple[Tone, str]] = {
    "optimal": (GOOD, "Optimal"),
    "complete": (GOOD, "Complete"),
    AMONG_CANDIDATES: (GOOD, "Among candidates"),
    "feasible": (CAUTION, "Unproven"),
    "partial": (CAUTION, "Unproven"),
    "unknown": (CAUTION, "Unknown"),
    "infeasible": (BAD, "Impossible"),
}


@dataclass(frozen=True, eq=False)
class Relaxation:
    """A relaxation is a way out of a conflict."""

    message: str
    overrides: Overrides
    """These are the changes, in the form that `load` accepts."""
    flags: str
    """These are the same changes, to paste on a command line."""
    best: Evaluation = field(repr=False)
    """This is the best design that the change allows, or for a near miss the best that was found."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchResult(Result):
    """This holds what the results of all searches share."""

    is_a_search = True
    status: str
    proof: Proof
    stopped: str | None = None
    """This is `time limit` or `interrupted`, if either cut the work short."""
    reason: str | None = None
    """Where nothing is feasible, this says why. `conflict` has the keys, and `relaxations` the ways out."""
    conflict: list[str] = field(default_factory=list)
    relaxations: list[Relaxation] = field(default_factory=list)
    not_searched: list[str] = field(default_factory=list, repr=False)
    """These are kinds of design that `evaluate` takes and the search did not try."""
    left_out: dict[str, str] = field(default_factory=dict, repr=False)
    """These are the parts that lack a figure that the search needs, each with the reason."""

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.status, self.stopped)

    @property
    def is_finished(self) -> bool:
        return self.status in ("optimal", "complete", AMONG_CANDIDATES)

    @property
    def why_stopped(self) -> str:
        words = {"worker lost": "a worker was lost", "interrupted": "it was interrupted"}
        return words.get(self.stopped or "", "the time limit came")

    @property
    def caveat(self) -> str:
        return f"Not all of this is proven or complete: {self.why_stopped}." if self.stopped else ""

    def status_verdict(self, sentence: str = "") -> Verdict:
        return self.verdict(*_WORDS[self.status], sentence)

    def compose_proof(self, page: Document) -> None:
        """Say how the search ended, and what it did not try."""
        solver, runs = self.proof.solver, counted(self.proof.solves, "run")
        by = {"cp-sat": f"CP-SAT, in {runs}", "branch-and-bound": "branch and bound"}.get(solver, solver)
        if solver == "enumeration" and self.proof.solves:
            by += f", after {runs} of CP-SAT"
        if self.status == AMONG_CANDIDATES:
            among = counted(self.proof.designs, "candidate") if self.proof.designs > 1 else "the candidates"
            page.say((f"Chosen by {by}, among {among}. That proves nothing of other designs.", QUIET))
        elif self.is_finished or self.status == "infeasible":
            noun = "design" if self.proof.designs == 1 else "designs"
            page.say((f"Proven by {by}, over {figure(float(self.proof.designs))} {noun}.", QUIET))
        for words in self.not_searched:
            page.say((f"Not searched: {words}.", CAUTION if words.startswith(("the given", "a prefill")) else QUIET))
        if advice := self.scenario.system.advice:
            page.say((advice, QUIET))

    def compose_limits(self, page: Document, edges: Sequence[str] = ()) -> None:
        """List the parts that could not take part, and the fields that sit on the edge of a default range."""
        if reasons := dict.fromkeys(self.left_out.values()):
            page.heading("Left out")
        for reason in reasons:
            names = ", ".join(name for name, why in self.left_out.items() if why == reason)
            lack = re.sub(r"\w+", lambda key: _PRICES.get(key[0], key[0]), reason)
            page.item(("·", QUIET), f"With {lack}: {names}.")
        if edges:
            page.gap()
            advice = f"{', '.join(edges)}. A wider range under [search] may do better."
            page.say(("At the edge of a default range: ", CAUTION), advice)

    def ways_out(self) -> Document:
        page = Document()
        if self.conflict:
            page.say((f"In conflict: {', '.join(self.conflict)}", QUIET))
        if self.relaxations:
            page.heading("Ways out, each enough by itself")
            ways = [
                Way(w.message, w.flags, w.best.words.one_line, action_of(w.best, w.overrides)) for w in self.relaxations
            ]
            page.append(Ways(ways))
        star_note(page, [way.best for way in self.relaxations])
        return page

    def impossible(self) -> Verdict:
        """Return the verdict that opens a page, which is the first clause of the reason."""
        what, *why = re.split(r"[:.] ", self.reason or "", maxsplit=1)
        caveat = " ".join(filter(None, [self._without_parts(), self.caveat]))
        return Verdict(BAD, "Impossible", what.removesuffix(".") + ".", remark=capital("".join(why)), caveat=caveat)

    def _without_parts(self) -> str:
        """Return the warning that a proof that nothing is feasible does not cover the parts that were left out."""
        parts = counted(len(self.left_out), "part")
        return f"That leaves out {parts} for want of a figure, and one may meet the request." if self.left_out else ""

    def compose_conflict(self, page: Document) -> None:
        told = Document()
        if self.status == "infeasible":
            told.append(self.status_verdict(f"proven over all {self.scenario.system.outer_choices}"))
            if self.left_out:
                told.say((self._without_parts(), CAUTION))
            self.compose_proof(told)
        else:
            told.append(self.verdict(*_WORDS["unknown"]))
        told += Gap(), paragraph(self.reason or "")
        if self.stopped:
            told.say((f"The explanation may be incomplete: {self.why_stopped}.", CAUTION))
        page += [OnPage(lambda: [self.impossible()], told)] if self.status == "infeasible" else told
        page += self.ways_out()
        self.compose_limits(page)
