"""One design, or two side by side, as text."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from hwfront.components.pools import CHIP_SLOTS, describe_plan
from hwfront.explanations.comparison import Change, Comparison, Difference
from hwfront.inputs.errors import listing
from hwfront.inputs.llm_sections import BASES
from hwfront.inputs.units import counted, figure, show
from hwfront.model import wording
from hwfront.model.evaluation import Evaluation, assess_given
from hwfront.model.fleet.figures import ServingFigures
from hwfront.scenario.base import Scenario
from hwfront.scenario.metrics import MetricSpec, by_key
from hwfront.scenario.template import COOLING, LAYOUT, PACKAGE, PLACEMENT
from hwfront.views.text import business, systems
from hwfront.views.text.page import BAD, CAUTION, GOOD, QUIET, Cell, Page, bar

_FIGURES = {key: f"{basis} price" for basis, key in BASES.items()} | {"tdp_w": "known power"}


def metric(evaluation: Evaluation, name: str, digits: int = 3) -> str:
    return evaluation._shown(name, digits)


def most_rate(e: Evaluation) -> str:
    """Show the rate at which a graph's fullest part is full, as a multiple of every rate if there are several."""
    return "unbounded" if e.metrics["max_rate"] is None else wording.rate(e.scenario, e.metrics["max_rate"])


def _by_key(scenario: Scenario, key: str) -> MetricSpec:
    return by_key(scenario.form.metrics, key)


def value_of(scenario: Scenario, key: str, value: float | None, is_unknown: bool = False) -> str:
    if value is None:
        return "unknown" if is_unknown else "unbounded"
    return _by_key(scenario, key).show(value)


def percent(change: float | None) -> str:
    if change is None:
        return ""
    if change > 9:
        return f"× {figure(change + 1)}"
    return f"{change * 100:+.{1 if abs(change) >= 0.001 else 3}f} %".replace("-", "−") if abs(change) > 1e-9 else "same"


def name_of(evaluation: Evaluation, slot: str) -> str:
    """A slot's entry, starred if the part is not shipping yet."""
    component = evaluation.components.get(slot)
    star = "*" if component and component.availability != "shipping" else ""
    return evaluation.scenario.describe(slot, evaluation.design.get(slot)) + star


def lack(reason: str) -> str:
    """Why a search left a part out, with the catalogue's key in words."""
    return re.sub(r"\w+", lambda key: _FIGURES.get(key[0], key[0]), reason)


def star_note(page: Page, evaluations: Sequence[Evaluation]) -> None:
    states = {c.availability for e in evaluations for c in e.components.values()} - {"shipping"}
    if states:
        page.say(
            (
                f"* {listing(sorted(states), 'or')}, not yet shipping; limits.availability=shipping leaves these out",
                QUIET,
            ),
            indent=2,
        )


def one_line(evaluation: Evaluation) -> str:
    named: tuple[str, ...] = ("layout", "accelerator", "compute", "dram", "host_link", "scale_up", "ingress")
    if evaluation.fleet:
        named = ("accelerator", "parallel", "prefill", "compute", "dram")
    elif evaluation.workloads:
        named = tuple(slot for slot in evaluation.components if evaluation.design[slot].get("count", 1))
    figures = ", ".join(metric(evaluation, name) for name in evaluation.scenario.front)
    parts = (
        f"{slot} " * (slot in evaluation.scenario.components) + name_of(evaluation, slot)
        for slot in named
        if slot in evaluation.design
    )
    return f"{'; '.join(parts)}: {figures}"


def accelerators(e: Evaluation) -> str:
    """A fleet is bought in whole nodes or racks, so it may buy many more than it uses."""
    if e.fleet and e.fleet.basis == "purchase" and e.fleet.bought != e.fleet.used:
        return f"{e.fleet.used:,} used, {e.fleet.bought:,} to buy"
    return metric(e, "accelerators")


def hardware(e: Evaluation, among: Sequence[Evaluation]) -> str:
    """What tells a design from the others in a list: a fleet's part and count, or the main slots that differ."""
    if e.fleet:
        parts = listing(dict.fromkeys(pool.part for pool in e.fleet.pools.values()))
        return f"{parts}: {accelerators(e)}"
    slots = dict.fromkeys([*e.scenario.components, "accelerator", "dram", "compute", "host_link", "interconnect"])
    differ = [s for s in slots if s in e.design and any(o.design.get(s) != among[0].design.get(s) for o in among)]
    counts = [counted(e.metrics["accelerators"], "accelerator")] * any(o.metrics["accelerators"] > 1 for o in among)
    named = (f"{slot} " * (slot in e.scenario.components) + name_of(e, slot) for slot in differ[:2])
    return "; ".join([*counts, *named])


