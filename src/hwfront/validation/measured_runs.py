"""This module predicts a measured run. Serving and training runs go through `evaluate`, as any design does."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from hwfront.core.arrays import number
from hwfront.core.evaluation import Evaluation, evaluate_given
from hwfront.inputs import catalog as catalogs
from hwfront.inputs import names
from hwfront.inputs.errors import InputError, listing
from hwfront.inputs.fields import Data
from hwfront.inputs.measurements import Measurement, flaw_in
from hwfront.inputs.networks import network_lookup
from hwfront.inputs.parts import Accelerator
from hwfront.inputs.units import BYTES
from hwfront.loading import load
from hwfront.systems.fleet.assessment import FleetAssessment
from hwfront.systems.fleet.llm import devices
from hwfront.systems.fleet.model.serving import ServingFleet
from hwfront.systems.graph.explain import roofline
from hwfront.systems.work import device_speed, inference

_PRECISIONS = {"16-bit": "bf16", "bfloat16": "bf16", "float16": "fp16", "half": "fp16", "nvfp4": "fp4", "mxfp8": "fp8"}
_PRECISIONS |= {"awq": "int4", "gptq": "int4", "mxfp4-weights": "mxfp4"}
_ZERO = {"none": 0, "optimizer": 1, "optimizer+gradients": 2, "full": 3, "fsdp": 3}
FRONT_END = "serving_front_end_ms"
_FASTEST_NICS = {"part": "NIC-800G"}
"""With the fastest NICs, the part's server sets their rate."""


class NotPredicted(Exception):
    """This is raised, with the reason, for a run that the models do not cover."""


@dataclass(frozen=True)
class CatalogInUse:
    """This is the catalogue that a prediction is made with."""

    documents: list[Data]
    catalog: catalogs.Catalog

    def part(self, row: Measurement) -> tuple[str, Accelerator]:
        try:
            name = names.find_part(row.text("part"), self.catalog.parts["accelerator"])
        except InputError:
            raise
        except ValueError as error:
            raise row.problem("part", f"{error}; --catalog adds a part") from None
        part = self.catalog.parts["accelerator"][name]
        assert isinstance(part, Accelerator)
        return name, part


@dataclass(frozen=True)
class Prediction:
    precision: str
    shape: str
    quantity: str
    """This names the quantity with its unit. One that ends in `_per_s` is a rate, and any other is a time."""
    measured: float
    predicted: float
    figure: tuple[str, ...]
    """This is the part's figure that scales this speed, and its key if that is a table. It is empty if none does."""
    value: float
    """This is what that figure was."""
    first_token: Prediction | None = None

    @property
    def speed_ratio(self) -> float:
        """This is the measured speed divided by the predicted one."""
        return (self.measured / self.predicted) ** (1 if self.quantity.endswith("_per_s") else -1)


def _precision(row: Measurement, column: str = "precision") -> str:
    text = row.cells.get(column, "").lower()
    return _PRECISIONS.get(text, text)


def _model(row: Measurement) -> str:
    """Return the run's model, which is a file beside the measurements or else a name."""
    if config := row.cells.get("config_file"):
        path = row.file.parent / config
        return str(path) if os.path.isfile(path) else Path(config).stem
    path = row.file.parent / row.text("model")
    return str(path) if os.path.exists(path) else row.text("model")


def _evaluated(setting: CatalogInUse, workload: Data, design: Data) -> Evaluation:
    document = {"workload": {key: value for key, value in workload.items() if value}, "design": design}
    try:
        return evaluate_given(load(document, catalog=setting.documents or None))
    except InputError as error:
        raise NotPredicted(flaw_in(error)) from None


def _load(row: Measurement) -> tuple[Data, bool]:
    """Return the workload's load, and whether the run was flat out. With a prefill pool, only those past it count."""
    kind = row.cells.get("load", "closed loop")
    if kind == "saturated" and "users" not in row.cells:
        return {"users": 10**8}, True
    if kind.startswith("static") or (kind.startswith("arrival") and "requests_per_s" not in row.cells):
        raise NotPredicted(f"its load is neither a number of users nor a stated rate: {kind}")
    if "requests_per_s" in row.cells:
        return {"requests_per_s": row.number("requests_per_s")}, False
    users = row.number("users")
    if "prefill_replicas" in row.cells:
        users /= 1 + row.number("ttft_ms") / (row.number("reply") * row.number("tpot_ms"))
    return {"users": math.ceil(users)}, False


