"""The regions of the page, as HTML. Every figure is worked out and put into words here, never in the browser."""

import traceback
from functools import cache
from typing import Any

import jinja2

from hwfront.explanations.explanation import explain
from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake, printable
from hwfront.inputs.fields import Document
from hwfront.model import wording
from hwfront.model.evaluation import Evaluation, evaluate_given
from hwfront.model.mixes import MixEvaluation
from hwfront.scenario.mixes import MixScenario
from hwfront.studies import mixes
from hwfront.studies import report as reports
from hwfront.studies.mixes import MixOptimum
from hwfront.studies.report import Report, Subject
from hwfront.views.charts import stream
from hwfront.views.html import answer, blocks, detail, diagram, documents, sheet, side_by_side, tables
from hwfront.views.html import mixes as mix_pages
from hwfront.views.html.blocks import Block
from hwfront.views.text import verdict
from hwfront.web import forms
from hwfront.web.drafts import BLANK, Draft, Site
from hwfront.web.forms import Forms
from hwfront.web.messages import Action, ViewRequest


@cache
def templates() -> jinja2.Environment:
    shared = documents.templates()
    assert shared.loader
    return shared.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader("hwfront.web"), shared.loader]))


def region(name: str, **context: Any) -> str:
    """One macro of `regions.html`."""
    return str(getattr(templates().get_template("regions.html").module, name)(**context))


def shell(site: Site) -> str:
    return (
        templates().get_template("live.html").render(site=site, examples=list(files.shipped("scenarios")), blank=BLANK)
    )


def _weakest(subject: Subject) -> Block:
    """A fleet's loads do not grow in proportion to its rate, so it has its limits in place of the strip."""
    if subject.headroom:
        return blocks.figure(stream.headroom(subject), "The rate at which each part reaches its ceiling, and is full")
    return sheet.limits(subject)


def answer_of(report: Report) -> dict[str, str]:
    assert report.subject
    subject, e = report.subject, report.subject.evaluation
    top = {"headlines": answer.headlines(subject), "error": tables.expected_error(e), "diagram": diagram.of(e)}
    notes = [note.message for note in e.notes if note.level == "problem"]
    return {
        "answer": region("answer", verdict=verdict.of(report), **top),
        "weakest": region(
            "weakest", content=[_weakest(subject), detail.workloads(subject), detail.running(subject)], notes=notes
        ),
    }


def _block(slot: str, subject: Subject, made: Forms) -> str:
    """A block's settings and ledger. A bought accelerator's memory and fabric are set by its part and its plan."""
    e, design = subject.evaluation, made.scenario.design
    slots = [slot] if slot in design and not (e.fleet and slot == "accelerator") else ["accelerator", "parallel"]
    sums = [subject.explanation.sums.get("memory" if slot in ("accelerator", "memory") else "")]
    if not e.fleet and slot in e.components:
        sums = [explain(e, slot).sums.get("load")]
    content: list[Block] = [tables.worked(steps) for steps in sums if steps]
    content += [detail.ledger(each) for each in subject.explanation.ledgers if each.slot == slot]
    groups = [group for each in slots if each in design for group in made.slot(each)]
    return region("block_of", slot=slot, groups=groups, content=content)


def _acted(draft: Draft, action: Action) -> Draft:
    draft = draft.with_overrides(action.overrides)
    draft = draft.with_design(action.design) if action.design else draft
    return draft.with_slots(action.slots) if action.slots else draft


def _pinned(site: Site, request: ViewRequest, shown: Evaluation | None) -> str:
    if not (request.pin and shown):
        return ""
    try:
        scenario = site.draft(request.pin.example, request.pin.changes).scenario
        if isinstance(scenario, MixScenario):
            raise InputError("a fleet for several workloads cannot be compared")
        pinned = evaluate_given(scenario)
    except InputError as error:
        return region("comparison", content=[f"A cannot be evaluated: {error}"])
    return region("comparison", content=side_by_side.of(pinned, shown))


