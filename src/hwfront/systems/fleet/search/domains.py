"""A fleet's search chooses among what [search] says, or else a default range that admits the given design."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hwfront.core import grids
from hwfront.core.choices import Span
from hwfront.core.design import Design
from hwfront.inputs.errors import listing
from hwfront.inputs.fields import Data
from hwfront.inputs.llm_keys import BASES, Serving
from hwfront.inputs.parts import CUSTOM
from hwfront.systems.cluster_network import SWITCH, named_switches, split
from hwfront.systems.components.practical_limits import Practice
from hwfront.systems.fleet import engine_rules
from hwfront.systems.fleet.model import chips
from hwfront.systems.fleet.model.candidates import as_number
from hwfront.systems.fleet.plans import Plan, divisors
from hwfront.systems.fleet.scenario import FleetScenario
from hwfront.systems.fleet.slots import PREFILL_DEGREES, PREFILL_PLAN

_NEED_PRICE = {"cost", "capital", "unit_cost", "run_cost"}
_NEED_POWER = {"power", "full_load", "racks", "accelerator_power", "rack_power", "facility_power", "unit_energy"}
_TOPS = {
    "tensor": "most_tensor",
    "attention_data": "most_attention_data",
    "pipeline": "most_pipeline",
    "context": "most_context",
    "interleave": "most_interleave",
    "micro_batch": "most_micro_batch",
}
CHUNKS = (0, 512, 2048)
"""A search tries these prefill chunks, where 0 is the workload's."""
POOL_CHUNKS = (0, 4096)
"""It tries these in a prefill pool with attention groups, where one group's long piece holds up all the others."""


