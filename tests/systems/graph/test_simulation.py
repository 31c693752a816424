"""`simulate` against queueing theory and SimPy."""

import csv
import io
import json
import math

import frozen
import numpy as np
import pytest
import simpy_models
from scipy import optimize, stats

import hwfront
from hwfront.core import estimates
from hwfront.systems import single_queue as line
from hwfront.systems.graph.simulation import one_stream as blocks


def one_server(load, jitter, **requirements):
    """A block takes 1 s of compute, and under a microsecond of everything else."""
    scenario = {
        "workload": {"rate": 1000 * load, "block": 1000, "ops_per_byte": 1e9, "host_time_per_block": 0},
        "technology": {"compute_share": 1},
        "requirements": {"ceiling": 1, **requirements},
        "design": {"compute": {"tops": 1}, "layout": {"per_node": 1, "nodes": 1}},
    }
    return hwfront.load(scenario, catalog={"constants": {"jitter_compute": {"typical": jitter}}})


def within(value, interval):
    return interval[0] <= value <= interval[1]


def test_m_m_1_and_the_share_of_intervals_that_hold_it():
    """At a load of 0.7 the time in the system is exponential, with a mean of 1/0.3 service times."""
    means, tails, held = [], [], []
    for seed in range(200):
        draws = blocks.Draws(33_000, 1, 0, seed)
        latency = line.run(draws.arrivals(1 / 0.7), [(draws.generator.exponential(1, 33_000), 0.0)]).latency[3000:]
        mean, tail = estimates.mean(latency), estimates.percentile(latency, np.sort(latency), 99)
        means.append(mean.value)
        tails.append(tail.value)
        held.append([mean.low <= 1 / 0.3 <= mean.high, tail.low <= math.log(100) / 0.3 <= tail.high])
    assert (np.mean(means), np.mean(tails)) == pytest.approx((1 / 0.3, math.log(100) / 0.3), rel=0.015)
    assert all(0.9 <= share <= 0.99 for share in np.mean(held, axis=0))


def test_m_d_1():
    def done_by(t):  # Erlang's distribution of the wait
        return 0.3 * math.fsum(
            (0.7 * (k - t)) ** k / math.factorial(k) * math.exp(0.7 * (t - k)) for k in range(int(t) + 1)
        )

    result = hwfront.simulate(one_server(0.7, 1e-6), blocks=400_000)
    assert result.mean_latency_s == pytest.approx(1 + 0.7 / 0.3 / 2, rel=0.02)
    assert within(1 + 0.7 / 0.3 / 2, result.mean_latency_interval_s)
    for found in result.percentiles:
        exact = 1 + optimize.brentq(lambda t, share=found.percentile / 100: done_by(t) - share, 0, 12)
        assert found.latency_s == pytest.approx(exact, rel=0.06) and within(exact, found.interval_s)
    compute = next(stage for stage in result.stages if stage.slot == "compute")
    assert (compute.utilisation, compute.service_s) == pytest.approx((0.7, 1))
    assert compute.wait_s == pytest.approx(0.7 / 0.3 / 2, rel=0.04)
    assert result.throughput == pytest.approx(700, rel=0.01)


def test_m_g_1():
    """Pollaczek and Khinchine."""
    result = hwfront.simulate(one_server(0.5, 0.8))
    assert result.mean_latency_s == pytest.approx(1 + (1 + 0.8**2) / 2, rel=0.02)


def test_the_draws_have_the_stated_distributions():
    draws = blocks.Draws(50_000, 2, 0.3, seed=1)
    assert stats.kstest(np.diff(draws.arrivals(3)), stats.gamma(1 / 4, scale=12).cdf).statistic < 0.01
    first, second = draws.times(5, 0.6), draws.times(2, 0.1)
    assert (first.mean(), first.std() / 5) == pytest.approx((5, 0.6), rel=0.02)
    assert stats.normaltest(np.log(first)).pvalue > 0.001
    assert np.corrcoef(np.log(first), np.log(second))[0, 1] == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize(("name", "per_node"), [(frozen.RADAR, 1), (frozen.SSD_SCAN, 2), (frozen.TLS_OFFLOAD, 1)])
