"""This module asks a batch's question of one scenario, and gives the answer as rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from hwfront.core import objectives
from hwfront.core.control import TIME_LIMIT, Control
from hwfront.core.evaluation import evaluate_given, with_one_design
from hwfront.core.objectives import Objective
from hwfront.core.results import Row
from hwfront.core.scenario import Scenario
from hwfront.inputs import fields
from hwfront.inputs.errors import InputError, Mistake
from hwfront.studies.front import frontier
from hwfront.studies.optimise import optimise
from hwfront.studies.search_result import SearchResult

RUNS = ("optimise", "frontier", "evaluate")


@dataclass(frozen=True)
class Question:
    run: str
    objective: Objective | None
    objectives: Any
    resolution: float
    time_limit: float | None
    """This is the time limit of each job, in seconds."""
    solver: str


def read(
    run: object, objective: object, names: object, resolution: object, time_limit: object, solver: object
) -> Question:
    """Read the question, and refuse before any work what would fail for every scenario."""
    problems: list[Mistake] = []
    word = fields.read_value(fields.Word(RUNS), "optimise" if run == "optimize" else run, "run", problems)
    stated = {"objective": objective, "objectives": names, "resolution": resolution}
    for name, value in stated.items():
        needs = "optimise" if name == "objective" else "frontier"
        if word and value is not None and word != needs:
            problems.append(Mistake(name, f"applies only with --run {needs}", value))
    seconds = None if time_limit is None else fields.read_value(TIME_LIMIT, time_limit, "time_limit", problems)
    if problems:
        raise InputError(*problems)
    found, share = frontier.read(["power", "cost"] if names is None else names, resolution)
    aim = None if objective is None else objectives.load(objective)
    return Question(word, aim, None if names is None else found, share, seconds, Control(solver=solver).solver)


class _Unwatched(Control):
    """This control lets Ctrl-C stop a job, but shows no progress, since the batch shows its own."""

    on_found = None

    def report(self, doing: str, share_done: float | None = None) -> None:
        return


def _left_out(parts: dict[str, str]) -> Row:
    return {"left_out": "; ".join(f"{name}: {reason}" for name, reason in parts.items())}


def _why(result: SearchResult) -> Row:
    return {"message": result.reason, "conflict": " ".join(result.conflict)}


def _optimum(scenario: Scenario, question: Question, control: Control) -> Row:
    """Find the optimum without pricing its limits, which takes several times as long and has no place in a row."""
    objective = objectives.for_form(question.objective and question.objective.to_dict(), scenario.form)
    found = optimise(scenario, objective, control, with_binding=False, within=None)
    head = _left_out(found.left_out) | {"status": found.status}
    if found.best:
        return head | {"gap": found.gap} | found.best.cells()
    return head | _why(found) if found.reason else head


def answer(scenario: Scenario, question: Question) -> list[Row]:
    """Return at least one row. After Ctrl-C return none, so that the job runs again on resuming."""
    control = _Unwatched(question.time_limit, question.solver)
    if question.run == "evaluate":
        given = evaluate_given(with_one_design(scenario))
        message = "; ".join(violation.message for violation in given.violations)
        rows = [{"status": "passes" if given.feasible else "fails", "message": message} | given.cells()]
    elif question.run == "optimise":
        rows = [_optimum(scenario, question, control)]
    else:
        front = frontier.frontier(scenario, question.objectives, question.resolution, control)
        head = {"status": front.status, "points": len(front.points)} | _left_out(front.left_out)
        rows = [
            head | {"point": index + 1, "best_for": " ".join(front.marks(index))} | point.cells()
            for index, point in enumerate(front.points)
        ] or [head | _why(front)]
    if control.stopped == "interrupted":
        return []
    return [row | {"time_limit_s": question.time_limit} for row in rows] if control.stopped else rows
