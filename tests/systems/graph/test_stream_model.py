"""The model against the explorer's results, published figures and arithmetic."""

import itertools
import math
from dataclasses import replace

import frozen
import numpy as np
import pytest
from conftest import read_csv
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import hwfront
from hwfront.core import queueing
from hwfront.systems.graph.model.timing import Timing

WITHOUT_A_PLATFORM = {"platform": None, "workload.source_ports": None, "workload.source_speed": None}


def evaluate(name, **overrides):
    return hwfront.evaluate(hwfront.load(name, {key.replace("__", "."): value for key, value in overrides.items()}))


def test_the_explorers_results_are_reproduced(reference):
    rows = read_csv(reference / "explorer" / "expected.csv")
    assert len(rows) == 20
    for row in rows:
        result = hwfront.evaluate(reference / "explorer" / "scenarios" / f"{row['scenario']}.toml")
        m, tolerance = result.metrics, 0.001 if result.design["package"]["dies"] == 1 else 0.03
        assert result.bottleneck == row["bottleneck"]
        # The explorer fills every packet, and trading-feed's blocks of 1,024 bytes do not.
        short = (1090 / 1024) / (1538 / 1472) if row["scenario"] == "trading-feed" else 1
        assert m["utilisation"] == pytest.approx(float(row["utilisation"]) * short, rel=0.001)
        assert m["power_w"] == pytest.approx(float(row["power_w"]), rel=tolerance)
        assert m["die_area_mm2"] == pytest.approx(float(row["die_area_mm2"]), rel=tolerance)
        if row["simulated_mean_s"]:
            assert m["mean_latency_s"] == pytest.approx(float(row["simulated_mean_s"]), rel=0.15)
            assert m["latency_s"] == pytest.approx(float(row["simulated_percentile_s"]), rel=0.10)


def test_the_trimmed_scenarios_say_what_the_complete_ones_do(reference):
    paths = sorted((reference / "explorer" / "scenarios").glob("*.toml"))
    assert len(paths) == 28
    for path in paths:
        complete, trimmed = hwfront.load(path), hwfront.load(path.stem, WITHOUT_A_PLATFORM)
        assert not complete.warnings
        for section in ("workload", "requirements", "technology", "design"):
            assert complete.to_dict()[section] == trimmed.to_dict()[section]


def test_the_catalogue_holds_the_explorers_figures(reference):
    corrected = {"channels": ("DDR4", "LPDDR6", "GDDR7", "HBM2"), "capacity_gb": "HBM4", "availability": "HBM4"}
    listed = {e.name: e.figures for entries in hwfront.catalog().kinds.values() for e in entries}
    for table in ("dram", "host_links", "interconnects", "fabrics", "ports", "cooling"):
        for row in read_csv(reference / "explorer" / f"{table}.csv"):
            figures = listed[part := row.pop("part")]
            for name, text in row.items():
                if text and (table, name) != ("interconnects", "kind") and not part.startswith(corrected.get(name, ())):
                    assert figures[name] == (text if isinstance(figures[name], str) else float(text))


def test_a_figure_is_published_only_if_its_makers_own_page_was_read():
    marks = {entry.name: entry.provenance["tdp_w"] for entry in hwfront.catalog().kinds["accelerator"]}
    assert (marks["metis-m2"].basis, marks["metis-m2"].source) == ("published", "docs.axelera.ai")
    assert marks["rtx-5090"].basis == "estimated" and marks["rtx-5090"].source.startswith("Second-hand: https://fps")


def test_every_figure_has_its_provenance():
    kinds = hwfront.catalog().kinds
    assert len(kinds["dram"]) == 58 and len({e.figures["type"] for e in kinds["dram"]}) == 18
    marks = [mark for entries in kinds.values() for entry in entries for mark in entry.provenance.values()]
    assert {mark.basis for mark in marks} == {"published", "estimated", "assumed", "calibrated"}
    assert not any(mark.source.endswith(".toml") or not mark.source for mark in marks)


def test_published_validation_figures_are_met():
    result = hwfront.accuracy(quick=True)
    assert result.passed and sum(row.role == "validation" for row in result.rows) >= 13
    assert [row.within for row in result.rows if row.figure.startswith("MLPerf")] == [True, True]
    assert not hwfront.accuracy(quick=True, catalog={"dram": {"HBM3-5200": {"bits": 512}}}).passed