def test_block_for_block_with_simpy(name, per_node, monkeypatch):
    overrides = {"requirements.arrival_cv": 1.5, "requirements.jitter": "high", "design.layout.per_node": per_node}
    scenario, drawn = hwfront.load(name, overrides), []
    for draw in (blocks.Draws.arrivals, blocks.Draws.times):

        def recorded(*arguments, draw=draw):
            drawn.append(np.copy(values := draw(*arguments)))
            return values

        monkeypatch.setattr(blocks.Draws, draw.__name__, recorded)
    a = scenario.system.assess(scenario.design)
    gap, stations = scenario.workload.block * per_node / scenario.workload.rate, blocks.stations(a)
    run = blocks.run(stations, blocks.mean_gap(a), 1.5, 0.3, 1500, seed=3)

    arrivals, stages, requests = drawn.pop(0), [], 0
    for s in stations:
        service, delay = drawn.pop(0), drawn.pop(0)
        if s.slot == "interconnect":
            stages.append((0, simpy_models.line(drawn.pop(0), [(delay, 0)])))
        elif s.slot == "ingress" and per_node > 1:
            stages.append((0, simpy_models.line(drawn.pop(0), [(service, delay)])))
        elif s.name == "link out":  # the read requests take their turn on it too
            stages.append((service * s.load * gap / s.service, delay))
            requests = stages[-1][0] - service
        else:
            stages.append((service, delay))
    assert not drawn
    assert run.latency == pytest.approx((simpy_models.line(arrivals, stages) - requests)[150:], rel=1e-7)
    assert hwfront.simulate(scenario, 1500, 3).mean_latency_s == run.latency.mean()


def test_a_seed_repeats_exactly():
    first, again, other = (hwfront.simulate(frozen.SSD_SCAN, blocks=5000, seed=seed).to_dict() for seed in (7, 7, 8))
    assert first == again and first["latency_s"] != other["latency_s"]


def test_the_stages_add_up_to_the_mean_and_the_quantiles_rise():
    result = hwfront.simulate(frozen.TLS_OFFLOAD, blocks=50_000)
    assert sum(s.fixed_s + s.service_s + s.wait_s for s in result.stages) == pytest.approx(
        result.mean_latency_s, rel=0.005
    )
    curve = {round(q.percentile, 9): q.latency_s for q in result.distribution}
    assert list(curve) == sorted(curve) and list(curve.values()) == sorted(curve.values()) and max(curve) < 99.99
    assert [curve[p.percentile] for p in result.percentiles] == pytest.approx([p.latency_s for p in result.percentiles])
    metrics = hwfront.evaluate(frozen.TLS_OFFLOAD).metrics
    assert vars(result.formula) == {key: metrics[key] for key in ("mean_latency_s", "latency_s")}


def test_an_overloaded_design_has_no_latency(cli):
    run = cli("simulate", frozen.TERABYTE_STREAM, "--json")
    found = json.loads(run.stdout, parse_constant=pytest.fail)
    assert run.exit_code == 3 and found["overloaded"] and found["bottleneck"] == "host_link"
    assert found["latency_s"] is found["mean_latency_s"] is None and found["latency_interval_s"] == [None, None]
    assert found["throughput"] == pytest.approx(hwfront.evaluate(frozen.TERABYTE_STREAM).metrics["max_rate"])
    assert cli("simulate", frozen.TERABYTE_STREAM).stdout.startswith("OVERLOADED")


def test_a_part_without_a_queue_can_be_overloaded_too():
    result = hwfront.simulate(hwfront.load(frozen.RADAR, {"workload.host_time_per_block": "1 ms"}))
    assert result.overloaded and result.bottleneck == "host_cpu"


def test_the_run_judges_the_budget():
    """Simulated, p99.9 is 15.3 µs. The formula's figure for a hard deadline is 16.7 µs."""

    def judged(budget, count=50_000, key="requirements.latency"):
        return hwfront.simulate(hwfront.load(frozen.RADAR, {key: budget}), blocks=count)

    assert judged("16 us").feasible and "`evaluate`" in judged("16 us").notes[0]
    assert not judged("16 us", 500).feasible and "too short to see p99.9" in judged("16 us", 500).notes[0]
    assert judged("16 us", 500).latency_interval_s[1] is None
    missed = judged("12 us", key="limits.latency")
    assert [v.limit for v in missed.violations] == ["limits.latency"] and 0.2 < missed.share_over_budget < 0.5
    assert "cannot tell" in judged(missed.latency_s).notes[0]


def test_a_run_too_short_for_a_nearly_full_queue_says_so():
    assert "too short" in hwfront.simulate(one_server(0.99, 0.1), blocks=20_000).notes[0]
    assert not hwfront.simulate(one_server(0.5, 0.1), blocks=20_000).notes


def test_the_command(cli):
    text, as_csv = (cli("simulate", frozen.SSD_SCAN, "--blocks", "2e4", *more) for more in ((), ("--csv",)))
    assert text.exit_code == 0 and text.stdout.startswith("PASS") and max(map(len, text.stdout.splitlines())) <= 80
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(as_csv.stdout))}
    assert float(rows["p99"]["latency_s"]) == hwfront.simulate(frozen.SSD_SCAN, 20_000).latency_s and "DRAM" in rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["llama-70b-serving"], "items of a stream"),
        ([frozen.RADAR, "--blocks", "1e9"], "from 100 to 10,000,000"),
        ([frozen.RADAR, "--seed", "-1"], "seed = "),
        ([frozen.RADAR, "--unset", "design"], "design: is missing"),
    ],
)
def test_bad_input(cli, arguments, message):
    run = cli("simulate", *arguments)
    assert run.exit_code == 2 and message in run.stderr