def of_mix(found: MixEvaluation | MixOptimum) -> str:
    """A fleet for several workloads has tables, and no diagram."""
    return region("sections", listed=mix_pages._sections(found))


def _drawn_mix(draft: Draft, mix: MixScenario) -> tuple[bool, dict[str, str]]:
    given = mixes.evaluate(mix, False) if mix.has_design else None
    assert given is None or isinstance(given, MixEvaluation)
    return bool(given and given.feasible), {
        "answer": of_mix(given) if given else region("waiting", request=wording.request(mix)),
        **dict.fromkeys(("weakest", "block", "comparison"), ""),
        "fields": region("drawer", groups=Forms(draft).drawer([])),
        "questions": region("questions", objectives={"cost": "least cost"}, keys=[]),
    }


def _drawn_one(site: Site, draft: Draft, request: ViewRequest) -> tuple[bool, dict[str, str]]:
    """Whether its design passes, and its regions."""
    scenario, made = draft.scenario, Forms(draft)
    report = reports.at_a_glance(scenario) if scenario.has_design else None
    subject = report and report.subject
    drawn = [box.place.slot for box in diagram.of(subject.evaluation).boxes] if subject else []
    groups = made.drawer(drawn)
    objectives = {name: verdict.aim(scenario, {"name": name}) for name in (scenario.form.objective, *scenario.front)}
    waiting = {"answer": region("waiting", request=wording.request(scenario)), "weakest": ""}
    return bool(report and report.feasible), {
        **(answer_of(report) if report else waiting),
        "block": _block(request.block, subject, made) if subject and request.block in drawn else "",
        "comparison": _pinned(site, request, subject.evaluation if subject else None),
        "fields": region("drawer", groups=groups),
        "questions": region("questions", objectives=objectives, keys=forms.sweepable(groups, scenario)),
    }


def _drawn(site: Site, draft: Draft, request: ViewRequest) -> Document:
    scenario = draft.scenario
    is_mix = isinstance(scenario, MixScenario)
    passes, made = (
        _drawn_mix(draft, scenario) if isinstance(scenario, MixScenario) else _drawn_one(site, draft, request)
    )
    return {
        "state": draft.state,
        "stamp": draft.stamp,
        "name": printable(scenario.name),
        "toml": draft.toml,
        "has_design": scenario.has_design,
        "can_pin": scenario.has_design and not is_mix,
        "passes": passes,
        "regions": made | {"about": region("about", scenario=scenario)},
    }


def errors(error: InputError) -> list[Document]:
    """A file is named only if the mistake is in one."""
    return [
        {"key": each.key, "message": printable(str(Mistake(each.key, each.message, each.value, _file(each))))}
        for each in error.problems
    ]


def fault(error: Exception) -> list[Document]:
    """Print the traceback of a fault in hwfront to the server's terminal, and return what the page says of it."""
    traceback.print_exception(error)
    what = f"hwfront failed with {type(error).__name__}: {error}"
    return errors(InputError(f"{what}. This is no verdict on the scenario; the server's terminal has the details."))


def _file(mistake: Mistake) -> str:
    return "" if mistake.key else mistake.file


def view(site: Site, request: ViewRequest) -> Document:
    """The draft after the request's edits. If they fail together the last is tried alone, so that one bad field
    does not hold up the others. `taken` counts the edits, from the last, that the answer includes.
    """
    draft = site.draft(request.state.example, request.state.changes)
    draft = draft if request.toml is None else draft.with_toml(request.toml)
    draft = _acted(draft, request.action) if request.action else draft
    try:
        return _drawn(site, draft.with_fields(request.edits), request) | {"taken": len(request.edits)}
    except InputError as error:
        if len(request.edits) < 2:
            raise
        try:
            return _drawn(site, draft.with_fields(request.edits[-1:]), request) | {"taken": 1, "errors": errors(error)}
        except InputError:
            raise error from None
