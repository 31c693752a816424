"""Worst cases equal pyRTA's on one core, and no simulated item takes longer than its guarantee."""

import math
import random

import pytest
from conftest import few, seeds
from fluid_model import longest_latencies
from random_schedules import chains
from response_time_analysis import model as rta
from response_time_analysis.analysis import fifo, fp

import hwfront
from hwfront.core.metrics import Figure

CORE = {"tops": 0.001, "pj_per_op": 10, "area": 1}


def system(workloads, scheduler="preemptive", **engines):
    """Return workloads on a `cpu`, and on other engines with the schedulers given. All share a 1 GB/s `ram`."""
    components = {
        name: {"kind": "engine", "links": ["ram"], "scheduler": each, "options": {"core": CORE}}
        for name, each in ({"cpu": scheduler} | engines).items()
    }
    components["ram"] = {"kind": "memory", "options": {"sram": {"capacity": "1 GB/s"}}}
    needs = {"deadline": "guaranteed", "ceiling": 1}
    return {"components": components, "workloads": workloads, "requirements": needs, "design": {}}


def workload(period, *tasks, **keys):
    """Each task is its milliseconds on the `cpu`, or a table."""
    tables = [task if isinstance(task, dict) else on("cpu", task) for task in tasks]
    return {"period": f"{period} ms", "tasks": {f"t{n}": table for n, table in enumerate(tables)}, **keys}


def on(engine, time, **keys):
    return {"on": {engine: f"{time} ms"}, **keys}


def by_priority(*pairs):
    return {f"w{n}": workload(period, time, priority=-n) for n, (period, time) in enumerate(pairs)}


def worst(document):
    """Return the workloads' worst cases in milliseconds."""
    found = hwfront.evaluate(document).workloads.values()
    return pytest.approx([1e3 * (own.worst_case_s or math.inf) for own in found])


def test_a_later_job_of_a_busy_window_can_be_the_worst():
    assert worst(system(by_priority((70, 26), (100, 62)))) == [26, 118]
    assert worst(system(by_priority((25, 10), (34, 10), (34, 10)), "non-preemptive")) == [20, 30, 36]


def test_a_full_core_has_a_bound_and_an_overloaded_one_has_none():
    assert worst(system(by_priority((10, 5), (20, 10)))) == [5, 20]
    assert worst(system(by_priority((10, 5), (20, 11)))) == [5, math.inf]


@pytest.mark.parametrize("scheduler", ["preemptive", "non-preemptive", "fifo"])
@pytest.mark.parametrize("batch", seeds(few(range(10), [0])))
def test_one_core_equals_pyrta(batch, scheduler):
    for seed in range(20 * batch, 20 * batch + 20):
        rng, tasks = random.Random(seed), []
        weights, load = [rng.random() for _ in range(rng.randint(2, 7))], rng.uniform(0.4, 0.98)
        for weight in weights:
            period = rng.randint(50, 2000)
            jitter = rng.choice([0, 0, rng.randint(1, 2 * period)])
            tasks.append((period, max(int(period * load * weight / sum(weights)), 1), jitter, rng.randint(1, 9)))
        kind = rta.FullyPreemptive if scheduler == "preemptive" else rta.FullyNonPreemptive
        expected = []
        for *_, level in tasks:  # pyRTA blocks for a tick less than a whole job, so lower jobs get one more
            theirs = [
                rta.Task(
                    rta.PeriodicWithJitter(t, j),
                    kind(rta.WCET(c + (p < level and scheduler != "fifo"))),
                    None,
                    rta.Priority(p),
                )
                for t, c, j, p in tasks
            ]
            whole, core = rta.taskset(*theirs), rta.IdealProcessor()
            found = fifo.rta(whole, core) if scheduler == "fifo" else fp.rta(whole, theirs[len(expected)], core)
            expected.append(found.response_time_bound)
        ours = {f"w{n}": workload(t, c, release_jitter=f"{j} ms", priority=p) for n, (t, c, j, p) in enumerate(tasks)}
        assert worst(system(ours, scheduler)) == expected, seed


@pytest.mark.parametrize("batch", seeds(few(range(20), [0])))
def test_no_simulated_item_exceeds_its_guarantee_and_the_explanation_adds_up(batch):
    bounded = 0
    for seed in range(10 * batch, 10 * batch + 10):
        document = chains(seed)
        found, longest = hwfront.evaluate(document), longest_latencies(document, 12)
        for run in hwfront.simulate(document, blocks=1000).workloads:
            bound = found.workloads[run.workload].worst_case_s or math.inf
            assert max(run.slowest_s, longest[run.workload]) <= bound * (1 + 1e-7), seed
            *terms, total = found.assessment.derivation(Figure("latency", workload=run.workload))
            assert sum(term.value for term in terms) == pytest.approx(bound) == total.value, seed
            bounded += bound < math.inf
    assert bounded > 15


