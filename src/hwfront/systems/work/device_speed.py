"""This module says how fast a bought accelerator runs a network. docs/model/networks.md has the fit."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from hwfront.inputs.networks import network_lookup
from hwfront.inputs.networks.network import Network
from hwfront.inputs.parts import Accelerator
from hwfront.systems import precision
from hwfront.systems.work import inference
from hwfront.systems.work.inference import DramTraffic, Run

Constants = Mapping[str, float]


class Time(NamedTuple):
    """These are seconds for one item. A layer's parts overlap little in the measurements, so they add."""

    arithmetic: float
    memory: float
    launches: float


class _Tally(NamedTuple):
    """These are a network's counts for one item, beside its FLOPs."""

    passes: int
    silu_passes: int
    silu_values: int
    scores: int
    units: int
    """A dataflow chip lays out each layer, and each head of attention, as a unit of its own."""


@lru_cache(maxsize=256)
def _tally(network: Network) -> _Tally:
    each = (
        (
            count * layer.steps,
            count * layer.has_silu,
            count * layer.has_silu * layer.outputs,
            count * (not layer.has_weights) * layer.groups * layer.m * layer.n,
            count * (1 if layer.has_weights else layer.groups),
        )
        for layer, count in network.distinct.items()
    )
    return _Tally(*map(sum, zip(*each, strict=True)))


def peak(part: Accelerator, name: str) -> float:
    """Return the dense op/s at a precision, or 0 if the part has none. It uses 16 bits where INT8 is slower."""
    found = precision.peak(part, name)[0] or 0.0
    return max(found, part.bf16_tflops * 1e12) if name == "int8" else found


def bandwidth(part: Accelerator) -> float:
    """Return the B/s of a part's memory. A part with no DRAM fetches from its host whatever its SRAM does not hold."""
    return (part.memory_gb_per_s or part.host_link_gb_per_s or 0.0) * 1e9


def _contexts(run: Run, part: Accelerator, c: Constants) -> int:
    """Return the pieces in which a dataflow chip runs a network: ⌈max(weights / SRAM, units / room for units)⌉."""
    room = c["dataflow_units_per_tops"] * peak(part, "int8") / 1e12
    return math.ceil(max(run.weight_bytes / ((part.sram_mb or math.inf) * 1e6), _tally(run.network).units / room))


def traffic(run: Run, part: Accelerator, c: Constants) -> DramTraffic:
    """Return the bytes for one item, to and from the part's DRAM or, if it has none, its host's.

    A dataflow chip moves nothing if one context holds its only network. Otherwise it loads all the weights for each
    batch, and each item's maps go out and come back between two contexts.
    """
    if part.architecture != "dataflow":
        return inference.traffic(run, (part.sram_mb or 0.0) * 1e6)
    swaps = _contexts(run, part, c) - 1
    maps = swaps * c["dataflow_swapped_share"] * run.network.working_set * run.value_bytes
    return DramTraffic(bool(swaps or run.takes_turns) * run.weight_bytes / run.batch + maps, maps)


def _in_contexts(run: Run, part: Accelerator, c: Constants) -> Time:
    """Time = (FLOPs / (fill × share) + costs of outputs and scores) / peak + reads / bandwidth + set-up / batch."""
    counts, reads = _tally(run.network), traffic(run, part, c).reads
    work = run.flops / (c["dataflow_share"] * inference.fill(run.network, int(c["dataflow_tile_side"])))
    work += c["dataflow_output_ops"] * run.network.activations + c["dataflow_score_ops"] * counts.scores
    passes = counts.passes / len(run.network.layers)  # a decoder goes through its contexts again for each token
    return Time(
        work / peak(part, run.precision),
        passes * reads / (bandwidth(part) * c["device_link_share"]),
        passes * bool(reads) * counts.units * c["dataflow_unit_us"] * 1e-6 / run.batch,
    )


