"""This module finds the design that a saved result stands for."""

from dataclasses import dataclass
from typing import Any

from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Data


@dataclass(frozen=True)
class Saved:
    """This is what a layer that came from a result remembers of it."""

    catalog: object
    """This and `log` are the digests that the result was worked out with."""
    log: object
    no_design: str = ""
    """This is why it stands for no one design, if it does not."""


def is_result(document: Data) -> bool:
    return isinstance(document.get("scenario"), dict) and "version" in document


def _inner(document: object, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def found_in(result: Data, number: int | None, label: str) -> tuple[Saved, Data]:
    """Return what is remembered of a result, and the overrides that give its scenario the design that was found.

    That is the best of an `optimise`, the subject of a report, or point `number` of a front or a sweep.
    """
    chosen, overrides, why = _inner(result, "subject", "evaluation") or result, Data(), ""
    if isinstance(points := result.get("points"), list):
        why = f"has {len(points)} points; name one, from {label}#1 to {label}#{len(points)}"
        if number is not None and not 1 <= number <= len(points):
            raise InputError(Mistake("", why, file=label))
        chosen, why = (points[number - 1], "") if number else (None, why)
        if number and isinstance(over := result.get("over"), list):  # a map of winners
            overrides |= dict(zip(map(str, over), _inner(chosen, "values") or (), strict=False))
        elif number and over is not None:
            overrides[str(over)] = _inner(chosen, "value")
    elif number is not None:
        raise InputError(Mistake("", "is not a saved front or sweep, so it has no points to number", file=label))
    if isinstance(chosen, dict) and "best" in chosen:
        chosen = chosen["best"]
    if not isinstance(chosen, dict):
        why = why or "holds no design there: the search found none"
    elif (design := chosen.get("design")) is not None:
        has_lost_pool = _inner(result, "scenario", "design", "prefill") and not _inner(design, "prefill")
        overrides |= ({"design.prefill": None} if has_lost_pool else {}) | {"design": design}
    designs = [chosen, result.get("given"), *(points[:1] if isinstance(points, list) else ())]
    digests = [_inner(each, *path, "replay", "digest") for each in designs for path in ((), ("best",))]
    return Saved(result.get("catalog"), next(filter(None, [result.get("log"), *digests]), None), why), overrides
