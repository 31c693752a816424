"""The one constraint model: its metrics, its list of constraints, its kinds of component, and `formulate`."""

import json
import pickle
from typing import Annotated

import networkx as nx
import pytest
from ortools.sat.python import cp_model
from pytest import approx

import hwfront
from hwfront.core.constraints import Constraint, Wish
from hwfront.core.findings import note
from hwfront.core.formulas import Metric
from hwfront.inputs.fields import RATE
from hwfront.inputs.parts import OwnPart
from hwfront.systems import components
from hwfront.systems.components.kind import Kind, Removable
from hwfront.systems.components.table import Channel, OptionTable, transfer
from hwfront.systems.graph import system as problem


class CompressorOption(OwnPart):
    capacity: Annotated[float, RATE]


class Compressor(Kind):
    """A kind that the product does not have: it works on what goes in, and takes a square millimetre a GB/s."""

    name, role, fields, option = "compressor", "link", Removable, CompressorOption

    def table(self, options, site):
        capacity = options["count"] * options.figure("capacity")
        channel = Channel("input", site.traffic("in"), capacity)
        return OptionTable((channel,), (transfer("compress", site, channel, "link"),), area=capacity / 1e9)

    def default_values(self, field, part, ranging):
        return range(1, 9)

    def notes(self, at):
        yield note("compressor", True, f"{at.name} is at {at.load:.0%}")


def test_a_new_kind_needs_only_its_class_and_its_registration(monkeypatch, tmp_path):
    monkeypatch.setitem(components.KINDS, "compressor", Compressor())
    own = {"kind": "compressor", "between": ["host_link", "interconnect"], "options": {"z": {"capacity": "10 GB/s"}}}
    scenario = hwfront.load("radar", {"components.zip": own}, keep=["layout"])
    assert hwfront.load(scenario.to_dict()).to_dict() == scenario.to_dict()
    assert hwfront.evaluate(scenario).components["zip"].utilisation == approx(32 * 1.1 / 10)
    best = hwfront.optimise(scenario, "area").best  # 35.2 GB/s at peak under a ceiling of 80 % needs 44 GB/s
    assert best.design["zip"] == {"part": "z", "count": 5} and best.components["zip"].area_mm2 == 50
    assert hwfront.evaluate(best.to_dict()).metrics == best.metrics
    assert "zip is at 70%" in [each.message for each in best.notes]
    assert {"compress"} <= {step.label for step in hwfront.explain(best, "latency").sums["latency"]}
    assert hwfront.size(scenario).slots["zip"][0].design["count"] == 5
    assert set(hwfront.formulate(scenario).graph["zip"]) == {"host_link", "interconnect"}
    hwfront.report(best.to_dict(), tmp_path / "page.html", resolution=0.2, time_limit=2)
    assert "5 × z" in (tmp_path / "page.html").read_text("utf-8")


def test_one_more_constraint_reaches_violations_margins_the_search_conflicts_and_formulate(monkeypatch):
    def small_board(scenario):
        if scenario.name == "mine" and (most := scenario.technology.hop_ns * 100) < 1e4:
            wish = Wish("a small board", lifted=1000)
            yield Constraint("technology.hop_ns", "logic", most, "{} is over {}", "mm2", label="logic", wish=wish)

    rules = problem.CONSTRAINTS
    monkeypatch.setattr(problem, "CONSTRAINTS", (*rules, small_board))
    tight = hwfront.load("radar", {"name": "mine", "technology.hop_ns": 0.28, "requirements.latency": None})
    assert [violation.limit for violation in hwfront.evaluate(tight).violations] == ["technology.hop_ns"]
    assert [m.holds for m in hwfront.report(tight, sheet=True).subject.margins if m.label == "logic"] == [False]
    assert hwfront.optimise(tight).best.assessment["logic"] <= 28 < hwfront.optimise("radar").best.assessment["logic"]
    assert "technology.hop_ns" in [constraint.key for constraint in hwfront.formulate(tight).constraints]
    assert hwfront.optimise(hwfront.load(tight, {"technology.hop_ns": 0.01})).conflict == ["technology.hop_ns"]


@pytest.mark.parametrize("name", ["radar", "chiplet-rack", "training-cluster"])
def test_everything_that_a_metric_reads_is_a_metric_a_column_or_given(name):
    a = hwfront.evaluate(name).assessment
    assert a.system.columns_read_by(a.system.metrics.keys() - {"hold_chance"}) <= {*a.columns, *a.timed}
    assert a.system.columns_read_by(["area"]) == {"all_area", "all_edge", "one_edge", "per_die"}


@pytest.mark.parametrize("name", ["radar", "llama-70b-two-pools", "inference-chip"])
def test_a_result_survives_pickling(name):
    result = hwfront.evaluate(name)
    again = pickle.loads(pickle.dumps(result))
    assert again.to_dict() == result.to_dict() and hwfront.explain(again).sums == hwfront.explain(result).sums


