"""Results in a notebook or a script: as tables and charts, as rows, and as picture files."""

from typing import Any

from hwfront.inputs.errors import InputError
from hwfront.model import wording
from hwfront.model.evaluation import Evaluation
from hwfront.model.mixes import MixEvaluation
from hwfront.simulation.latency import Simulation
from hwfront.studies.conflicts import SearchResult
from hwfront.studies.frontier import Frontier
from hwfront.studies.mixes import MixOptimum, MixReport
from hwfront.studies.optimise import Optimum
from hwfront.studies.report import Report
from hwfront.studies.sweep import Sweep
from hwfront.views import plots, targets
from hwfront.views import rows as tidy
from hwfront.views.drawing.draw import draw
from hwfront.views.html import answer, documents, explorer, mixes, tables
from hwfront.views.html.blocks import Block, Table
from hwfront.views.text import verdict

MOST_ROWS_SHOWN = 60


def rows(result: object) -> list[dict[str, Any]]:
    return tidy.rows(result)


def plot(result: object, path: object) -> None:
    if not plots.write(result, targets.checked(path, targets.PLOTS, "path")):
        raise InputError("this result holds no design to draw")


def _design(evaluation: Evaluation) -> list[Block]:
    return [
        *(f"✕ {each.message}" for each in evaluation.violations),
        tables.loads(evaluation),
        tables.figures(evaluation),
        tables.expected_error(evaluation),
    ]


def _rows(result: object) -> list[Block]:
    listed = rows(result)
    header = list(dict.fromkeys(key for row in listed for key in row))
    values = [[row.get(key) for key in header] for row in listed[:MOST_ROWS_SHOWN]]
    cells = [["" if v is None else f"{v:.6g}" if isinstance(v, float) else str(v) for v in row] for row in values]
    more = f"The first {len(cells)} of {len(listed):,} rows; to_rows() gives them all."
    cut_short = "The search was cut short, so rows may be missing." if getattr(result, "stopped", None) else None
    return [cut_short, Table(header, "l" * len(header), cells), more if len(listed) > len(cells) else None]


def _content(result: object) -> list[Block]:
    if isinstance(result, MixEvaluation | MixOptimum | MixReport):
        return mixes.blocks(result)
    if isinstance(result, Evaluation):
        word = "Pass" if result.feasible else "Fail"
        return [f"{word}. {result.scenario.name}: {wording.request(result.scenario)}", *_design(result)]
    if isinstance(result, SearchResult) and getattr(result, "status", None) == "infeasible":
        ways = [[way.message, way.outcome] for way in answer.ways(result)]
        return [f"Impossible. {result.reason}", Table(["Way out", "Gives"], "ll", ways) if ways else None]
    if isinstance(result, Optimum):
        state = {"optimal": "Optimal within the model", "feasible": "Unproven"}.get(result.status, "Unknown")
        aim = verdict.aim(result.scenario, result.objective)
        return [f"{state}. {result.scenario.name}: {aim}", *(_design(result.best) if result.best else ())]
    if isinstance(result, Report):
        said = verdict.of(result)
        lead = f"{said.word}. {said.sentence} {said.caveat}"
        return [lead, *(_design(result.subject.evaluation) if result.subject else ())]
    if isinstance(result, Simulation):
        word = "Overloaded" if result.overloaded else "Pass" if result.feasible else "Fail"
        lead = f"{word}. {result.scenario.name}: {wording.request(result.scenario)}"
        return [lead, *(f"✕ {each.message}" for each in result.violations), *tables.simulated(result)]
    if isinstance(result, Frontier):
        return [explorer.promise(result), tables.front(result), *explorer.left_out(result)]
    return [tables.bands(result), tables.swept(result)] if isinstance(result, Sweep) else _rows(result)


def html(result: Any) -> str:
    chart = plots.chart_of(result)
    return documents.fragment(_content(result), draw(chart, plots.WIDTH, plots.title_of(result)) if chart else None)
