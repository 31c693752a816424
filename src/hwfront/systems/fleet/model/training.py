"""A training fleet runs one job over all its accelerators."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np

from hwfront.core.arrays import Array, Column, Mask, once
from hwfront.core.economics import HOURS_A_YEAR
from hwfront.core.formulas import Values
from hwfront.inputs.llm_keys import Training
from hwfront.systems.fleet.llm import failures, training_memory, training_step
from hwfront.systems.fleet.llm.hardware import Device
from hwfront.systems.fleet.llm.training_memory import Plan, TrainingJob
from hwfront.systems.fleet.llm.training_step import StepTime
from hwfront.systems.fleet.model.candidates import OPEN, Boxes
from hwfront.systems.fleet.model.fleet_figures import MILLION, Fleet
from hwfront.systems.fleet.scenario import TrainingScenario

DEGREES = ("tensor", "pipeline", "data", "context")
SETTINGS = tuple(f.name for f in fields(Plan) if f.name not in DEGREES)
"""These are the rest of a plan. In one set of boxes, they are all open or all chosen."""

SECONDS_A_DAY = 86_400


def job_of(w: Training) -> TrainingJob:
    return TrainingJob(
        w.model, **{f.name: getattr(w, f.name) for f in fields(TrainingJob) if f.name != "shape" and f.name in vars(w)}
    )


def plan_of(boxes: Boxes) -> Plan:
    return Plan(**{name: boxes[f"parallel.{name}"].astype(float) for name in (*DEGREES, *SETTINGS)})


class TrainingFleet(Fleet):
    scenario: TrainingScenario
    FIGURES: ClassVar[Mapping[str, Callable[[Any], Column]]] = {
        **Fleet.FIGURES,
        "utilisation": lambda fleet: fleet.utilisation,
        "max_rate": lambda fleet: fleet.max_rate,
        "latency": lambda fleet: fleet.latency,
        "mean_latency": lambda fleet: fleet.latency,
        "days": lambda fleet: fleet.days,
        "run_cost": lambda fleet: fleet.run_cost,
        "units_per_s": lambda fleet: fleet.max_rate * fleet.goodput / MILLION,
        "accelerator memory": lambda fleet: sum(fleet.memory.values()),
        "accelerator usable": lambda fleet: fleet.usable,
    }

    def is_settled(self) -> Mask:
        return np.asarray(self.boxes["parallel.zero"] != OPEN)

    @once
    def job(self) -> TrainingJob:
        logits, allocator = self.constants["training_logit_bytes"], self.constants["training_allocator_share"]
        return replace(job_of(self.scenario.workload), logit_bytes=logits, allocator_share=allocator)

    @once
    def device(self) -> Device:
        return self.networked(self.chip.best, self.nic.high)

    @once
    def step(self) -> StepTime:
        return training_step.step(self.job, self.device, plan_of(self.boxes), self.constants)

    @once
    def memory(self) -> dict[str, Column]:
        """These are bytes on the fullest accelerator."""
        if self.is_settled().all():
            return training_memory.memory(self.job, plan_of(self.boxes))
        return {"at least": training_memory.least_memory(self.job, *map(self.degree, DEGREES))}

    @once
    def usable(self) -> Array:
        return np.asarray(self.device.memory * self.constants["training_memory_share"])

    @once
    def utilisation(self) -> Array:
        """This is the share of its memory that is used."""
        return np.asarray(sum(self.memory.values()) / self.usable)

    @once
    def latency(self) -> Array:
        """One step takes these seconds."""
        if self.is_settled().all():
            return np.asarray(self.step.seconds)
        tensor, pipeline, data, context = map(self.degree, DEGREES)
        return np.asarray(
            training_step.least_step(self.job, self.device, tensor, pipeline, data, context, self.constants)
        )

    @once
    def max_rate(self) -> Array:
        """This is in tokens a second."""
        return self.job.global_batch * self.job.sequence / self.latency

    @once
    def goodput(self) -> Column:
        return failures.goodput(self.scenario.workload, self.width)

    @once
    def days(self) -> Array:
        """Days = tokens / (tokens a second × goodput × duty)."""
        return self.scenario.workload.tokens / (self.max_rate * self.goodput * self.economics.duty * SECONDS_A_DAY)

    @once
    def pools(self) -> dict[str, Values]:
        """Training draws a steady share of the way from rest to full load."""
        busy_w = self.width * (self.chip.full_w - self.chip.idle_w) * self.constants["training_power_share"]
        return {"accelerator": self.pool(self.width, busy_w)}

    @once
    def run_cost(self) -> Array:
        """This is the cost of a year, for the days that the run takes."""
        return self.figure("cost") * self.days * 24 / HOURS_A_YEAR