def in_a_list(e: Evaluation, name: str, digits: int = 3) -> str:
    """A metric, and beside the accelerators used, those to buy."""
    return accelerators(e) if name == "accelerators" else metric(e, name, digits)


def to_buy(e: Evaluation) -> int | None:
    return e.fleet.bought if e.fleet and e.fleet.basis == "purchase" else None


def _headline(e: Evaluation) -> str:
    cooling = f"{e.design[COOLING]['part']} cooling"
    if fleet := e.fleet:
        bought = f"{fleet.bought:,} to buy" if fleet.basis == "purchase" else f"by the hour ({fleet.basis})"
        return f"{counted(fleet.used, 'accelerator')} used, {bought}, {cooling}"
    if PACKAGE not in e.design:
        return f"{name_of(e, LAYOUT)}, bought, {cooling}"
    node = e._terms.scenario.technology.node
    dies = name_of(e, PACKAGE) + " each" * (e.metrics["accelerators"] > 1) + f" at {node}" * bool(node)
    return f"{name_of(e, LAYOUT)}, {dies}, {cooling}"


def pool_words(e: Evaluation, slot: str) -> str:
    """A pool's part and plan."""
    assert e.fleet
    plan = e.design["parallel"] if slot == "accelerator" else {n: e.design[slot][n] for n in ("tensor", "replicas")}
    return f"{e.fleet.pools[slot].part}: {describe_plan(plan)}"


def loads(page: Page, e: Evaluation) -> None:
    """Each slot that can fill up, with its load, and then the others that the headline leaves out."""
    page.heading(f"Design: {_headline(e)}")
    most, pools, rows = ceiling(e), e.fleet.pools if e.fleet else {}, list[list[Cell]]()
    inside = [slot for slot in e.design if pools and slot in (*CHIP_SLOTS, "scale_out")]
    for slot in dict.fromkeys([*e.components, *inside]):
        words = name_of(e, slot)
        if pool := pools.get(slot):
            words = f"{pool.used:,} × {pool_words(e, slot)}" + f"; {pool.spare:,} spare" * bool(pool.spare)
        elif not pools and not e.scenario.states(f"design.{slot}") and e.design[slot] == e.scenario.design[slot]:
            words += " (default)" * (e.scenario.has_design and e._terms is assess_given(e.scenario))
        load: list[Cell] = ["", ""]
        if (component := e.components.get(slot)) and (component.capacity or component.utilisation):
            load = [bar(component.utilisation, ceiling(e, slot), 15), _load(component.utilisation)]
        name = "decode" if slot == "accelerator" and "prefill" in pools else slot
        rows.append([name, words, *load, ("◀ bottleneck", "bold") if slot == e.bottleneck else ""])
    page.table("lwlrl", rows, ["slot", "part", f"ceiling | {show(most, 'share')}", "load", ""])
    if pools:
        page.say(("An accelerator's load is that of its memory.", QUIET), indent=2)
    star_note(page, [e])
    systems.sections(page, e)


def ceiling(evaluation: Evaluation, slot: str | None = None) -> float:
    return evaluation._terms.problem.ceiling_of(slot)


def one_off_words(e: Evaluation) -> str:
    """Whether the price of custom silicon includes its masks and design. Empty for a bought part."""
    if PACKAGE not in e.design:
        return ""
    volume = e.scenario.economics.volume
    return f"with masks and design over {volume:,} made" if volume else "without masks and design"


def _load(share: float) -> str:
    return "needed" if share == math.inf else f"{100 * share:.1f} %" if share < 10 else f"{figure(100 * share)} %"


def _against_budget(e: Evaluation, name: str, *first: str) -> str:
    budget = next((c for c in e._terms.problem.constraints if c.metric == name and c.spec and not c.is_limit), None)
    remarks = [*first, f"budget {budget.show(float(budget.bound))}" if budget else ""]
    return "; ".join(filter(None, remarks))


def _capacity(s: ServingFigures) -> Iterator[tuple[str, str, str]]:
    if c := s.capacity:
        load, unit = (f"{c.load:,.0f}", "users") if c.key == "workload.users" else (figure(c.load), "requests a second")
        yield "capacity", load, f"{unit} still pass; beyond that, {c.reason} binds"


