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
        schema,
        size,
        sweep,
    )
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
    "compare",
    "evaluate",
    "examples",
    "explain",
    "frontier",
    "load",
    "optimise",
    "optimize",
    "schema",
    "size",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hwfront' has no attribute '{name}'")
    value = globals()[name] = getattr(importlib.import_module("hwfront.api"), name)
    return value


def __dir__() -> list[str]:
    return __all__
