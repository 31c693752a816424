"""These notes say what an architect would check about a whole design. Each kind of component adds its own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hwfront.core.arrays import exceeds
from hwfront.core.design import LAYOUT, PACKAGE
from hwfront.core.findings import Note, note
from hwfront.inputs.units import counted, show
from hwfront.systems.components.practical_limits import Practice
from hwfront.systems.graph.model import practice as platform_limits

if TYPE_CHECKING:
    from hwfront.systems.graph.assessment import GraphAssessment


def silicon(a: GraphAssessment) -> Iterator[Note]:
    if PACKAGE not in a.design:
        return
    if a["pad_limit"] > a["logic"]:
        message = f"The die is pad-limited: its interfaces need the edge of {show(a['pad_limit'], 'mm2')}"
        yield note("pad limit", True, f"{message}, while its logic needs {show(a['logic'], 'mm2')}")
    reticle, dies = a.system.bound_on("one_die") or math.inf, a.design[PACKAGE]["dies"]
    over = exceeds(a["die_area"], reticle)
    message = (
        f"{show(a['die_area'], 'mm2')} of silicon {'exceeds' if over else 'fits'} the {show(reticle, 'mm2')} reticle"
    )
    yield note("reticle", over, message + (f", and is built as {dies} dies" if dies > 1 else ""))


def rack_power(a: GraphAssessment) -> Iterator[Note]:
    limit, needed = 1 / a["per_rack_w"], a["whole_rack_power"]
    message = f"The fullest rack needs {show(needed, 'watts')} of the {show(limit, 'watts')} allowed"
    yield note("rack power", exceeds(needed, limit), message)


def data_movement(a: GraphAssessment) -> Iterator[Note]:
    kinds = a.scenario.form.slots
    moving = (slot for slot in a.design if kinds[slot].role not in ("engine", "host processor", "layout", "plan"))
    share = sum(a.of(slot, "working_w") for slot in moving) / (a["parts_w"] or 1)
    message = f"Moving data takes {show(share, 'share')} of the parts' power"
    yield note("data movement", share > 0.85, message, ": moving fewer bytes would save the most")


def practical(a: GraphAssessment) -> Iterator[Note]:
    scenario, per_node = a.scenario, a.design[LAYOUT]["per_node"]
    constants, stream = scenario.catalog.constants, scenario.workload
    practice = Practice(constants, practical=True)
    for slot, entry in a.design.items():
        kind, part = scenario.form.slots[slot], scenario.part_in(slot, entry)
        for name, value in entry.items():
            if (
                (most := kind.practical_limit(name, part, practice, stream)) is not None
                and value > most
                and not (slot in scenario.components and scenario.is_stated(slot, name))
            ):
                yield note("practical limits", True, f"{slot}.{name} is {value:g}; the practical limit is {most:g}")
        if (rule := kind.host_rule) and exceeds(rule.share(entry, constants) * per_node, 1):
            words = f"{rule.constant.replace('_', ' ')}: {constants[rule.constant]:g}"
            message = f"{slot} is past what is practical for {counted(per_node, 'accelerator')} a node ({words})"
            yield note("practical limits", True, message)
        if part and part.availability != "shipping":
            yield note("availability", True, f"{entry['part']} ({slot}) is {part.availability}, and not yet shipping")


def of_the_platform(a: GraphAssessment) -> Iterator[Note]:
    for limit, (slot, name) in platform_limits.every_limit(a.scenario):
        if slot in a.design and limit.is_broken(*a.measure(limit)):
            message = limit.violation(a, *a.measure(limit)).message
            yield note("practical limits", True, f"{message[0].upper()}{message[1:]}, so raise {slot}.{name}")


def review(a: GraphAssessment) -> list[Note]:
    return [found for check in (silicon, rack_power, data_movement, practical, of_the_platform) for found in check(a)]