def _speeds(e: Evaluation) -> list[tuple[str, str, str]]:
    """Rows of a label, a value and a remark."""
    at = wording.percentile(e.scenario) if e.replay or not e.fleet else ""
    judged = f"{at} of the replay" if e.replay else f"{at} in the spell".strip() if e.scenario.has_spell else at
    if s := e.serving:
        price = s.break_even_usd_per_million_tokens
        margin = f"break-even price {show(price, 'usd')}; " if price != s.usd_per_million_tokens else ""
        energy = f"{margin}{show(s.joules_per_token, 'joules')} a token"
        return [
            ("time per token", metric(e, "time_per_token"), _against_budget(e, "time_per_token", judged)),
            ("first token", metric(e, "first_token"), _against_budget(e, "first_token", judged)),
            ("tokens a second", show(s.tokens_per_s, "plain"), f"at most {show(s.max_tokens_per_s, 'plain')}"),
            ("each accelerator", show(s.tokens_per_s_per_accelerator, "plain"), "tokens a second"),
            *_capacity(s),
            ("users that fit", f"{s.users_that_fit:,}", f"a batch of {show(s.batch, 'plain')} on each replica"),
            ("a million tokens", show(s.usd_per_million_tokens, "usd"), energy),
        ]
    if t := e.training:
        duty = e.scenario.economics.duty
        return [
            (
                "time",
                metric(e, "days"),
                _against_budget(e, "days", f"at work {show(duty, 'share')} of it" * (duty < 1)),
            ),
            ("step", metric(e, "latency"), f"{figure(t.tokens_per_s)} tokens a second; MFU {show(t.mfu, 'share')}"),
            ("memory", show(sum(t.memory_bytes.values()), "bytes"), "on the fullest accelerator"),
            ("run cost", metric(e, "run_cost"), ""),
        ]
    mean = value_of(e.scenario, "mean_latency_s", e.metrics["mean_latency_s"])
    if e.workloads and len(e.workloads) > 1:
        return [("maximum rate", most_rate(e), f"of every workload together, where {e.bottleneck} is full")]
    most = show(e.metrics["max_items_per_s"], "items")
    judged = wording.percentile(e.scenario, vars(e.scenario)["listed"][0].requirements) if e.workloads else judged
    return [
        (
            "maximum rate",
            most if vars(e.scenario).get("runs") else metric(e, "max_rate"),
            f"where {e.bottleneck} is full",
        ),
        ("latency", metric(e, "latency"), _against_budget(e, "latency", judged, f"mean {mean}")),
    ]


def figures(page: Page, e: Evaluation) -> None:
    rows, count, racks = _speeds(e), e.metrics["accelerators"], e.metrics["racks"]
    housed = counted(racks, "rack") if racks else "racks unknown" if e._is_unknown("racks") else "no rack holds it"
    rows.append(
        (
            "power",
            metric(e, "power"),
            f"full load {metric(e, 'full_load')}; {metric(e, 'accelerator_power')} a card; {housed}",
        )
    )
    if PACKAGE in e.design:
        is_alike = count > 1 and "prefill" not in e.design
        rows.append(("area", metric(e, "area"), f"{count:,} × {metric(e, 'die_area')}" * is_alike))
        rows += [("junction", metric(e, "junction"), "at full load")] if e.scenario.is_array else []
    capital = f"capital {metric(e, 'capital')}; " if e.metrics["capital_usd"] != 0 else ""
    masks = one_off_words(e)
    rows.append(("cost", metric(e, "cost"), f"{capital}prices are estimates" + f", {masks}" * bool(masks)))
    if "accelerator_price" in e.scenario.form.metrics:
        rows.append(("accelerator price", metric(e, "accelerator_price"), masks))
    if e.fleet and len(e.fleet.pools) > 1:
        for slot, pool in e.fleet.pools.items():
            name = "decode" if slot == "accelerator" else slot
            rows.append(
                (f"cost of {name}", show(pool.cost_usd_per_year, "usd"), f"a year, for {pool.used:,} × {pool.part}")
            )
    page.heading("Figures")
    page.table("lrw", [[name, value, (remark, QUIET)] for name, value, remark in rows])
    business.sections(page, e)


def expected_error(page: Page, e: Evaluation) -> None:
    for sentence in error_sentences(e):
        page.say(sentence)


