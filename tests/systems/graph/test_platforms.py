"""Platforms and process nodes, and what an architect would check of the shipped streams' winners."""

import statistics

import pytest

import hwfront
from hwfront import InputError
from hwfront.core.control import Control
from hwfront.core.evaluation import evaluate_design
from hwfront.core.objectives import load as load_objective
from hwfront.inputs.catalog import shipped
from hwfront.studies.optimise import best_design
from hwfront.validation import real_chips

PLAIN = {"workload": {"rate": "2 GB/s", "ops_per_byte": 500, "resident": "1 GB"}}
STREAMS = ("radar", "line-scan", "prefill-card", "decode-server", "smartnic", "phone-camera-soc", "edge-decode")


def winner(scenario, objective):
    return evaluate_design(scenario, best_design(scenario, load_objective(objective), Control()))


def test_every_shipped_stream_has_a_platform():
    loaded = [hwfront.load(example.name) for example in hwfront.examples().examples]
    chips = [each for each in loaded if each.workload.kind == "stream" and each.has_a_chip]
    assert [each.name for each in chips if not each.platform] == []


@pytest.mark.parametrize("objective", ["power", "area", "cost"])
@pytest.mark.parametrize("name", STREAMS)
def test_a_winner_could_be_built(name, objective):
    scenario = hwfront.load(name)
    found = winner(scenario, objective)
    design = found.design
    w, parts, fabric = scenario.workload, found.components, design["interconnect"]
    assert all(part.availability == "shipping" for part in parts.values())
    assert parts["compute"].capacity <= 128 * parts["sram"].capacity
    for slot in {"host_link", "ingress" if w.source == "on-card" else ""} & parts.keys():
        assert parts[slot].demand / design[slot]["count"] < fabric["bits"] / 8 * fabric["ghz"] * 1e9
    if "ingress" in parts:
        assert parts["ingress"].utilisation > 0.2
    if scenario.stated["platform"] == "server" and "host_dram" in parts:
        per_node = design["layout"]["per_node"]
        assert design["host_cpu"]["cores"] >= 8 * per_node and design["host_link"]["lanes"] >= 4
        assert found.assessment.of("host_dram", "holds") >= per_node * w.resident
        assert scenario.part_in("host_dram", design["host_dram"]).family == "DDR"


def test_an_evaluation_notes_a_practical_limit_and_a_search_obeys_it():
    """32 GB/s × 1.1 meets links of 4 B × 2 GHz × 0.8."""
    narrow = hwfront.load("radar", {"design.interconnect.bits": 32})
    found = hwfront.evaluate(narrow)
    assert found.feasible and any("550 %" in note.message for note in found.notes)
    assert winner(narrow, "area").design["interconnect"]["bits"] >= 256
    assert winner(hwfront.load(narrow, keep="interconnect"), "area").design["interconnect"]["bits"] == 32


def test_an_soc_has_one_memory_which_its_input_and_output_pass():
    found = hwfront.evaluate({**PLAIN, "platform": "soc", "design": {}})
    assert not {"host_link", "host_dram"} & found.design.keys() and found.design["cooling"]["part"] == "passive"
    assert found.components["dram"].demand == pytest.approx(3 * 2e9)
    assert found.assessment["facility_usd"] == 0


def test_the_file_and_its_catalogue_win_over_the_platform():
    own = {"platform": {"kiosk": {"like": "embedded", "host_base_w": 9}}, "constants": {"board_usd": 7}}
    scenario = hwfront.load({**PLAIN, "platform": "kiosk", "technology": {"host_core_w": 4}}, catalog=own)
    assert (scenario.technology.host_base_w, scenario.technology.host_core_w) == (9, 4)
    assert (scenario.catalog.constants["board_usd"], scenario.catalog.constants["host_usd"]) == (7, 100)
    assert hwfront.load(scenario, {"platform": None}).catalog.constants["host_usd"] == 2000
    assert not scenario.has_design


def test_a_design_that_names_an_announced_part_still_passes():
    assert hwfront.evaluate(hwfront.load("radar", {"design.host_link.part": "PCIe-7.0"})).feasible


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("radar", "platform", "laptop"), ("radar", "technology.node", 9), ("llama-70b-serving", "platform", "server")],
)
def test_what_cannot_apply_is_refused(name, key, value):
    with pytest.raises(InputError, match=key):
        hwfront.load(name, {key: value})


def test_an_older_node_is_larger_hungrier_and_cheaper_to_tape_out():
    at = [hwfront.evaluate(hwfront.load("line-scan", {"technology.node": node})) for node in (3, "7 nm", "28nm")]
    for figure in ("die_area_mm2", "accelerator_power_w"):
        assert at[0].metrics[figure] < at[1].metrics[figure] < at[2].metrics[figure]
    assert [each.scenario.catalog.constants["mask_set_usd"] for each in at] == [40e6, 10e6, 1e6]


@pytest.mark.parametrize("volume", [100, 10**9])
def test_a_search_over_nodes_is_the_best_of_a_search_at_each(volume):
    nodes, base = ["5 nm", "28 nm"], {**PLAIN, "platform": "embedded", "economics": {"volume": volume}}
    costs = {
        node: winner(hwfront.load({**base, "technology": {"node": node}}), "cost").metrics["cost_usd_per_year"]
        for node in nodes
    }
    found = winner(hwfront.load({**base, "search": {"process": {"part": nodes}}}), "cost")
    assert found.design["process"]["part"] == min(costs, key=costs.get)
    assert hwfront.evaluate(found.to_dict()).metrics["cost_usd_per_year"] == pytest.approx(min(costs.values()))


def test_real_chips_left_out_of_the_fit_are_within_a_quarter():
    found = hwfront.accuracy(quick=True).real_chips
    assert found.area_error <= 0.25 and found.power_error <= 0.25 and len(found.chips) == 39
    watts = [chip.published_w for chip in found.chips]
    guessed = [abs(statistics.median(watts[:i] + watts[i + 1 :]) / w - 1) for i, w in enumerate(watts)]
    missed = [abs(chip.model_w / chip.published_w - 1) for chip in found.chips]
    assert found.power.guess_median == pytest.approx(statistics.median(guessed))
    assert found.power.p90 == pytest.approx(statistics.quantiles(missed, n=10, method="inclusive")[-1])


def test_the_catalogue_holds_the_fitted_constants():
    fitted = real_chips.fitted()
    assert {name: shipped().constants[name] for name in fitted} == pytest.approx(fitted, rel=0.02)
