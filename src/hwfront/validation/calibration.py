"""This module sets measured runs beside the models' predictions, and makes a catalogue that corrects for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import tomli_w

from hwfront.core.documents.blocks import BOLD, CAUTION, QUIET, Document, Verdict
from hwfront.core.results import Listing, Row
from hwfront.inputs import catalog as catalogs
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Data
from hwfront.inputs.llm_keys import SERVING_ENGINES
from hwfront.inputs.measurements import Measurement, flaw_in
from hwfront.inputs.units import counted, show
from hwfront.validation import measured_runs
from hwfront.validation.measured_runs import FRONT_END, CatalogInUse, NotPredicted, Prediction

FEW_RUNS = 5
MOST_ROUNDS = 8
MOST_FOLDS = 10
MOST_FRONT_END_MS = 500
RANGES = {
    "matmul_share": (0.01, 1.0),
    "serving_speed": (0.01, 100.0),
    "training_speed": (0.01, 100.0),
    "network_speeds": (1e-3, 1e3),
}


@dataclass(frozen=True)
class MeasuredRun:
    kind: str
    part: str
    precision: str
    shape: str
    quantity: str
    measured: float
    predicted: float
    """This is the prediction before this calibration, and `corrected` is the one after it."""
    corrected: float
    error: float
    """This is predicted / measured − 1."""
    date: str | None
    source: str


@dataclass(frozen=True)
class Factor:
    part: str
    figure: str
    before: float
    after: float
    runs: int
    held_out_error: float | None
    """This is the median error of the runs' speeds, each corrected by the others alone. One run gives None."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration(Listing):
    runs: list[MeasuredRun] = field(repr=False)
    factors: list[Factor]
    skipped: dict[str, str] = field(repr=False)
    """This says, by file and line, why a run was not predicted."""
    notes: list[str] = field(repr=False)
    corrections: Data = field(repr=False)
    """This is a catalogue, which can be passed as `catalog`."""

    def compose(self, page: Document) -> None:
        page.append(
            Verdict(
                BOLD,
                "Calibrated",
                f"{counted(sum(run.quantity != 'ttft_ms' for run in self.runs), 'run')} beside the model",
            )
        )
        for quantity in dict.fromkeys(run.quantity for run in self.runs):
            page.heading(quantity)
            rows = [
                [
                    f"{r.part}, {r.precision}: {r.shape} ({r.date or 'undated'}; {r.source})",
                    *(show(value, "plain") for value in (r.measured, r.predicted)),
                    f"{100 * r.error:+.0f} %",
                    show(r.corrected, "plain"),
                ]
                for r in self.runs
                if r.quantity == quantity
            ]
            page.table("wrrrr", rows, ["run", "measured", "predicted", "error", "corrected"])
        if self.factors:
            page.heading("Corrections")
            rows = [
                [
                    f.part,
                    f.figure,
                    f"{f.before:.3g}",
                    f"{f.after:.3g}",
                    str(f.runs),
                    "none" if f.held_out_error is None else show(f.held_out_error, "share", 2),
                ]
                for f in self.factors
            ]
            page.table("lwrrrr", rows, ["part", "figure", "before", "after", "runs", "held-out error"])
        page.gap()
        for note in self.notes:
            page.item(("!", CAUTION), note)
        for reason, count in Counter(self.skipped.values()).items():
            first = next(place for place, why in self.skipped.items() if why == reason)
            page.item(("·", QUIET), f"Left out {counted(count, 'run')}, from {first}: {reason}.")

    def to_rows(self) -> list[Row]:
        return [asdict(run) for run in self.runs]

    def as_file(self, form: str) -> str:
        return tomli_w.dumps(self.corrections)


def _centre(logs: Sequence[float]) -> float:
    """Return the centre of log ratios by robust least squares, in which an outlier counts for less."""
    from scipy.optimize import least_squares

    values = np.array(logs)

    def residuals(x: object) -> Any:
        return values - x

    return float(least_squares(residuals, [np.median(values)], loss="soft_l1", f_scale=0.1).x[0])


def _held_out_error(logs: Sequence[float]) -> float | None:
    if len(logs) < 2:
        return None
    values, fold = np.array(logs), np.arange(len(logs)) % MOST_FOLDS
    others = np.array([_centre(values[fold != each].tolist()) for each in np.unique(fold)])
    return float(np.median(np.abs(np.exp(others[fold] - values) - 1)))