@pytest.mark.parametrize(
    ("slot", "part", "count"), [("dram", "LPDDR4-3200", 213), ("dram", "HBM3E-9600", 2), ("host_link", "PCIe-5.0", 24)]
)
def test_what_a_terabyte_a_second_needs(slot, part, count):
    def load(n):
        return hwfront.evaluate(frozen.TERABYTE_STREAM, {slot: {"part": part, "count": n}}).components[slot].utilisation

    assert load(count) <= 0.8 < load(count - 1)
    minima = hwfront.size(frozen.TERABYTE_STREAM, impractical=True).slots[slot]
    assert next(m.design["count"] for m in minima if m.design["part"] == part) == count


def test_cost_by_hand():
    m = hwfront.evaluate(frozen.RADAR).metrics
    die = m["die_area_mm2"]
    silicon = 17000 / ((math.pi * 150**2 / die - math.pi * 300 / math.sqrt(2 * die)) * math.exp(-0.0005 * die))
    dram = 4 * 2 * 10 * math.sqrt(20000 / 14000)
    build = (silicon + dram) / 0.98 + 50 + 0.1 * die + 100 + 0.35 * m["accelerator_power_w"]
    host = 2000 + 16 * 80 + 4 * 64 * 12 * math.sqrt(5600 / 4800)
    hardware = build / 0.25 + host + 16 * math.sqrt(32 / 8) + 400 * 7
    facility = m["full_load_w"] * 11
    assert m["capital_usd"] == pytest.approx(hardware + facility)
    assert m["cost_usd_per_year"] == pytest.approx(hardware / 4 + facility / 15 + m["power_w"] * 1.4 * 8.766 * 0.08)
    assert m["unit_cost_usd"] == pytest.approx(m["cost_usd_per_year"] / (32e9 * 8766 * 3600 / 1e15))


def test_full_load_by_hand():
    e = evaluate(frozen.RADAR, requirements__peak_to_average=1)
    usable = 4 * 20e9 * 4 * 0.82 * 0.94
    more = 50 * 0.6 - e.components["compute"].power_w + usable * 8e-12 * 7.58 + 4 * 0.4 - e.components["dram"].power_w
    assert e.metrics["full_load_w"] == pytest.approx(e.metrics["power_w"] + more * 1.08 / 0.95)


