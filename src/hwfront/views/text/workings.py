"""Explanations and minimum sizes, as text."""

from hwfront.explanations.explanation import Explanation, Ledger
from hwfront.explanations.steps import Step, amount
from hwfront.inputs.units import counted, figure, show
from hwfront.model import wording
from hwfront.model.evaluation import problem_of
from hwfront.scenario.base import Scenario
from hwfront.scenario.keys import numeric_key
from hwfront.scenario.template import LAYOUT
from hwfront.studies.sizing import Minimum, Sizing
from hwfront.views.text import searches
from hwfront.views.text.designs import percent
from hwfront.views.text.page import BAD, CAUTION, GOOD, QUIET, Cell, Page


def _sum(page: Page, steps: list[Step]) -> None:
    page.heading(steps[-1].label[0].upper() + steps[-1].label[1:])
    rows: list[list[Cell]] = []
    for step in steps:
        style = "bold" if step.operation == "=" else ""
        sign = "" if step is steps[0] else step.operation.replace("at least", "≥")
        value = "−" * (step.value < 0) + show(abs(step.value), step.dimension, 4)
        rows.append([sign, (step.label, style), (value, style), (step.working, QUIET)])
    page.table("llrw", rows)


def _ledger(page: Page, ledger: Ledger) -> None:
    page.heading(f"Raw to usable: {ledger.slot}" + (f", {ledger.channel}" if ledger.channel else ""))
    rows: list[list[Cell]] = [["", "raw", amount(ledger.raw, ledger.unit), ""]]
    rows += [["×", name, f"{share:.4f}", ""] for name, share in ledger.shares.items()]
    efficiency = f"{show(ledger.efficiency, 'share')} efficient"
    page.table(
        "llrw", [*rows, ["=", ("usable", "bold"), (amount(ledger.usable, ledger.unit), "bold"), (efficiency, QUIET)]]
    )


def explanation_page(page: Page, result: Explanation) -> None:
    page.say(
        ("PASS", GOOD) if result.feasible else ("FAIL", BAD),
        f"  {result.scenario.name}: {wording.request(result.scenario)}",
    )
    for steps in result.sums.values():
        _sum(page, steps)
    if result.fixes:
        page.heading("Fixes, each by itself, by what it gains a year")
    for number, fix in enumerate(result.fixes, 1):
        page.item(f"{number}.", (f"+{show(fix.gain_usd_per_year, 'usd')}", GOOD), f"  {fix.message}.")
        searches._flags(page, fix.flags)
    if result.weakest:
        page.heading("Weakest links, in path order")
        rows = [
            [
                link.slot,
                wording.rate(result.scenario, link.max_rate),
                f"◀ fixing it buys {percent(link.gain_if_fixed)}, then {link.next} binds" if link.next else "",
            ]
            for link in result.weakest
        ]
        page.table("lrw", rows, ["part", "full at", ""])
    for ledger in result.ledgers:
        _ledger(page, ledger)


def _minimum(scenario: Scenario, slot: str, m: Minimum) -> dict[str, str]:
    name = scenario.describe(slot, m.design) + "*" * (m.availability != "shipping")
    power, price = show(m.power_w, "watts") if m.power_w else "", show(m.price_usd, "usd") if m.price_usd else ""
    if m.plan:
        plan = "; ".join(f"{'prefill ' * (s == 'prefill')}{scenario.describe(s, entry)}" for s, entry in m.plan.items())
        cost = show(m.cost_usd_per_year, "usd")
        return {
            "minimum": f"{m.accelerators:,} × {name}",
            "price": price,
            "cost a year": cost,
            "power": power,
            "": plan,
        }
    is_device_dram = m.pins and scenario.form.slots[slot].role == "memory"
    return {
        "minimum": name,
        "load": "" if is_device_dram else f"{100 * m.utilisation:.0f} %",
        "bits": f"{m.bus_bits:,}" if m.bus_bits else "",
        "holds": show(m.capacity_bytes, "bytes") if m.capacity_bytes else "",
        "power": power,
        "mm²": figure(m.area_mm2) if m.area_mm2 else "",
        "edge mm": figure(m.edge_mm) if m.edge_mm else "",
        "pins": f"{m.pins:,}" if is_device_dram else "",
        "price": "" if is_device_dram else price,
        "": m.practicality,
    }


def _dram_sweep(page: Page, result: Sizing) -> None:
    series = result.dram_sweep or {}
    rates = sorted({point.rate for points in series.values() for point in points})
    page.heading(
        "DRAM power of one accelerator, while practical"
        if rates
        else "No DRAM is practical, or needed, at these rates."
    )
    watts = {kind: {point.rate: figure(point.power_w) for point in points} for kind, points in series.items()}
    rows = [
        [
            numeric_key(result.scenario, result.scenario.load_key, "over").show(rate),
            *(by_rate.get(rate, "") for by_rate in watts.values()),
        ]
        for rate in rates
    ]
    if rates:
        page.wide_table("r" * (1 + len(watts)), rows, ["watts at", *watts])


def sizing_page(page: Page, result: Sizing) -> None:
    scenario, is_fleet = result.scenario, "accelerator" in result.slots
    if is_fleet:
        page.say((f"{scenario.name}: the fewest of each accelerator for {wording.request(scenario)}", "bold"))
        page.say("Each meets every requirement. Prices are estimates; `hwfront optimise` finds the cheapest fleet.")
    else:
        ceiling = show(problem_of(scenario).bound_on("load"), "share")
        page.say(
            (f"{scenario.name}: the least of each part for {wording.work(scenario)} at a ceiling of {ceiling}", "bold")
        )
        layout = scenario.describe(LAYOUT, result.layout)
        page.say(f"With {layout}. These meet load and capacity; a latency budget may need more.")
    page.gap()
    if result.accelerators_of_given_parts and result.nodes_of_given_parts:
        counts = counted(result.accelerators_of_given_parts, "accelerator")
        counts += f" and {counted(result.nodes_of_given_parts, 'node')}"
        page.item("·", f"With the given parts it takes at least {counts}.")
    if result.fewest_accelerators:
        page.item(
            "·",
            f"The fewest accelerators that any feasible design has is {result.fewest_accelerators:,}.",
        )
    else:
        page.item(
            ("!", CAUTION),
            "The search for the fewest accelerators was cut short."
            if result.stopped
            else "No design meets all the requirements: `hwfront optimise` says why.",
        )
    for slot, minima in result.slots.items():
        hidden = result.hidden[slot]
        why = "cannot meet the requirements" if is_fleet else "impractical, shown by --all"
        page.heading(slot + f" ({hidden} {why})" * bool(hidden))
        cells = [_minimum(scenario, slot, minimum) for minimum in minima]
        header = [name for name in cells[0] if any(row[name] for row in cells)] if cells else []
        if cells:
            page.table(
                "l" + "r" * (len(header) - 2) + "lw"[is_fleet],
                [[row[name] for name in header] for row in cells],
                header,
            )
    if any(m.availability != "shipping" for minima in result.slots.values() for m in minima):
        page.say(("* not yet shipping", QUIET), indent=2)
    if result.dram_sweep is not None:
        _dram_sweep(page, result)
