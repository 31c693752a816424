"""Records the answers to every shipped scenario, which test_answers.py then holds the code to.

Run it only when a change is meant to move an answer, and say in the commit which moved and why:
`python tests/answers/record.py [SCENARIO...]`. A recording detects change; other tests show that a figure is right.
"""

import json
import sys
from pathlib import Path

import hwfront
from hwfront.core.control import Control
from hwfront.core.evaluation import evaluate_design
from hwfront.core.objectives import load as load_objective
from hwfront.studies.optimise import best_design
from hwfront.systems.fleet.mix.scenario import MixScenario

FOLDER = Path(__file__).parent
FRONT_SECONDS = 15


def rounded(value):
    return float(f"{value:.11g}") if isinstance(value, float) else value


def evaluation(name):
    found = hwfront.evaluate(name)
    return {
        "violations": [violation.limit for violation in found.violations],
        "bottleneck": found.bottleneck,
        "metrics": {key: rounded(value) for key, value in found.metrics.items()},
    }


def figures(design, names):
    """Those that decide between designs. Two designs that tie in them may differ in the rest."""
    metrics = design.scenario.form.metrics
    return [rounded(design.metrics[metrics[name].key]) for name in names]


def objectives(name):
    scenario = hwfront.load(name)
    return ["power", "area", "cost"] if scenario.form.objective == "power" else [scenario.form.objective]


def optimum(name, objective, solver="cp-sat"):
    """Without the prices of its limits, or the reasons why there is none."""
    scenario = hwfront.load(name)
    if isinstance(scenario, MixScenario):
        return figures(hwfront.optimise(scenario, objective).best, [objective, "cost", "power"])
    design = best_design(scenario, load_objective(objective), Control(solver=solver))
    return design and figures(evaluate_design(scenario, design), [objective, "cost", "power"])


def front(name, **how):
    """None if it does not finish, and for a mix, which has none."""
    if isinstance(hwfront.load(name), MixScenario):
        return None
    found = hwfront.frontier(name, resolution=0, **how)
    return None if found.stopped else sorted(figures(point, found.objectives) for point in found.points)


def record(name):
    answers = {
        "evaluation": evaluation(name) if hwfront.load(name).has_design else None,
        "optima": {objective: optimum(name, objective) for objective in objectives(name)},
        "front": front(name, time_limit=FRONT_SECONDS),
    }
    lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in answers.items())
    (FOLDER / f"{name}.json").write_text(f"{{\n{lines}\n}}\n", "utf-8")


if __name__ == "__main__":
    for each in sys.argv[1:] or [example.name for example in hwfront.examples().examples]:
        record(each)