@pytest.mark.parametrize("scheduler", ["preemptive", "non-preemptive", "fifo"])
def test_a_chain_counts_its_own_work_and_each_rival_once(scheduler):
    three = {name: workload(10, 0.1, 2, 0.8, 0.1) for name in "abc"}
    assert worst(system(three, scheduler)) == [9, 9, 9]
    there_and_back = {"w": workload(10, 1, on("npu", 2), 3)}
    assert worst(system(there_and_back, scheduler, npu="fifo")) == [6]


def test_branches_run_side_by_side_unless_they_share_a_core():
    def diamond(other):
        return {"w": workload(20, 1, 2, on(other, 5, after="t0"), on("cpu", 1, after=["t1", "t2"]))}

    assert worst(system(diamond("npu"), npu="fifo")) == [1 + 5 + 1]
    assert worst(system(diamond("cpu"))) == [1 + 2 + 5 + 1]


def test_a_late_step_bunches_up_the_next_one_s_arrivals():
    # The second step of `a` comes 0 to 8 ms after its item, so two can come 2 ms apart, within b's 3 + 1.
    work = {"a": workload(10, on("npu", 8), 1, priority=2), "b": workload(100, 3, priority=1)}
    assert worst(system(work, npu="fifo")) == [9, 3 + 2 * 1]


def test_a_transfer_loses_to_each_other_workload_no_more_than_its_own_time():
    small, large = on("cpu", 1, reads="0.1 MB", memory="ram"), on("npu", 1, reads="8 MB", memory="ram")
    work = {"loop": workload(5, small), "video": workload(33, large)}
    # Two of the loop's reads fall within the video's 8.2 ms.
    assert worst(system(work, npu="fifo")) == [2 * 0.1 + 1, 8 + 2 * 0.1 + 1]


def test_random_work_leaves_a_bound_only_where_it_cannot_go_first():
    chore = {"rate": "10 Hz", "deadline": "soft", "tasks": {"t": on("cpu", 4)}}
    work = {"loop": workload(10, 1, latency="6 ms"), "chore": chore}
    assert worst(system(work)) == [1, math.inf]
    assert worst(system(work, "non-preemptive")) == [4 + 1, math.inf]
    assert worst(system(work, "fifo")) == [math.inf, math.inf]
    assert "chore.t arrives at random" in str(hwfront.explain(system(work, "fifo"), "loop"))


def test_the_shortest_budget_goes_first_unless_a_priority_is_stated():
    work = {"slow": workload(100, 45, latency="100 ms"), "fast": workload(5, 2, latency="5 ms")}
    assert worst(system(work)) == [45 + 15 * 2, 2]
    work["slow"]["tasks"]["t0"]["priority"] = 0
    assert worst(system(work)) == [45, 47]


def test_a_task_s_own_budget_counts_from_the_item_s_arrival():
    document = system({"w": workload(10, 1, on("cpu", 2, latency="2.5 ms"), 4, latency="10 ms")})
    (violation,) = hwfront.evaluate(document).violations
    assert violation.limit == "workloads.w.tasks.t1.latency"
    assert "is 3 ms" in violation.message
    assert "3 ms" in str(hwfront.explain(document, "w.t1"))


def test_a_hard_percentile_that_hides_a_rare_long_job_is_warned_of():
    document = system({"control": workload(5, 1, latency="5 ms"), "rare": workload(10_000, 50)}, "fifo")
    hard = hwfront.evaluate(hwfront.load(document, {"requirements.deadline": "hard"}))
    assert hard.feasible
    assert "worst case is 51 ms" in hard.to_dict()["warnings"][0]
    assert "waits for rare.t0" in str(hwfront.explain(hard.scenario, "control.worst_case"))
    assert not hwfront.evaluate(document).feasible


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"workloads.w.period": None, "workloads.w.rate": "5 Hz"}, "random arrivals have no worst case"),
        ({"workloads.w.arrival_cv": 1}, "gives the arrivals already"),
        ({"workloads.w.priority": 1.5}, "whole number"),
        ({"components.ram.scheduler": "fifo"}, "applies only to"),
        ({"components.cpu.scheduler": "edf"}, "must be fifo, preemptive or non-preemptive"),
    ],
)
def test_what_cannot_be_guaranteed_is_refused(changes, words):
    with pytest.raises(hwfront.InputError, match=words):
        hwfront.load(system({"w": workload(10, 1)}), changes)


def test_a_guarantee_that_rests_on_the_catalogue_s_typical_delays_says_so():
    stream = hwfront.load("radar", {"requirements.deadline": "guaranteed", "requirements.arrival_cv": 0})
    (note,) = (note for note in hwfront.evaluate(stream).notes if note.topic == "guarantee")
    assert "host_link" in note.message
    assert not [note for note in hwfront.evaluate("drone").notes if note.topic == "guarantee"]


def test_a_later_rate_replaces_a_period_and_stays_clockwork():
    scenario = hwfront.load(system({"w": workload(10, 1)}), {"workloads.w.rate": "50 Hz"})
    assert hwfront.evaluate(scenario.to_dict()).metrics["utilisation"] == pytest.approx(0.05)
    assert hwfront.evaluate(scenario.changed({"workloads.w.period": "4 ms"})).metrics["utilisation"] == pytest.approx(
        0.25
    )
