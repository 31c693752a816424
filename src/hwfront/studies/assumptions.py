"""This module lists the catalogue figures that a design rests on, and where each comes from."""

from __future__ import annotations

from dataclasses import dataclass

from hwfront.core.evaluation import Evaluation
from hwfront.inputs.catalog import Provenance, figures_of
from hwfront.inputs.fields import Data


@dataclass(frozen=True)
class Assumption:
    """An assumption holds the figures of one part, or of the model's `constants`, that share a source."""

    of: str
    basis: str
    source: str
    figures: Data


def of(evaluation: Evaluation) -> list[Assumption]:
    scenario, catalog = evaluation.scenario, evaluation.scenario.catalog
    groups: dict[tuple[str, Provenance], Data] = {}
    for slot, values in evaluation.assessment.entries():
        for name in (value for value in map(str, values.values()) if value in scenario.parts.get(slot, ())):
            part = scenario.parts[slot][name]
            kind = next((kind for kind, parts in catalog.parts.items() if parts.get(name) is part), "")
            for figure, value in figures_of(part).items():
                mark = catalog.provenance.get((kind, name, figure), Provenance("assumed", "the scenario"))
                groups.setdefault((name, mark), {})[figure] = value
    for name, value in catalog.constants.items():
        groups.setdefault(("constants", catalog.provenance["constants", name]), {})[name] = value
    return [Assumption(name, mark.basis, mark.source, figures) for (name, mark), figures in groups.items()]