class _Fit:
    """A fit holds the corrections so far, laid over the user's catalogues."""

    def __init__(self, documents: list[tuple[str, Data]]) -> None:
        self.documents, self.parts, self.constants = documents, dict[str, Data](), dict[str, Data]()
        self.before = self.now = CatalogInUse([document for _, document in documents], catalogs.extended(documents))

    def _set(self, part: str, figure: tuple[str, ...], value: float) -> None:
        name, entry = figure[0], self.parts.setdefault(part, {})
        table = self.now.catalog.parts["accelerator"][part].figure(name)
        entry[name] = (table or {}) | {figure[1]: value} if figure[1:] else value
        self._apply()

    @property
    def tables(self) -> Data:
        parts = {name: dict(entry) for name, entry in self.parts.items()}
        return {"accelerator": parts} | ({"constants": dict(self.constants)} if self.constants else {})

    def _apply(self) -> None:
        documents = [*self.documents, ("the calibration", self.tables)]
        self.now = CatalogInUse([document for _, document in documents], catalogs.extended(documents))

    def fit(self, kind: str, part: str, rows: list[Measurement], first: Prediction) -> Factor:
        """Fit one figure. Times are inversely proportional to it, except at a set rate, which takes some rounds."""
        low, high = RANGES[first.figure[0]]
        for _ in range(MOST_ROUNDS):
            found = [measured_runs.KINDS[kind](row, self.now) for row in rows]
            logs = [float(np.log(each.speed_ratio)) for each in found]
            step, by_rate = _centre(logs), any("requests_per_s" in row.cells for row in rows)
            value = float(f"{np.clip(found[0].value * np.exp(step / (1 + by_rate)), low, high):.4g}")
            self._set(part, first.figure, value)
            if not by_rate or abs(step) < 0.005:
                break
        return Factor(part, ": ".join(first.figure), first.value, value, len(rows), _held_out_error(logs))

    def fit_front_end(self, rows: list[Measurement]) -> Factor | None:
        """Fit the delay that every first token has outside its steps, once the speeds are fitted. It is a median."""
        if not (firsts := [each for row in rows if (each := measured_runs.serving(row, self.now).first_token)]):
            return None
        measured, steps = np.array([(each.measured, each.predicted - each.value) for each in firsts]).T
        value = round(max(float(np.median(measured - steps)), 0.0), 1)
        self.constants[FRONT_END] = dict.fromkeys(["any", *SERVING_ENGINES], value)
        self._apply()
        fold = np.arange(len(firsts)) % MOST_FOLDS
        others = np.array([np.median((measured - steps)[fold != each]) for each in np.unique(fold) if len(firsts) > 1])
        error = float(np.median(abs((steps + others.clip(0)[fold]) / measured - 1))) if len(others) else None
        return Factor("every part", FRONT_END, firsts[0].value, value, len(firsts), error)


def _notes(factors: list[Factor]) -> list[str]:
    notes = []
    for f in factors:
        what = f"{f.figure} of {f.part}"
        if f.runs == 1:
            notes.append(
                f"{what} rests on one run, which it matches by construction. That shows little: it cannot tell a "
                "slow part from a slow setting, and says nothing of other models or loads."
            )
        elif f.runs < FEW_RUNS:
            notes.append(f"{what} rests on only {f.runs} runs. Measure more, at small and large batches.")
        if f.figure == FRONT_END:
            if not f.after:
                notes.append("The first tokens were quicker than the model's steps alone, so it stays too slow there.")
            elif f.after > MOST_FRONT_END_MS:
                notes.append(f"{what} is {f.after:,.0f} ms. Check the units, and whether the requests queued.")
        elif not 1 / 3 < f.after / f.before < 3 or f.after in RANGES[f.figure.partition(":")[0]]:
            notes.append(
                f"{what} moved from {f.before:.3g} to {f.after:.3g}. Check the runs' units, part and parallelism."
            )
    return notes or ["The corrected figures are fitted to these runs. Quote the held-out errors."]


def calibrate(rows: list[Measurement], documents: list[tuple[str, Data]]) -> Calibration:
    """Fit one factor for each part and kind of run or, for networks, one for each network, precision and batch."""
    fit, skipped, used = _Fit(documents), {}, []
    for row in rows:
        kind = measured_runs.kind_of(row)
        try:
            if row.flaw:
                raise NotPredicted(row.flaw)
            first = measured_runs.KINDS[kind](row, fit.before)
            if not np.isfinite(first.predicted):
                raise NotPredicted("the model gives no finite figure for it")
            used.append((row, kind, fit.before.part(row)[0], first))
        except NotPredicted as reason:
            skipped[row.place] = str(reason)
        except InputError as error:
            skipped[row.place] = flaw_in(error)
    if not used:
        raise InputError(*(Mistake("", reason, file=place) for place, reason in skipped.items()))
    groups = defaultdict(list)
    for row, kind, part, first in sorted(used, key=lambda each: list(measured_runs.KINDS).index(each[1])):
        if first.figure:
            groups[kind, part, first.figure].append((row, first))
    factors = [fit.fit(kind, part, [row for row, _ in own], own[0][1]) for (kind, part, _), own in groups.items()]
    factors += filter(None, [fit.fit_front_end([row for row, _, _, first in used if first.first_token])])
    pairs = [(row, kind, part, p, measured_runs.KINDS[kind](row, fit.now)) for row, kind, part, p in used]
    for row, kind, part, p, now in list(pairs):
        if p.first_token and now.first_token:
            pairs.append((row, kind, part, p.first_token, now.first_token))
    runs = [
        MeasuredRun(
            kind,
            part,
            p.precision,
            p.shape,
            p.quantity,
            p.measured,
            p.predicted,
            now.predicted,
            p.predicted / p.measured - 1,
            row.cells.get("date"),
            row.cells.get("source", row.place),
        )
        for row, kind, part, p, now in pairs
    ]
    source = f"hwfront calibrate, from {', '.join(dict.fromkeys(row.file.name for row, *_ in used))}"
    corrections = {"schema": 1, "basis": "calibrated", "source": source[:200], **fit.tables}
    notes = (
        _notes(factors)
        if factors
        else ["No run corrects a figure: only 16-bit multiplies that are bound by compute do."]
    )
    return Calibration(
        catalog=fit.before.catalog.digest,
        runs=runs,
        factors=factors,
        skipped=skipped,
        notes=notes,
        corrections=corrections,
    )
