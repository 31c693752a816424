"""This module says how fast a bought accelerator runs a network. docs/model/networks.md has the fit."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hwfront.inputs.parts import Accelerator
from hwfront.systems import precision
from hwfront.systems.work import inference
from hwfront.systems.work.inference import Run


class Time(NamedTuple):
    """These are seconds for one item. A layer's parts overlap little in the measurements, so they add."""

    arithmetic: float
    memory: float
    launches: float


def peak(part: Accelerator, name: str) -> float:
    """Return the dense op/s at a precision, or 0 if the part has none. It uses 16 bits where INT8 is slower."""
    found = precision.peak(part, name)[0] or 0.0
    return max(found, part.bf16_tflops * 1e12) if name == "int8" else found


def bandwidth(part: Accelerator) -> float:
    """Return the B/s of a part's memory. A part with no DRAM fetches from its host whatever its SRAM does not hold."""
    return (part.memory_gb_per_s or part.host_link_gb_per_s or 0.0) * 1e9


def traffic(run: Run, part: Accelerator) -> float:
    """Return the bytes of memory traffic for one item."""
    return sum(inference.traffic(run, (part.sram_mb or 0.0) * 1e6))


def modelled(run: Run, part: Accelerator, constants: Mapping[str, float]) -> Time:
    """Time = FLOPs / (peak × fill × share) + bytes / (bandwidth × its share) + passes × launch time / batch.

    share = min(the fitted share × (peak TOPS / TDP)^−exponent, 1): a part with little power for its peak throttles.
    A small NPU has a share of its own, and runs its layers as a pipeline, with no launches.
    """
    c, top, is_npu = constants, peak(part, run.precision), part.form == "npu"
    share = min(
        c["network_peak_share"] * (top / part.tdp_w / 1e12 if part.tdp_w else 1.0) ** -c["network_peak_exponent"], 1.0
    )
    share = (c["network_npu_share"] if is_npu else share) * inference.fill(run.network, int(c["network_tile_side"]))
    passes = 0 if is_npu else sum(layer.steps * count for layer, count in run.network.distinct.items())
    return Time(
        run.flops / (top * share),
        traffic(run, part) / (bandwidth(part) * c["network_bandwidth_share"]),
        passes * c["network_launch_us"] * 1e-6 / run.batch,
    )


def checked_as(run: Run, part: Accelerator) -> str:
    """Return the measurements nearest to this case, as the constant `network_error` names them."""
    if part.form == "npu":
        return "npu"
    if part.vendor != "NVIDIA":
        return "other"
    return "decoding" if run.network.family == "encoder-decoder" else "gpu"


def key(run: Run) -> str:
    """Return the key of a run in a part's `network_speeds`."""
    return f"{run.network.name} {run.precision} {run.batch}"


def measured_factor(run: Run, part: Accelerator) -> float | None:
    """Return a network's measured over modelled speed on this part, at this precision and the nearest batch."""
    stem = key(replace(run, batch=0)).removesuffix("0")
    batches = {name.removeprefix(stem): f for name, f in (part.network_speeds or {}).items() if name.startswith(stem)}
    near = [
        (abs(math.log(int(batch) / run.batch)), f) for batch, f in batches.items() if batch.isdecimal() and int(batch)
    ]
    return min(near)[1] if near else None


def seconds(run: Run, part: Accelerator, constants: Mapping[str, float]) -> float:
    """Return the seconds for one item, corrected by any measurement."""
    return sum(modelled(run, part, constants)) / (measured_factor(run, part) or 1.0)