def test_formulate_gives_the_graph_the_choices_and_the_constraints(cli, tmp_path):
    document = json.loads(cli("formulate", "radar", "--keep", "sram", "--json").stdout)
    choices = {choice["name"]: choice["options"] for choice in document["choices"]}
    assert choices["sram"] == [hwfront.load("radar").design["sram"]] and len(choices["package"]) == 8
    assert {"key": "requirements.latency", "bound": 50e-6}.items() <= document["constraints"][8].items()
    (reads,) = (flow for flow in document["flows"] if flow["name"] == "DRAM reads")
    assert reads["route"] == ["dram", "interconnect", "sram", "compute"] and reads["bytes_per_item"] == 65536 / 2
    assert (
        cli("formulate", "radar", "-o", "g.graphml").exit_code
        == cli("formulate", "radar", "-o", "g.dot").exit_code
        == 0
    )
    assert nx.utils.graphs_equal(
        nx.Graph(nx.read_graphml("g.graphml").edges), nx.Graph(list(map(tuple, document["links"])))
    )
    assert '"dram" -- "interconnect"' in (tmp_path / "g.dot").read_text("utf-8")


@pytest.mark.parametrize(("name", "objective"), [("radar", "cost"), ("phone-camera", "power"), ("line-scan", "area")])
def test_the_exported_model_solves_to_the_same_optimum(cli, tmp_path, name, objective):
    assert cli("formulate", name, "--objective", objective, "-o", "m.pb.txt").exit_code == 0
    model, solver, best = cp_model.CpModel(), cp_model.CpSolver(), hwfront.optimise(name, objective).best
    assert model.proto.parse_text_format((tmp_path / "m.pb.txt").read_text("utf-8"))
    solver.parameters.num_workers = 1
    assert solver.solve(model) == cp_model.OPTIMAL
    assert solver.objective_value == approx(best.metrics[best.scenario.form.metrics[objective].key], rel=1e-6)


@pytest.mark.parametrize(("name", "why"), [("fine-tune", "no CP-SAT model"), ("trading-feed", "no feasible design")])
def test_where_there_is_no_model_to_export_it_says_why(cli, name, why):
    run = cli("formulate", name, "-o", "m.pb.txt")
    assert run.exit_code == 2 and why in run.output and cli("formulate", name).exit_code == 0


def test_a_proof_counts_the_designs_and_names_the_solver():
    listed = {"search.compute.tops": [10, 20, 50], "search.dram.count": [2, 4], "search.layout.nodes": [1, 2]}
    scenario = hwfront.load("radar", listed, keep=list(hwfront.load("radar").design))
    assert hwfront.optimise(scenario, solver="enumeration").to_dict()["proof"] == {
        "solver": "enumeration",
        "solves": 0,
        "designs": 12,
    }
    assert hwfront.optimise("fine-tune").proof.solver == "branch-and-bound"
    with pytest.raises(hwfront.InputError, match="cp-sat or enumeration"):
        hwfront.optimise(scenario, solver="scip")


def test_size_gives_a_fleet_the_fewest_of_each_accelerator_with_its_cost():
    scenario = hwfront.load("llama-70b-serving", {"search.accelerator.part": ["h100-sxm", "h200-sxm"]})
    minima = hwfront.size(scenario).slots["accelerator"]
    for each in minima:
        alone = hwfront.load(scenario, {"search.accelerator.part": each.design["part"]})
        judged = hwfront.evaluate(alone, {"accelerator": each.design, **each.plan})
        assert judged.feasible and judged.metrics["cost_usd_per_year"] == approx(each.cost_usd_per_year)
        assert (
            hwfront.optimise(hwfront.load(alone, {"limits.accelerators": each.accelerators - 1}), time_limit=1).best
            is None
        )
    assert [each.design["part"] for each in minima] == ["h200-sxm", "h100-sxm"]


def test_tolerances_move_a_fleets_prices():
    """With only the price of the accelerators uncertain, by ±30 %, the cost of a rental spans nearly that."""
    sure = {"energy_tolerance": 0, "capacity_tolerance": {"accelerator": 0}}
    scenario = hwfront.load(
        "fine-tune", {"economics.basis": "rental"}, catalog={"constants": sure}, keep=["accelerator"]
    )
    cost, found = hwfront.evaluate(scenario).metrics["cost_usd_per_year"], hwfront.tolerances(scenario, samples=200)
    assert found.in_samples.cost_usd_per_year == approx((0.73 * cost, 1.27 * cost), rel=0.04)
    quotes = {"economics.prices": {"h100-sxm": 25_000, "h200-sxm": 25_000}, "search.accelerator.part": "h?00-sxm"}
    winners = hwfront.tolerances(hwfront.load("fine-tune", quotes), samples=12).accelerator.winners
    assert {winner.type for winner in winners} == {"h100-sxm", "h200-sxm"}


def test_a_search_refuses_a_metric_that_it_cannot_bound(monkeypatch):
    """A ratio of two columns falls as one of them rises, so pruning by its best columns would give a false optimum."""
    density = Metric("density", "W/mm²", ("power", "area"), lambda power, area: power / area, False, False)
    monkeypatch.setitem(problem.SILICON, "density", density)
    limit = Constraint("technology.hop_ns", "density", 3.0, "{} is over {}", "plain")
    monkeypatch.setattr(problem, "CONSTRAINTS", (*problem.CONSTRAINTS, lambda _: [limit]))
    assert not hwfront.evaluate("starter").feasible
    with pytest.raises(TypeError, match="density is not monotone"):
        hwfront.optimise("starter")
