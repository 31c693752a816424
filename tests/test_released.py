"""The two promises: a program written against a release keeps working, and a file that it saved opens whole."""

import json
import tomllib
from urllib.parse import parse_qsl

import pytest
import surface
from conftest import ROOT

import hwfront
from hwfront.apps.web import regions
from hwfront.apps.web.drafts import Workspace
from hwfront.apps.web.messages import ViewRequest
from hwfront.views.render import render

FILES = sorted(surface.RELEASED.glob("*/*"))
SURFACES = {path.parent.name: json.loads(path.read_text("utf-8")) for path in FILES if path.name == "surface.json"}
CORRECTIONS = tomllib.loads((ROOT / "tests" / "corrections.toml").read_text("utf-8"))
each_release = pytest.mark.parametrize("release", SURFACES)


def name_of(path):
    return path.relative_to(surface.RELEASED).as_posix()


def named(*endings):
    return pytest.mark.parametrize("path", [path for path in FILES if path.name.endswith(endings)], ids=name_of)


def holds(whole, part):
    """Return whether every key of `part` is in `whole` with the same value. A key set to None must be absent."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(holds(whole.get(key), value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def missing(now, then, prefix=""):
    """Yield the dotted keys of one skeleton that another lacks. A correction may have emptied a list of notes."""
    for key, inner in then.items():
        if key not in now:
            yield prefix + key
        elif now[key] or key not in ("notes", "violations"):
            yield from missing(now[key], inner, f"{prefix}{key}.")


def moved(saved, again, key=""):
    """Yield each value of a saved result that a new one lacks or changes, as its key and its new value."""
    if isinstance(saved, dict):
        for name in saved.keys() - {"version", "catalog", "defaults"}:  # these describe the release, not the answer
            yield from moved(saved[name], again.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(saved, list) and len(again) == len(saved):
        for index, pair in enumerate(zip(saved, again, strict=True)):
            yield from moved(*pair, f"{key}.{index}")
    elif again != (pytest.approx(saved, rel=1e-9) if isinstance(saved, float) else saved):
        yield key, "null" if again is None else again


def test_every_exported_name_can_be_imported():
    names = {}
    exec("from hwfront import *", names)
    assert set(hwfront.__all__) <= names.keys() and isinstance(names["Sweep"], type)


@each_release
def test_every_name_keeps_its_arguments_and_attributes(release):
    now = surface.python()
    for name, then in SURFACES[release]["python"].items():
        assert name in now and getattr(hwfront, name)
        if then and "attributes" in then:
            assert set(then["attributes"]) <= set(now[name]["attributes"]), name
        elif then:
            arguments = now[name]["arguments"]
            for place, argument in enumerate(then["arguments"]):
                same = next(each for each in arguments if each["name"] == argument["name"])
                is_positional = argument["kind"] != "KEYWORD_ONLY"
                assert not is_positional or (arguments[place], same["kind"]) == (same, argument["kind"]), name
                # A default of None stands for the usual value, which the results below hold.
                assert same["default"] in (argument["default"], "None") or not argument["default"], (name, argument)
            old = {argument["name"] for argument in then["arguments"]}
            assert all(each["default"] for each in arguments if each["name"] not in old), name


@each_release
def test_every_command_keeps_its_flags_and_every_service_its_keys(release):
    now = surface.commands()
    for name, then in SURFACES[release]["commands"].items():
        assert now[name]["arguments"][: len(then["arguments"])] == then["arguments"]
        for flag, facts in then["flags"].items():
            same = now[name]["flags"][flag]
            assert same["is_switch"] == facts["is_switch"] and same["repeats"] >= facts["repeats"], (name, flag)
            assert same["default"] in (facts["default"], None), (name, flag)
    assert set(SURFACES[release]["services"]) <= set(surface.services())


@pytest.mark.parametrize("run", surface.RUNS, ids=lambda run: run.replace(surface.FEW, "")[:60])
def test_every_output_keeps_its_json_keys_and_csv_columns(run, tmp_path):
    """A binding limit and a DRAM have keys only in an answer that has them, so two requests are tightened."""
    tighter = " --set requirements.time_per_token=35ms" * run.startswith("optimise 1/serving.toml")
    tighter += " --set search.sram.mb=4" * run.startswith("sweep 1e4de16/bought-part.toml")
    now, recorded = surface.output(run + tighter, tmp_path), [each["outputs"].get(run) for each in SURFACES.values()]
    assert any(recorded)
    for then in filter(None, recorded):
        assert list(missing(now["json"], then["json"])) == []
        assert set(then["csv"]) <= set(now["csv"])


@named(*(f"{name}.toml" for name in ("stream", "chip", "serving", "training", "system", "modes", "part", "mix")))
def test_a_scenario_opens_with_every_key_and_value(path):
    """These files were written with their defaults filled in, so writing one again must give the same values."""
    scenario, stated = hwfront.load(path), tomllib.loads(path.read_text("utf-8"))
    assert not scenario.warnings and holds(tomllib.loads(render(hwfront.check(scenario), "toml")), stated)
    found = hwfront.evaluate(scenario)
    assert found.metrics["cost_usd_per_year"] > 0
    assert list(found.to_dict().get("workloads", ())) == list(stated.get("workloads", ()))


@named("evaluation.json", "optimum.json", "front.json")
def test_a_result_runs_again_with_the_same_values_but_for_the_named_corrections(path):
    saved = json.loads(path.read_text("utf-8"))
    stated = saved["scenario"]
    if "best" in saved:  # an optimum stands for what it found
        assert holds(hwfront.evaluate(path).design, saved["best"]["design"])
        stated = {section: table for section, table in stated.items() if section != "design"}
    assert holds(hwfront.load(path).to_dict(), stated)
    if "points" in saved:
        again = hwfront.frontier(path, saved["objectives"], saved["resolution"]).to_dict()
    else:
        again = (hwfront.optimise(saved["scenario"]) if "best" in saved else hwfront.evaluate(path)).to_dict()
    if "binding" in saved:  # a saved scenario states its defaults, so those limits are priced too
        again["binding"] = [each for each in again["binding"] if each["limit"] in str(saved["binding"])]
    assert set(saved.pop("edges", ())) <= set(again.get("edges", ()))
    if "proof" in saved:  # how often the solver ran is no part of the answer
        saved["proof"].pop("solves")
    corrected = {key: value for group in CORRECTIONS.get(name_of(path), ()) for key, value in group["figures"].items()}
    assert dict(moved(saved, again)) == {
        key: value if isinstance(value, str | list) else pytest.approx(value, rel=1e-6)
        for key, value in corrected.items()
    }


@named("catalogue.toml")
def test_a_catalogue_gives_its_parts(path):
    result = hwfront.evaluate("small-model-card", {"accelerator": {"part": "mine"}}, catalog=path)
    assert result.metrics["accelerator_power_w"] == 500


@named("objective.toml")
def test_an_objective_keeps_its_form(path):
    stated = tomllib.loads(path.read_text("utf-8"))
    found = hwfront.optimise("radar", path).objective
    total = sum(stated.get("weights", {}).values())
    assert found.get("priority") == stated.get("priority")
    assert found.get("weights", {}) == pytest.approx({name: w / total for name, w in stated.get("weights", {}).items()})


@pytest.mark.parametrize("address", (surface.RELEASED / "1e4de16" / "addresses.txt").read_text("utf-8").split())
def test_a_page_address_opens_with_all_its_changes(address):
    stated = dict(parse_qsl(address.removeprefix("#")))
    state = {"example": stated["example"], "changes": json.loads(stated["changes"])}
    pin = {"example": stated["a.example"]} if "a.example" in stated else None
    view = regions.view(Workspace(".", "", "radar"), ViewRequest(state=state, pin=pin))
    assert holds(tomllib.loads(view["toml"]), state["changes"]) and bool(view["regions"]["comparison"]) == bool(pin)
