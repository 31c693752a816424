"""This module says what a precision gives on a bought accelerator, and what training keeps for a parameter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hwfront.inputs.parts import Accelerator

_PEAKS = {"fp4": "fp4_tflops", "fp8": "fp8_tflops", "int8": "int8_tops", "bf16": "bf16_tflops"}
_PEAKS |= {"tf32": "tf32_tflops", "fp32": "fp32_tflops"}
_SAME_UNITS = {"fp16": "bf16", "mxfp4": "fp4"}
_WIDER = {"fp4": "fp8", "fp8": "bf16", "int4": "int8", "int8": "bf16", "tf32": "fp32"}


def peak(part: Accelerator, precision: str) -> tuple[float | None, str]:
    """Return the dense FLOP/s and their precision: the one asked for, or else the next wider one that the part has."""
    asked = name = _SAME_UNITS.get(precision, precision)
    while not part.figure(_PEAKS.get(name, "")) and name in _WIDER:
        name = _WIDER[name]
    tflops = part.figure(_PEAKS[name])
    return tflops and tflops * 1e12, precision if name == asked else name


def memory_bytes(part: Accelerator, constants: Mapping[str, float]) -> float:
    return part.memory_mib * 2**20 if part.memory_mib else part.memory_gb * 2**30 * constants["memory_label_share"]


class TrainingState(NamedTuple):
    """These are the bytes kept for each parameter."""

    weights: float
    gradients: float
    optimizer: float
    weight_copy: float = 0


OPTIMIZERS = {
    "mixed": TrainingState(2, 2, 12),
    "mixed-fp32-gradients": TrainingState(2, 4, 12),
    "autocast": TrainingState(4, 4, 8, 2),
}
