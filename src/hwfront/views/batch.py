"""A batch in the terminal."""

from collections import Counter
from typing import Any

from hwfront.inputs import units
from hwfront.inputs.errors import listing
from hwfront.inputs.metrics import METRICS
from hwfront.search.batch import Batch
from hwfront.system.evaluation import Evaluation
from hwfront.system.wording import counted
from hwfront.views.page import BAD, CAUTION, GOOD, QUIET, Page
from hwfront.views.rows import Row, rows

MOST_ROWS_SHOWN = 40
MOST_MESSAGES_SHOWN = 10
_VERDICTS = {
    "complete": ("COMPLETE", GOOD),
    "partial": ("UNPROVEN", CAUTION),
    "infeasible": ("NONE MET", BAD),
    "error": ("ERRORS", BAD),
}


@rows.register
def _(result: Batch) -> list[Row]:
    return result.rows


def figures(evaluation: Evaluation) -> Row:
    """A design's cells, as `evaluate --csv` has them."""
    (row,) = rows(evaluation)
    return {key: value for key, value in row.items() if key not in ("scenario", "feasible", "violations")}


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else "unset" if value is None else str(value)


def batch_page(page: Page, result: Batch) -> None:
    by_job = {row["job"]: row for row in result.rows}
    counts = Counter(row["status"] for row in by_job.values()) + Counter({"not run": result.jobs - len(by_job)})
    tally = listing(f"{count:,} {status}" for status, count in counts.items())
    page.say(_VERDICTS[result.status], f"  {result.run}, {counted(result.jobs, 'job')}: {tally}")
    if result.resumed:
        page.say(f"Resumed with {counted(result.resumed, 'job')} already in the file.")
    if result.dropped:
        page.say((f"Dropped {counted(result.dropped, 'job')} of other scenarios or options from the file.", CAUTION))

    metrics = [METRICS[name] for name in ("power", "cost", "accelerators")]
    table = [
        [
            row["scenario"],
            *(_shown(row[key]) for key in result.grid),
            row["status"],
            *("" if row[m.key] is None else units.show(row[m.key], m.dimension) + m.suffix for m in metrics),
        ]
        for row in result.rows[:MOST_ROWS_SHOWN]
    ]
    if table:
        header = ["scenario", *result.grid, "status", "power", "cost", "count"]
        page.wide_table("l" + "r" * len(result.grid) + "lrrr", table, header)
    if len(result.rows) > MOST_ROWS_SHOWN:
        page.say((f"and {len(result.rows) - MOST_ROWS_SHOWN:,} more rows; --csv gives them all", QUIET), indent=2)

    errors = [row["message"] for row in by_job.values() if row["status"] == "error"]
    for title, said in (("Errors", errors), ("Warnings", [row["warnings"] for row in by_job.values()])):
        messages = list(dict.fromkeys(filter(None, said)))
        if messages:
            page.heading(title)
        for message in messages[:MOST_MESSAGES_SHOWN]:
            page.item("-", message)
        if len(messages) > MOST_MESSAGES_SHOWN:
            page.item("-", f"and {len(messages) - MOST_MESSAGES_SHOWN:,} more, in the rows")