def modelled(run: Run, part: Accelerator, c: Constants) -> Time:
    """Time = FLOPs / (peak × fill × share) + bytes / (bandwidth × its share) + launches × their time / batch.

    A GPU's share = min(the fitted share × (peak TOPS / TDP)^−exponent, 1): one short of power throttles.
    A SiLU adds launches and bytes. The cores of an NPU each take items of their own, and share the memory.
    """
    if part.architecture == "dataflow":
        return _in_contexts(run, part, c)
    top, counts = peak(part, run.precision), _tally(run.network)
    thrift = top / part.tdp_w / 1e12 if part.tdp_w else 1.0
    share = min(c["network_peak_share"] * thrift ** -c["network_peak_exponent"], 1.0)
    share = c["network_npu_share"] if part.is_an_npu else share
    moved = sum(traffic(run, part, c)) + c["network_silu_moves"] * counts.silu_values * run.value_bytes
    launches = counts.passes + c["network_silu_launches"] * counts.silu_passes
    return Time(
        run.flops / (top * share * inference.fill(run.network, int(c["network_tile_side"]))),
        moved / (bandwidth(part) * c["network_bandwidth_share"]),
        launches * c["network_launch_us"] * 1e-6 / run.batch / (part.npu_cores or 1),
    )


def checked_as(run: Run, part: Accelerator) -> str | None:
    """Return the measurements that cover this case, as the constant `network_error` names them, if any do."""
    network, is_8_bit = run.network, run.precision == "int8"
    is_vision = network.family in ("vision", "graph") and "embedding" not in {each.category for each in network.layers}
    if network.uncounted:
        return None
    if part.vendor == "NVIDIA" and (is_8_bit or run.precision in ("fp16", "bf16")):
        return "decoding" if network.family == "encoder-decoder" else "module" if part.form == "module" else "gpu"
    covered = {
        "Hailo": is_vision and "dataflow",
        "Qualcomm": network.family != "encoder-decoder" and "other",
        **dict.fromkeys(("Rockchip", "Google"), part.is_an_npu and is_vision and not _tally(network).scores and "npu"),
    }
    return (is_8_bit and covered.get(part.vendor)) or None


def key(run: Run) -> str:
    """Return the key of a run in a part's `network_speeds`."""
    return f"{run.network.name} {run.precision} {run.batch}"


def _nearest(run: Run, known: Mapping[str, float] | None) -> tuple[int, float] | None:
    """Return the nearest batch at which a network is known at this precision, and its figure."""
    stem = key(replace(run, batch=0)).removesuffix("0")
    batches = {name.removeprefix(stem): figure for name, figure in (known or {}).items() if name.startswith(stem)}
    found = ((int(batch), figure) for batch, figure in batches.items() if batch.isdecimal() and int(batch))
    return min(found, key=lambda each: (abs(math.log(each[0] / run.batch)), each[1]), default=None)


class Measured(NamedTuple):
    factor: float
    """This is the measured speed over the modelled one."""
    is_exact: bool
    """This says whether the measurement had this batch and, if it is known, this size of input."""


def measured(run: Run, part: Accelerator, c: Constants) -> Measured | None:
    """Return the nearest measurement of a network on a part. A user's calibration comes before a published speed."""
    if own := _nearest(run, part.network_speeds):
        return Measured(own[1], own[0] == run.batch)
    if not (known := _nearest(run, part.items_per_s)) or run.network.name not in network_lookup.shipped():
        return None
    as_run = Run(network_lookup.by_name(run.network.name, ()), run.precision, known[0])
    is_alone = not (run.takes_turns and part.architecture == "dataflow")
    is_exact = is_alone and (run.network, run.batch) == (as_run.network, as_run.batch)
    return Measured(known[1] * sum(modelled(as_run, part, c)), is_exact)


def seconds(run: Run, part: Accelerator, c: Constants) -> float:
    """Return the seconds for which one item keeps the whole part busy, corrected by any measurement."""
    known = measured(run, part, c)
    return sum(modelled(run, part, c)) / (known.factor if known else 1.0)


def on_one_core(run: Run, part: Accelerator, c: Constants) -> float:
    """Return the seconds that an item takes beyond `seconds`, because only one of an NPU's cores works on it."""
    time = modelled(run, part, c)
    return ((part.npu_cores or 1) - 1) * seconds(run, part, c) * (1 - time.memory / sum(time))


def streamed(run: Run, part: Accelerator, c: Constants) -> DramTraffic:
    """Return what a part with no DRAM takes from its host and gives it, for one item.

    That is never more than its own link carries in a measured time.
    """
    if part.memory_gb_per_s or not peak(part, run.precision):
        return DramTraffic(0.0, 0.0)
    most = seconds(run, part, c) * bandwidth(part) * c["device_link_share"] - run.network.input_bytes
    return DramTraffic(*(min(each, max(most, 0.0)) for each in traffic(run, part, c)))