class FleetDomains:
    def __init__(self, scenario: FleetScenario, metrics: Iterable[str], undivided: str = "") -> None:
        """`undivided` is a key of the workload that plans need not divide. That makes the space a relaxation."""
        self.undivided = undivided
        self.scenario, self.needs = scenario, {*metrics, *scenario.limits.bounds}
        self.system = scenario.system
        self.practice = Practice(scenario.catalog.constants, scenario.limits.switches.practical)

    def given(self, slot: str, name: str) -> Any:
        """Return a field of the given design. A design with no prefill pool has 0 replicas there."""
        fields = self.scenario.form.fields_of(slot).model_fields
        absent = (
            {"replicas": 0, "accelerator": self.scenario.design["accelerator"]["part"]} if slot == "prefill" else {}
        )
        return self.scenario.design.get(slot, absent).get(name, fields[name].default)

    def top(self, name: str) -> float:
        serving = name == "pipeline" and isinstance(self.scenario.workload, Serving)
        return self.practice["most_serving_pipeline" if serving else _TOPS[name]]

    def default(self, slot: str, name: str) -> Sequence[int]:
        """Return the values of a field of the plan that [search] does not mention."""
        w, most = self.scenario.workload, self.top(name) if name in _TOPS else math.inf
        s, doubling = w.model, grids.powers_of_two(1, min(most, 2**20))
        if name == "tensor":
            return divisors(s.heads, most)
        if name == "pipeline":
            return doubling if isinstance(w, Serving) else sorted({*doubling, *divisors(s.layers, most)})
        if name == "attention_data":  # without experts, this is the same as more replicas
            return sorted({*doubling, *self._filling}) if s.experts else [1]
        if name == "expert":
            return sorted({*divisors(max(s.experts, 1), most), *(n for n in self._filling if n <= s.experts)})
        if name == "chunk":
            return [0] if self.scenario.states("workload.chunk") else POOL_CHUNKS if slot == "prefill" else CHUNKS
        if name == "data":
            batch = vars(w)["global_batch"]
            most = min(batch, self.system.bound_on("accelerators") or self.most_accelerators)
            return range(1, int(most) + 1) if self.undivided == "workload.global_batch" else divisors(batch, batch)
        if name == "interleave":
            return range(1, int(most) + 1)
        return {"zero": range(4), "recompute": range(3), "sequence_parallel": range(2)}.get(name, doubling)

    @cached_property
    def _filling(self) -> set[int]:
        """These widths of a replica fill a domain, or half or a quarter of one, and are not powers of two."""
        if not isinstance(self.scenario.workload, Serving):
            return set()
        sizes = {chips.part_of(self.scenario, name).domain for name in self.accelerators() if name != CUSTOM}
        widths = {
            size // n for size in sizes for n in (1, 2, 4) if size % n == 0 and size <= self.top("attention_data")
        }
        return {width for width in widths if width & (width - 1)}

    def _is_own(self, slot: str, name: str, values: object) -> Any:
        """Return whether the user asked for each value, in [search] or in the given design."""
        given = (values == self.given(slot, name)) & self.scenario.has_design
        return np.asarray(given | self.scenario.is_stated(slot, name))

    def runs(self, slot: str, plan: Plan, part: str = CUSTOM) -> Any:
        """Mark the plans that an engine starts. One that is kept whole need not, nor any without practical limits."""
        scenario, w = self.scenario, self.scenario.workload
        kept = all(
            scenario.is_kept(slot, name) for name in scenario.form.fields_of(slot).model_fields if name != "replicas"
        )
        if kept or self.undivided or not (self.practice.practical or w.engine):
            return np.ones(np.shape(plan["tensor"]), dtype=bool)
        return engine_rules.runs(w, plan, chips.vendor(scenario, part) if w.engine or isinstance(w, Serving) else "")

    def offers(self, slot: str, plan: Plan, part: str) -> Any:
        """Return which serving plans of these values are tried on a part.

        By default the experts lie on one set or on all, unless the workload names an engine that allows more. A width
        that is not a power of two is tried only on a domain that it divides. A prefill pool splits attention one way.
        """
        tensor, groups, sets = (plan[name] for name in PREFILL_DEGREES)
        w, domain = self.scenario.workload, 1 if part == CUSTOM else chips.part_of(self.scenario, part).domain
        own_groups, own_sets = self._is_own(slot, "attention_data", groups), self._is_own(slot, "expert", sets)
        spread, experts = sets == tensor * groups, max(w.model.experts, 1)
        between = (slot == "parallel" and w.engine in ("sglang", "trtllm")) | ((sets == experts) & (groups == 1))
        usual_sets = (experts % sets == 0) & (spread | between | ((sets == 1) & ((groups == 1) | (tensor == 1))))
        usual_groups = groups & (groups - 1) == 0
        tried = ((own_sets | usual_sets) & (own_groups | usual_groups)) | (spread & (domain % sets == 0))
        tried |= (sets == 1) & own_groups & (groups > 1)
        if slot == "prefill":
            tried &= own_groups | (groups == 1) | (spread & (tensor == 1))
            tried &= self._is_own(slot, "chunk", plan["chunk"]) | (plan["chunk"] == 0) | (groups > 1)
        return tried & self.runs(slot, plan, part)

    def chunks(self, has_pool: bool) -> Sequence[int]:
        """Return the chunks to try. Beside a prefill pool the replicas prefill nothing, so theirs is not searched."""
        return self.values("parallel", "chunk", [0] if has_pool else None)

    @property
    def pairs_vendors(self) -> bool:
        """No engine moves a cache between two vendors' parts, so such pools are paired only where they are named."""
        return self.scenario.is_stated("prefill", "accelerator")

    def values(self, slot: str, name: str, default: Sequence[int] | None = None) -> Sequence[int]:
        scenario, given = self.scenario, as_number(name, self.given(slot, name))
        default, chosen = default or self.default(slot, name), scenario.search.get(slot, {}).get(name)
        if scenario.is_kept(slot, name):
            return [given]
        if chosen is None:
            return sorted({*default, *([given] if scenario.has_design else [])})
        if isinstance(chosen, Span):
            low = min(default[0], chosen.max or 0) if chosen.min is None else chosen.min
            return range(int(low), int(max(default[-1], low) if chosen.max is None else chosen.max) + 1)
        return sorted(as_number(name, value) for value in chosen)

    @cached_property
    def most_accelerators(self) -> int:
        return int(self.practice["most_accelerators"])

    def replicas(self, slot: str) -> list[tuple[int, int | None]]:
        """Return the ranges of replicas. One without an end goes as far as `most_accelerators` allows."""
        chosen = self.scenario.search.get(slot, {}).get("replicas", Span())
        if self.scenario.is_kept(slot, "replicas"):
            chosen = (self.given(slot, "replicas"),)
        if isinstance(chosen, Span):
            return [(int(chosen.min or slot != "prefill"), None if chosen.max is None else int(chosen.max))]
        return [(value, value) for value in sorted(chosen)]

    # ---- Parts ----

    def _named(self, slot: str, name: str, default: Iterable[str]) -> list[str]:
        """Return the parts to try in the catalogue's order, and only those that are available enough."""
        scenario = self.scenario
        chosen = [self.given(slot, name)] if scenario.is_kept(slot, name) else scenario.search.get(slot, {}).get(name)
        wanted = default if chosen is None else chosen
        return [each for each in scenario.parts[slot] if each in wanted and self.system.admits(slot, {name: each})]

    def lacks(self, name: str) -> str:
        """Return the figures that this search needs and a part does not have."""
        if name == CUSTOM:
            return ""
        part = chips.part_of(self.scenario, name)
        basis = self.scenario.economics.basis
        priced = self.needs & _NEED_PRICE
        missing = {
            BASES.get(basis, "cloud instance"): priced and not chips.price(self.scenario, name),
            "tdp_w": not part.tdp_w and (self.needs & _NEED_POWER or (priced and basis == "purchase")),
            "die_area_mm2": not part.die_area_mm2 and self.needs & {"area", "die_area"},
            "junction temperature": "junction" in self.needs,
        }
        if engine := self.scenario.workload.engine:
            missing[f"support in {engine_rules.ENGINES[engine].title}"] = not engine_rules.ENGINES[engine].suits(
                part.vendor
            )
        return listing(figure for figure, is_missing in missing.items() if is_missing)

    @property
    def _may_prefill(self) -> bool:
        return "prefill" in self.scenario.form.slots and any(most != 0 for _, most in self.replicas("prefill"))

    @cached_property
    def _asked(self) -> dict[str, list[str]]:
        given = self.given("accelerator", "part")
        main = self._named("accelerator", "part", {*self.scenario.catalog.parts["accelerator"], given})
        if not self._may_prefill:
            return {"accelerator": main, "prefill": []}
        is_pinned = self.scenario.is_stated("accelerator", "part") and CUSTOM not in main
        pool = [self.given("prefill", "accelerator")] if "prefill" in self.scenario.design and not is_pinned else []
        return {"accelerator": main, "prefill": self._named("prefill", "accelerator", {*main, *pool})}

    def accelerators(self, slot: str = "accelerator") -> list[str]:
        """Return the parts to try. A prefill pool takes the same as the other, unless [search] says otherwise."""
        return [name for name in self._asked[slot] if not self.lacks(name)]

    @cached_property
    def left_out(self) -> dict[str, str]:
        return {name: f"no {lacks}" for names in self._asked.values() for name in names if (lacks := self.lacks(name))}

    def coolings(self, part: str) -> list[str]:
        """Return the coolings to try: the one that the part needs and the given design's, or all for an array."""
        own = self.scenario.form.fields_of("cooling").model_fields["part"].default
        own = own if part == CUSTOM else chips.part_of(self.scenario, part).cooling
        if "cooling" not in self.scenario.design and self.scenario.is_kept("cooling", "part"):
            return [own]
        given = self.scenario.design.get("cooling", {}).get("part", own)
        if part == CUSTOM and self.scenario.is_array:
            return self._named("cooling", "part", self.scenario.parts["cooling"])
        return self._named("cooling", "part", {given} if part == CUSTOM else {own, given})

    @cached_property
    def nics(self) -> list[Data]:
        counts = self.values("scale_out", "count", range(1, int(self.practice["most_nics"]) + 1))
        parts = self._named("scale_out", "part", self.scenario.parts["scale_out"])
        named = {}
        if switch := named_switches(self.scenario).get("scale_out"):
            parts = [part for part in parts if split(switch, self.scenario.parts["scale_out"][part])]
            named[SWITCH] = self.scenario.design["scale_out"][SWITCH]
        return [{"part": part, "count": count, **named} for count in counts for part in parts]

    def _offers_plans(self, design: Design) -> bool:
        plan, pool, part = design["parallel"], design.get("prefill"), design["accelerator"]["part"]
        if "replicas" not in plan:
            return bool(self.runs("parallel", plan))
        plan = {**plan, engine_rules.BESIDE_PREFILL: bool(pool)}
        if not (self.offers("parallel", plan, part) and plan["chunk"] in self.chunks(bool(pool))):
            return False
        if not pool:
            return True
        vendors = {chips.vendor(self.scenario, name) for name in (part, pool["accelerator"])} - {""}
        return bool(self.offers("prefill", pool, pool["accelerator"])) and (len(vendors) < 2 or self.pairs_vendors)

    def holds(self, design: Design) -> bool:
        """Return whether a design's pools and plan are on offer. A custom chip's slots have their own domains."""
        plan, pool, part = design["parallel"], design.get("prefill", {"replicas": 0}), design["accelerator"]["part"]
        numbers = [("parallel", name, as_number(name, value)) for name, value in plan.items() if name != "replicas"]
        numbers += [("prefill", name, pool[name]) for name in PREFILL_PLAN if name in pool]
        counts = [("parallel", plan["replicas"]), ("prefill", pool["replicas"])] if "replicas" in plan else []
        spares = self.values("layout", "spares", [self.given("layout", "spares")])
        domain = design["layout"].get("domain")
        return (
            part in self.accelerators()
            and ("accelerator" not in pool or pool["accelerator"] in self.accelerators("prefill"))
            and self._offers_plans(design)
            and design["cooling"]["part"] in self.coolings(part)
            and design.get("scale_out", next(iter(self.nics), None)) in self.nics
            and design["layout"]["spares"] in spares
            and (domain is None or domain in self.values("layout", "domain", [self.given("layout", "domain")]))
            and all(value in self.values(slot, name) for slot, name, value in numbers)
            and all(any(low <= n <= (n if high is None else high) for low, high in self.replicas(s)) for s, n in counts)
        )

    def not_searched(self) -> Iterator[str]:
        scenario = self.scenario
        if self._asked["accelerator"] == [CUSTOM] and self._may_prefill and not self._asked["prefill"]:
            yield "a prefill pool beside the custom accelerator (search.prefill.accelerator names a part for one)"
        if CUSTOM not in self._asked["accelerator"] and not scenario.is_stated("accelerator", "part"):
            yield "a custom accelerator"
        if self.practice.practical or scenario.workload.engine:
            titles = listing((engine.title for engine in engine_rules.allowed(scenario.workload).values()), "or")
            yield f"plans that do not start in {titles}"
        if isinstance(w := scenario.workload, Serving):
            if (
                w.model.experts
                and w.engine not in ("sglang", "trtllm")
                and not scenario.is_stated("parallel", "expert")
            ):
                yield "experts on some but not all of a replica's accelerators (search.parallel.expert lists degrees)"
            if len(self.chunks(has_pool=False)) > 1 and not scenario.is_stated("parallel", "chunk"):
                yield f"prefill chunks other than {listing(f'{size or w.chunk:,}' for size in CHUNKS)}"
            if self._may_prefill and not (scenario.states("workload.chunk") or scenario.is_stated("prefill", "chunk")):
                yield f"a pool's chunks other than {w.chunk:,} or, with attention groups, {POOL_CHUNKS[1]:,}"
        sparse = [
            "pipeline",
            *(["attention_data"] if scenario.workload.model.experts else []),
            "context",
            "micro_batch",
        ]
        sparse = [n for n in sparse if n in scenario.design["parallel"] and not scenario.is_stated("parallel", n)]
        if sparse:
            yield f"most values of {listing(f'parallel.{name}' for name in sparse)} that are not powers of two"

    def edges(self, design: Design) -> Iterator[str]:
        for slot in ("parallel", "prefill"):
            for name, value in design.get(slot, {}).items():
                if name in _TOPS and value >= self.top(name) and not self.scenario.is_stated(slot, name):
                    yield f"{slot}.{name}"
        most = self.practice["most_nics"]
        if design.get("scale_out", {}).get("count") == most and not self.scenario.is_stated("scale_out", "count"):
            yield "scale_out.count"