def _flat_out(fleet: ServingFleet) -> float:
    """Return the output tokens a second where equal requests are all sent at once, and so move in step."""
    fast, replica = fleet.fast, replace(fleet.fast.replica, in_step=True)
    each = replica.users_that_fit / replica.pace(replica.users_that_fit, fast.fresh).request
    return number(fast.replicas * each) * replica.workload.reply


def serving(row: Measurement, setting: CatalogInUse) -> Prediction:
    """Predict the time per token or, where that is not given, the output tokens a second."""
    if row.cells.get("speculation", "none") != "none" and "acceptance" not in row.cells:
        raise NotPredicted("it speculates, which would be credited to the part; give its acceptance and draft_tokens")
    name, part = setting.part(row)
    load, is_flat_out = _load(row)
    if not load.keys() - {"users"} and row.cells.get("load") == "saturated" and "prompt" not in row.cells:
        raise NotPredicted("it does not give its prompts' length")
    groups, total = row.whole("attention_data", 1), row.whole("accelerators", 0)
    stages, replicas = row.whole("pipeline", 1), row.whole("replicas", 0)
    tensor = row.whole("tensor", max(total // (groups * stages * max(replicas, 1)), 1))
    if groups > 1 and tensor == groups and tensor * groups * max(replicas, 1) > (total or math.inf):
        tensor = 1  # SGLang and TensorRT-LLM call the whole width tp
    plan = {"tensor": tensor, "pipeline": stages, "attention_data": groups, "expert": row.whole("expert", 1)}
    plan["replicas"] = replicas or max(total // (tensor * groups * stages), 1)
    design = {"accelerator": {"part": name}, "parallel": plan, "scale_out": _FASTEST_NICS}
    if "prefill_replicas" in row.cells:
        design["prefill"] = {"replicas": row.whole("prefill_replicas"), "tensor": tensor}
    workload: Data = {
        "kind": "serving",
        "model": _model(row),
        "weights": _precision(row),
        "kv": _precision(row, "kv"),
    }
    workload |= {key: row.number(key) for key in ("prompt", "reply")} | load
    workload |= {key: row.cells.get(key) for key in ("acceptance", "draft_tokens")}
    rounds = {"constants": {"serving_rounds": max(row.number("rounds"), 1)}} if "rounds" in row.cells else {}
    e = _evaluated(replace(setting, documents=[*setting.documents, rounds]) if rounds else setting, workload, design)
    assert e.serving and isinstance(e.assessment, FleetAssessment) and isinstance(e.assessment.fleet, ServingFleet)
    w = e.assessment.fleet.scenario.workload
    if not e.serving.users_that_fit:
        raise NotPredicted(f"in the model, {e.violations[0].message}")
    if is_flat_out or "tpot_ms" not in row.cells:
        if "requests_per_s" in load:
            raise NotPredicted("at a set rate of requests, only tpot_ms shows the speed")
        quantity, measured = "output_tokens_per_s", row.number("output_tokens_per_s")
        predicted = _flat_out(e.assessment.fleet) if is_flat_out else e.serving.tokens_per_s
    else:
        quantity, measured, predicted = "tpot_ms", row.number("tpot_ms"), (e.serving.time_per_token_s or 0) * 1e3
    under = "flat out" if is_flat_out else f"{w.load:g} {'users' if w.users else 'requests/s'}"
    degrees = "".join(f", {key} {value}" for key, value in plan.items() if value > 1)
    shape = f"{w.model.name}, {w.prompt:.0f} in, {w.reply:.0f} out, {w.kv} cache, {under}{degrees}"
    speed = devices.speed(part, "serving", setting.catalog.constants)
    found = Prediction(w.weights, shape, quantity, measured, predicted or math.nan, ("serving_speed",), speed)
    if "ttft_ms" not in row.cells or is_flat_out or "prefill" in design or not e.serving.first_token_s:
        return found
    times = row.number("ttft_ms"), e.serving.first_token_s * 1e3
    front_end = e.assessment.fleet.fast.replica.front_end * 1e3
    return replace(found, first_token=Prediction(w.weights, shape, "ttft_ms", *times, (FRONT_END,), front_end))


def training(row: Measurement, setting: CatalogInUse) -> Prediction:
    """Predict the step's time, or the tokens a second on each accelerator."""
    name, part = setting.part(row)
    plan: Data = {
        key: row.whole(key, 1) for key in ("tensor", "pipeline", "context", "expert", "interleave", "micro_batch")
    }
    each = plan["tensor"] * plan["pipeline"] * plan["context"]
    plan["data"] = row.whole("data", max(row.whole("accelerators", each) // each, 1))
    zero, together = row.cells.get("zero", "1"), row.cells.get("sequence_parallel", "yes").lower()
    plan |= {"zero": _ZERO.get(zero, zero), "recompute": row.cells.get("recompute", "none")}
    plan["sequence_parallel"] = {"yes": True, "true": True, "no": False, "false": False}.get(together, together)
    sequence, batch, precision = row.whole("sequence"), row.whole("global_batch"), _precision(row) or "bf16"
    if not row.cells.keys() & {"step_s", "tokens_per_s_per_gpu"}:
        raise NotPredicted("it gives neither step_s nor tokens_per_s_per_gpu")
    workload = {"kind": "training", "model": _model(row), "precision": precision, "tokens": 1e9}
    design = {"accelerator": {"part": name}, "parallel": plan, "scale_out": _FASTEST_NICS}
    e = _evaluated(setting, workload | {"sequence": sequence, "global_batch": batch}, design)
    assert e.training and e.fleet
    quantity, column, predicted = "step_s", "step_s", e.training.step_s
    if "tokens_per_s_per_gpu" in row.cells:
        quantity, column, predicted = "gpu_tokens_per_s", "tokens_per_s_per_gpu", e.training.tokens_per_s / e.fleet.used
    degrees = "".join(f", {key} {plan[key]}" for key in ("tensor", "pipeline", "context", "data") if plan[key] > 1)
    shape = f"{Path(_model(row)).name}, {batch} × {sequence} tokens{degrees}"
    speed = devices.speed(part, "training", setting.catalog.constants)
    return Prediction(precision, shape, quantity, row.number(column), predicted, ("training_speed",), speed)


def network(row: Measurement, setting: CatalogInUse) -> Prediction:
    """Predict the items a second on one device. A latency is that of one batch."""
    _, part = setting.part(row)
    sizes = {"sequence": row.whole("sequence")} if "sequence" in row.cells else {}
    try:
        found = network_lookup.find(row.text("network"), row.file.parent, sizes)
    except InputError as error:
        raise NotPredicted(str(replace(error.problems[0], key="network", file=""))) from None
    run = inference.Run(found, _precision(row) or "int8", row.whole("batch", 1))
    if run.precision not in BYTES:
        raise row.problem("precision", f"must be {listing(BYTES, 'or')}")
    if not (device_speed.peak(part, run.precision) and device_speed.bandwidth(part)):
        raise NotPredicted(f"the catalogue has no {run.precision} peak, or no bandwidth, for this part")
    by_latency = "items_per_s" not in row.cells and "latency_ms" in row.cells
    measured = run.batch * 1e3 / row.number("latency_ms") if by_latency else row.number("items_per_s")
    predicted = 1 / device_speed.seconds(run, part, setting.catalog.constants)
    figure = "network_speeds", device_speed.key(run)
    factor = predicted * sum(device_speed.modelled(run, part, setting.catalog.constants))
    return Prediction(
        run.precision, f"{found.name}, batch {run.batch}", "items_per_s", measured, predicted, figure, factor
    )


def kernel(row: Measurement, setting: CatalogInUse) -> Prediction:
    """Predict by the roofline at the part's best matrix rate. Only a compute-bound 16-bit multiply sets that rate."""
    (name, part), precision = setting.part(row), _precision(row) or "bf16"
    try:
        floor = roofline.kernel(setting.catalog, name, row.text("kernel"), row.text("shape"), precision, None)
    except InputError as error:
        raise InputError(*(replace(problem, file=row.place) for problem in error.problems)) from None
    share = part.matmul_share or setting.catalog.constants["matmul_share"]
    if "tflops" in row.cells:
        measured = floor.flops / row.number("tflops") / 1e9
    else:
        measured = row.number("time_us") / 1e3 if "time_us" in row.cells else row.number("time_ms")
    sets_rate = floor.operation == "matmul" and floor.compute_s >= floor.memory_s and precision in ("bf16", "fp16")
    predicted, shape = max(floor.compute_s / share, floor.memory_s) * 1e3, "×".join(map(str, floor.shape))
    return Prediction(
        precision,
        f"{floor.operation} {shape}",
        "time_ms",
        measured,
        predicted,
        (("matmul_share",) if sets_rate else ()),
        share,
    )


KINDS: dict[str, Callable[[Measurement, CatalogInUse], Prediction]] = {
    "kernel": kernel,
    "network": network,
    "training": training,
    "serving": serving,
}
"""Kernels come first, as the others' predictions rest on the matrix rate that they set."""


def kind_of(row: Measurement) -> str:
    marks = {"kernel": "kernel", "network": "network", "global_batch": "training"}
    return next((kind for column, kind in marks.items() if column in row.cells), "serving")
