"""Design hardware systems by constraint solving.

The public interface is what this module exports. Its names load on first use, so that `--help` is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hwfront.inputs.errors import InputError
from hwfront.version import __version__

if TYPE_CHECKING:
    from hwfront.api import (
        accuracy,
        batch,
        catalog,
        check,
        compare,
        evaluate,
        examples,
        explain,
        frontier,
        load,
        optimise,
        optimize,
        report,
        schema,
        size,
        sweep,
    )
    from hwfront.api_counts import chip, describe_model, roofline
    from hwfront.api_traffic import simulate, tolerances, trace
    from hwfront.inputs.scenario import Scenario
    from hwfront.search.batch import Batch
    from hwfront.search.frontier import Frontier
    from hwfront.search.optimise import Optimum
    from hwfront.search.sweep import Sweep
    from hwfront.system.evaluation import Evaluation

__all__ = [
    "Batch",
    "Evaluation",
    "Frontier",
    "InputError",
    "Optimum",
    "Scenario",
    "Sweep",
    "__version__",
    "accuracy",
    "batch",
    "catalog",
    "check",
    "chip",
    "compare",
    "describe_model",
    "evaluate",
    "examples",
    "explain",
    "frontier",
    "load",
    "optimise",
    "optimize",
    "report",
    "roofline",
    "schema",
    "simulate",
    "size",
    "sweep",
    "tolerances",
    "trace",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hwfront' has no attribute '{name}'")
    module = "hwfront.api_counts" if name in ("chip", "describe_model", "roofline") else "hwfront.api"
    module = "hwfront.api_traffic" if name in ("simulate", "tolerances", "trace") else module
    value = globals()[name] = getattr(importlib.import_module(module), name)
    return value


def __dir__() -> list[str]:
    return __all__
