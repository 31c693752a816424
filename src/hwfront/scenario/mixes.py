"""Several serving workloads on one fleet, through the modes of a day. Each is an ordinary serving scenario."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Document
from hwfront.inputs.llm_sections import Serving, ServingRequirements
from hwfront.scenario import order, reuse
from hwfront.scenario.base import Scenario, Unused
from hwfront.scenario.choices import Design
from hwfront.scenario.fleets import ServingScenario
from hwfront.scenario.workloads import Mode

_TRAFFIC = {"requests_per_s", "prompt", "reply", "think_time", "reuse", "prefix", "prefixes"}
"""What workloads given as rates may differ in, and still share replicas."""


@dataclass(frozen=True, eq=False)
class Pool:
    """Replicas of one plan."""

    shares: Mapping[str, float]
    """Of each workload's load."""
    design: Design
    """As for one workload."""
    replicas: tuple[int, ...]
    """In each mode."""

    def in_mode(self, index: int) -> Design:
        return self.design | {"parallel": self.design["parallel"] | {"replicas": self.replicas[index]}}

    def to_dict(self, modes: Sequence[Mode]) -> Document:
        by_mode = {mode.name: count for mode, count in zip(modes, self.replicas, strict=True)}
        replicas = by_mode if len(set(self.replicas)) > 1 else self.replicas[0]
        parallel = self.design["parallel"] | {"replicas": replicas}
        return {"workloads": dict(self.shares), **self.design, "parallel": parallel}


def difference(a: Serving, b: Serving) -> str | None:
    """The first key that keeps two workloads from sharing replicas. How users' requests mix depends on the speed."""
    free = {"users", "prefixes"} if a.users and b.users else _TRAFFIC
    return next((name for name, value in vars(a).items() if name not in free and value != getattr(b, name)), None)


def slower_start(w: Serving, blend: Serving) -> float:
    """A workload's first token over that of a blend that it is in: as its prompt is longer, and at least 1."""
    return max(1.0, w.prompt / blend.prompt, max(w.prompt - w.prefix, 1) / max(blend.prompt - blend.prefix, 1))


def _blended(members: Sequence[ServingScenario]) -> ServingScenario:
    """Lengths are means over requests. Long replies stay longest in the batch, so if the prompts' mean over output
    tokens is the larger, that is taken. Each budget is the tightest that any member's own implies.
    """
    ws, first = [member.workload for member in members], members[0]
    load, output = sum(w.load for w in ws), sum(w.load * w.reply for w in ws)
    prompt = max(sum(w.load * w.prompt for w in ws) / load, sum(w.load * w.reply * w.prompt for w in ws) / output)
    blend = first.workload.model_copy(
        update={
            "users" if ws[0].users else "requests_per_s": load,
            "prompt": prompt,
            "reply": output / load,
            "prefix": sum(w.load * w.prefix for w in ws) / load,
            "prefixes": max(sum(w.prefixes for w in ws if w.prefix), 1),
        }
    )

    def tightest(name: str, factors: Sequence[float]) -> float | None:
        own = (getattr(member.requirements, name) for member in members)
        return min((budget / factor for budget, factor in zip(own, factors, strict=True) if budget), default=None)

    starts = [slower_start(w, blend) for w in ws]
    needs = {name: tightest(name, [1.0] * len(ws)) for name in ("time_per_token", "ceiling")}
    needs["first_token"] = tightest("first_token", starts)
    needs["latency"] = tightest("latency", [max(s, w.reply / blend.reply) for s, w in zip(starts, ws, strict=True)])
    return replace(first, workload=blend, requirements=first.requirements.model_copy(update=needs))


@dataclass(frozen=True, eq=False)
class MixScenario(Scenario):
    """Its own `workload`, `requirements` and `design` are its first member's."""

    members: dict[str, ServingScenario] = field(repr=False)
    modes: tuple[Mode, ...] = field(repr=False)
    scale: float = field(repr=False)
    pools: tuple[Pool, ...] = field(repr=False)
    """The given design."""

    @property
    def load_key(self) -> str:
        return "scale"

    def _unused(self) -> Iterator[Unused]:
        yield from ()

    def loaded(self, name: str, multiple: float) -> ServingScenario:
        """A member at a multiple of its load."""
        member = self.members[name]
        w, load = member.workload, member.workload.load * multiple * self.scale
        w = w.model_copy(update={"users": math.ceil(load - 1e-9) or 1} if w.users else {"requests_per_s": load})
        if w.reuse is not None and not member.states("workload.prefixes"):
            w = w.model_copy(update={"prefixes": reuse.conversations(w, self.catalog.constants)})
        return replace(member, workload=w)

    @cached_property
    def _traffic(self) -> dict[object, tuple[ServingScenario, dict[str, ServingScenario]]]:
        return {}

    def traffic(
        self, shares: Mapping[str, float], mode: Mode
    ) -> tuple[ServingScenario, dict[str, ServingScenario]] | None:
        """What a pool serves in a mode, as one workload and by member; None if nothing. Equal loads give one object."""
        loads = tuple((name, share * mode.workloads[name]) for name, share in shares.items() if name in mode.workloads)
        if loads and loads not in self._traffic:
            each = {name: self.loaded(name, multiple) for name, multiple in loads}
            self._traffic[loads] = (_blended([*each.values()]) if len(each) > 1 else each[loads[0][0]]), each
        return self._traffic.get(loads)

    def own_key(self, name: str, key: str) -> str:
        """A member's key, as this scenario spells it."""
        table, _, rest = key.partition(".")
        own = f"workloads.{name}.{rest}".rstrip(".")
        return own if table == "workload" or (table == "requirements" and self.states(own)) else key

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        found = (
            text.replace("workload.", f"workloads.{name}.")
            for name, member in self.members.items()
            for text in member.warnings
        )
        return tuple(dict.fromkeys(found))

    @cached_property
    def defaults(self) -> tuple[str, ...]:
        keys = (self.own_key(name, key) for name, member in self.members.items() for key in member.defaults)
        return tuple(dict.fromkeys(key for key in keys if not key.startswith("design.")))

    def design_of(self, pools: Sequence[Pool]) -> Document:
        return {"pools": [pool.to_dict(self.modes) for pool in pools]}

    def to_dict(self) -> Document:
        each = {name: member.to_dict() for name, member in self.members.items()}
        document = {key: value for key, value in next(iter(each.values())).items() if key != "workload"}
        document |= {key: self.stated.get(key) for key in ("requirements", "modes", "scale")}
        document["economics"].pop("list_prices", None)
        if prices := self.stated.get("economics", {}).get("list_prices"):
            document["economics"]["list_prices"] = prices
        document["workloads"] = {
            name: own["workload"] | {key: value for key, value in self.stated["workloads"][name].items() if key in OWN}
            for name, own in each.items()
        }
        document["workloads"] = order.with_order(document["workloads"])
        document["limits"] = self.limits.to_dict()
        if self.pools and not self.keep:
            document["design"] = self.design_of(self.pools)
        plain: Document = files.plain_copy({k: value for k, value in document.items() if value}, self.name)
        return plain


OWN = {**dict.fromkeys(ServingRequirements.model_fields, "requirements"), "list_prices": "economics"}
"""The keys of other tables that a serving workload may state for itself."""


def refuse(scenario: Scenario) -> None:
    """For a question that takes one workload."""
    if isinstance(scenario, MixScenario):
        fix = "this question takes one serving workload; a mix takes evaluate, explain, optimise and report"
        raise InputError(Mistake("workloads", fix, file=scenario.problem("workloads", "").file))