def test_racks_take_whole_nodes_and_whole_domains():
    m = hwfront.evaluate(frozen.TRAINING_CLUSTER).metrics
    node = m["full_load_w"] / 128
    assert m["racks"] == math.ceil(128 / (40e3 // node)) and m["rack_power_w"] == pytest.approx(40e3 // node * node)
    assert evaluate(frozen.TRAINING_CLUSTER, limits__rack_power=1.5 * node).metrics["racks"] == 128
    assert [v.limit for v in evaluate(frozen.RACK_INFERENCE, design__cooling__part="air").violations] == [
        "design.cooling.part"
    ]


def test_a_host_pools_its_accelerators_bursts():
    steady = evaluate(frozen.DECODE_SERVER).components
    bursty = evaluate(frozen.DECODE_SERVER, requirements__peak_to_average=2).components
    assert bursty["dram"].utilisation == pytest.approx(2 * steady["dram"].utilisation)
    factor = 1 + math.sqrt(0.3 + 0.7 / 8)
    assert bursty["host_cpu"].utilisation == pytest.approx(factor * steady["host_cpu"].utilisation)


def test_a_load_equal_to_the_ceiling_passes():
    at = {"design__compute__tops": 50 * 500 / 600 / 0.8}  # 50 GB/s × 500 operations, at 60 % of peak
    assert evaluate(frozen.TELESCOPE_CORRELATOR, **at).feasible
    assert not evaluate(frozen.TELESCOPE_CORRELATOR, **at, workload__rate=50.001e9).feasible


@pytest.mark.parametrize(
    ("name", "overrides", "limit"),
    [
        (frozen.RADAR, {"workload__resident": "9 GB"}, "workload.resident"),
        (frozen.RADAR, {"workload__resident": "7.6 GB", "design__dram__ecc": True}, "workload.resident"),
        (frozen.RADAR, {"workload__host_resident": "1 TB"}, "workload.host_resident"),
        (frozen.RADAR, {"requirements__latency": "10 us"}, "requirements.latency"),
        (frozen.RADAR, {"limits__power": {"min": 100}}, "limits.power"),
        (
            frozen.RADAR,
            {"design__host_link__part": "PCIe-7.0", "limits__availability": "shipping"},
            "limits.availability",
        ),
        (frozen.DECODE_SERVER, {"design__layout__per_node": 12}, "workload.peer_group"),
        (frozen.DECODE_SERVER, {"design__layout__domain": 4}, "design.layout.domain"),
        (frozen.DECODE_SERVER, {"design__layout__domain": 512}, "design.layout.domain"),
        (frozen.DECODE_SERVER, {"design__package__dies": 1}, "design.package.dies"),
        (frozen.DECODE_SERVER, {"limits__reticle": True}, "limits.reticle"),
    ],
)
def test_each_check_rejects_what_it_should(name, overrides, limit):
    assert hwfront.evaluate(name).feasible
    assert [violation.limit for violation in evaluate(name, **overrides).violations] == [limit]


def test_waits_equal_m_m_1():
    load = np.array([0.3, 0.7, 0.95])
    wait, excess = queueing.wait(load, 1, np.ones(3), 99)
    assert wait == pytest.approx(load / (1 - load))
    assert wait + excess == pytest.approx(np.log(100 * load) / (1 - load))


@pytest.mark.parametrize("load", [0.3, 0.6, 0.8])
def test_waits_equal_m_d_1(load):
    """Erlang's distribution of the wait, in service times."""

    def done_by(t):
        terms = ((load * (k - t)) ** k / math.factorial(k) * math.exp(load * (t - k)) for k in range(int(t) + 1))
        return (1 - load) * math.fsum(terms)

    (wait,), (excess,) = queueing.wait(np.array([load]), 1, np.array([1e-3]), 99)
    assert wait == pytest.approx(load / (1 - load) / 2, rel=1e-4)
    assert wait + excess == pytest.approx(optimize.brentq(lambda t: done_by(t) - 0.99, 0, 12), rel=0.01)


@given(st.floats(0.05, 0.98), st.floats(0.3, 3), st.floats(0.05, 1))
def test_the_tail_solves_its_equation(load, c, s):
    def excess(u):
        return -math.log1p(-u * s * s) / s**2 - math.log1p(u * c * c / load) / c**2

    root = optimize.brentq(excess, 1e-9, (1 - 1e-15) / s**2)
    assert queueing.tail_decay(np.array([load]), c, np.array([s]))[0] == pytest.approx(root, rel=1e-6)


def test_the_excess_is_that_of_a_lognormal():
    sigma = math.sqrt(math.log(1 + 0.6**2))
    time = stats.lognorm(sigma)
    assert queueing.lognormal_excess(np.array([0.6]), stats.norm.ppf(0.999))[0] == pytest.approx(
        time.ppf(0.999) / time.mean() - 1
    )


@given(st.sampled_from([0, 0.05, 0.3, 0.9, 1, 2, 5, 30]), st.floats(1e-4, 1.5), st.floats(50, 99.999))
def test_waits_never_fall_as_load_rises(c, s, percentile):
    """The bounds on ranges of layouts rely on this."""
    load = np.concatenate([np.geomspace(1e-9, 0.01, 50), np.linspace(0.011, 0.999, 200)])
    cv = np.full_like(load, s)
    for values in queueing.wait(load, c, cv, percentile):
        assert (np.diff(values) >= -1e-9 * values[1:]).all()


@pytest.mark.parametrize(
    "name", [frozen.RADAR, frozen.SSD_SCAN, frozen.TLS_OFFLOAD, frozen.TRAINING_CLUSTER, "detector-trigger-on-card"]
)
@pytest.mark.parametrize("arrival_cv", [0, 0.3, 1, 3])
def test_a_range_of_layouts_bounds_the_latency_terms_of_each(name, arrival_cv):
    scenario = hwfront.load(name, {"requirements.arrival_cv": arrival_cv, "requirements.jitter": "high"})
    a = scenario.system.assess(scenario.design)
    counts = [a.layout.nodes * factor for factor in (1, 2, 3, 5, 20, 1000)]
    for fewest, most in itertools.combinations(counts, 2):
        bound = Timing(a.loading, replace(a.layout, nodes=fewest), most).columns(a.system.cases[0])
        for nodes in (n for n in counts if fewest <= n <= most):
            exact = Timing(a.loading, replace(a.layout, nodes=nodes), nodes).columns(a.system.cases[0])
            assert all((bound[column] <= exact[column] * (1 + 1e-9)).all() for column in exact)