def error_sentences(e: Evaluation) -> Iterator[str]:
    if e.fleet:
        median, p90 = (show(e.fleet.expected_error[name], "share", 2) for name in ("median", "p90"))
        yield f"Expected error of its speed: {median} typically, over {p90} one time in ten."
        part, ratio = e.design["accelerator"]["part"], e.fleet.speed_over_measured
        if e.serving and ratio is None:
            yield f"No measurement on {part} checks it."
        elif ratio and ratio - 1 > e.fleet.expected_error["median"]:
            yield f"On {part} it runs {show(ratio - 1, 'share', 2)} faster than was measured: leave a margin."


def notes(page: Page, evaluation: Evaluation) -> None:
    listed = [note for note in evaluation.notes if note.topic != "availability" or evaluation.fleet]
    if listed:
        page.heading("Notes")
    for note in listed:
        page.item(("!", CAUTION) if note.level == "problem" else ("·", QUIET), f"{note.message}.")


def defaults(page: Page, evaluation: Evaluation) -> None:
    page.gap()
    page.say((f"{len(evaluation.scenario.defaults)} inputs took their defaults: `hwfront check` shows them.", QUIET))


def evaluation_page(page: Page, evaluation: Evaluation) -> None:
    verdict = ("PASS", GOOD) if evaluation.feasible else ("FAIL", BAD)
    meets = ("meets" if evaluation.feasible else "does not meet") + " its request:" * bool(evaluation.fleet)
    page.say(verdict, f"  {evaluation.scenario.name} {meets} {wording.request(evaluation.scenario)}")
    for violation in evaluation.violations:
        page.item(("✗", BAD), violation.message, (f" ({violation.limit})", QUIET))
    expected_error(page, evaluation)
    for section in (loads, figures, notes, defaults):
        section(page, evaluation)


def in_full(e: Evaluation, slot: str, among: Sequence[Evaluation]) -> list[str]:
    """The fields that a slot's usual words leave out, where they differ among these designs."""
    entry = e.design.get(slot, {})
    names = [name for name in (e.scenario.form.slots[slot].unspoken if entry else ()) if name in entry]
    return [f"{n} {entry[n]}" for n in names if any(o.design.get(slot, {}).get(n, entry[n]) != entry[n] for o in among)]


def changed_parts(page: Page, changes: Sequence[Change], sides: Sequence[Evaluation], header: Sequence[str]) -> None:
    def words(e: Evaluation, slot: str) -> str:
        return ", ".join([e.scenario.describe(slot, e.design.get(slot)), *in_full(e, slot, sides)])

    rows = [[change.slot, *(words(e, change.slot) for e in sides)] for change in changes if change.slot != PLACEMENT]
    page.table("lww", [*rows, *systems.moved(sides)], header)


def changed_figures(
    page: Page, sides: Sequence[Evaluation], differences: Mapping[str, Difference], header: Sequence[str]
) -> None:
    scenario = sides[0].scenario

    def side(key: str, difference: Difference, name: str) -> list[Cell]:
        value = value_of(scenario, key, getattr(difference, name), name in difference._unknown)
        return [value, ("✓", GOOD) if difference.better == name else ""]

    rows = [
        [_by_key(scenario, key).label, *side(key, d, "a"), *side(key, d, "b"), percent(d.change)]
        for key, d in differences.items()
        if key != "max_items_per_s"
    ]
    first, second = map(to_buy, sides)
    if first and second:
        marks: list[Cell] = [("✓", GOOD) if fewer else "" for fewer in (first < second, second < first)]
        rows.append(["to buy", f"{first:,}", marks[0], f"{second:,}", marks[1], percent(second / first - 1)])
    page.table("lrlrlr", rows, [header[0], header[1], "", header[2], "", "change"])


def comparison_page(page: Page, result: Comparison) -> None:
    for name, side in (("A", result.a), ("B", result.b)):
        page.say(
            (f"{name}  ", "bold"),
            ("PASS", GOOD) if side.feasible else ("FAIL", BAD),
            f"  {side.scenario.name}: {wording.request(side.scenario)}",
        )
    for remark in result.remarks:
        page.item(("!", CAUTION), remark)
    page.heading("Parts that differ" if result.changes else "The parts are the same.")
    changed_parts(page, result.changes, [result.a, result.b], ["slot", "A", "B"])
    page.heading("Figures (✓ marks the better)")
    changed_figures(page, [result.a, result.b], result.metrics, ["", "A", "B"])
