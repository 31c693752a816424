"""Right answers where two features meet: bought parts, tasks, modes, platforms and several workloads."""

import re
import xml.etree.ElementTree as ElementTree

import pytest
from conftest import words_of

import hwfront
from hwfront.apps.web import regions
from hwfront.studies.review.report import at_a_glance
from hwfront.views.render import render

ENGINE = {"kind": "engine", "options": {"x": {"tops": 1, "pj_per_op": 1}}}
RAM = {"kind": "memory", "options": {"x": {"capacity": "8 GB/s", "holds": "1 GB"}}}
FANS_AND_CONVERSION = 1.08 / 0.95


# ---- A task that uses a bought part's memory, and not its compute ----

UPLOAD = {
    "workloads": {"w": {"rate": "125 /s", "tasks": {"t": {"from": "host_dram", "to": "dram", "bytes": "1.71 MB"}}}},
    "search": {"accelerator": {"part": ["a10", "t4"]}, "layout": {"nodes": [1, 2]}},
}


@pytest.mark.parametrize("part", ["a10", "t4"])
@pytest.mark.parametrize("rate", [125, 6000])
def test_a_transfer_to_a_bought_part_takes_as_long_as_in_simulation(part, rate):
    """At the higher rate the part's host link is three quarters full, so its queue is most of the latency."""
    scenario = hwfront.load(UPLOAD, {"design.accelerator.part": part, "workloads.w.rate": rate})
    (run,) = hwfront.simulate(scenario, blocks=30_000).workloads
    assert run.formula.latency_s == pytest.approx(run.latency_s, rel=0.25)


@pytest.mark.parametrize(("objective", "key"), [("cost", "cost_usd_per_year"), ("latency", "latency_s")])
@pytest.mark.parametrize("budget", ["215 us", "115 us"])
def test_two_bought_parts_are_no_worse_than_either(objective, key, budget, solver):
    def least(parts):
        scenario = hwfront.load(UPLOAD, {"search.accelerator.part": parts, "workloads.w.latency": budget})
        row = hwfront.batch(scenario, objective=objective, solver=solver).rows[0]
        return row[key] if row["status"] == "optimal" else float("inf")

    assert least(["a10", "t4"]) == min(least("a10"), least("t4")) < float("inf")


# ---- Many workloads and modes ----


@pytest.mark.parametrize(("workloads", "modes"), [(5, 8), (32, 16)])
def test_the_most_workloads_and_modes_get_the_arithmetics_answer(workloads, modes):
    """Each workload takes 1 % of one engine in the first mode, which is the fullest, so one engine will do."""
    task = {"on": "npu", "ops": 1e9, "reads": "1 kB", "memory": "ram"}
    options = {"x": {"tops": 1, "pj_per_op": 1, "power": "1 W"}, "y": {"tops": 2, "pj_per_op": 1, "power": "3 W"}}
    document = {
        "components": {"ram": RAM, "npu": {"kind": "engine", "links": ["ram"], "options": options}},
        "workloads": {f"w{n}": {"rate": 10, "latency": "40 ms", "tasks": {"t": task}} for n in range(workloads)},
        "modes": {
            f"m{m}": {"share": 1 / modes, "workloads": {f"w{n}": 1 - m * (n + 1) / 1000 for n in range(workloads)}}
            for m in range(modes)
        },
        "limits": {"latency": {"min": "1 us"}},  # so that no search can leave the columns of timing out
    }
    (row,) = hwfront.batch(document).rows
    assert row["status"] == "optimal" and row["utilisation"] == pytest.approx(workloads / 100)


def test_chip_describes_an_soc_with_the_traffic_of_all_its_tasks():
    chip, design = hwfront.chip("phone-soc"), hwfront.evaluate("phone-soc")
    assert chip.array is None and sum(chip.floorplan_mm2.values()) == pytest.approx(design.metrics["die_area_mm2"])
    assert chip.controller.shares["turnaround"] < 1  # the first task only writes
    assert "given as TOPS" not in render(chip, "text")


def test_ten_workloads_can_be_read_in_eighty_columns():
    names = [f"pipeline_number_{n}_of_the_vehicle" for n in range(10)]
    workloads = {name: {"rate": "10 Hz", "tasks": {"t": {"on": "cpu", "ops": "2.35 Gop"}}} for name in names}
    text = render(hwfront.evaluate({"components": {"cpu": ENGINE}, "workloads": workloads, "design": {}}), "text")
    table = text[text.index("Load by workload") : text.index("\nWorkloads")]
    assert max(map(len, text.splitlines())) <= 80 and table.count("2.35 %") == 10
    assert all(name in table for name in names) and table.count("  slot ") == table.count("  cpu ")


def test_a_control_character_in_a_name_leaves_graphml_valid():
    task = {"on": "cpu", "ops": 1, "reads": 1, "memory": "ram"}
    components = {"cpu": ENGINE | {"links": ["ram"]}, "ram": RAM}
    document = {
        "name": "a\x01",
        "components": components,
        "workloads": {"b\x02": {"rate": 1, "tasks": {"c\x03": task}}},
    }
    texts = [each.text for each in ElementTree.fromstring(render(hwfront.formulate(document), "graphml")).iter()]
    assert "c\\x03 reads" in texts


# ---- Whose figure it is ----


def fast_and_slow(order, **budgets):
    """Each has an engine to itself, on which `fast` takes 1 ms and `slow` takes 100 ms."""
    work = {"fast": (10, "a", 1e9), "slow": (1, "b", 1e11)}
    workloads = {
        name: {"rate": work[name][0], "tasks": {"t": {"on": work[name][1], "ops": work[name][2]}}}
        | ({"latency": budgets[name]} if name in budgets else {})
        for name in order
    }
    components = {"a": ENGINE, "b": ENGINE}
    return {"components": components, "workloads": workloads, "requirements": {"arrival_cv": 0}, "design": {}}


@pytest.mark.parametrize("order", [("fast", "slow"), ("slow", "fast")])
@pytest.mark.parametrize(
    ("budgets", "headline"),
    [
        ({"fast": "5 ms", "slow": "200 ms"}, "126 ms of slow, p99 budget 200 ms"),
        ({"fast": "2 ms", "slow": "500 ms"}, "1.26 ms of fast, p99 budget 2 ms"),
        ({"fast": "5 ms"}, "1.26 ms of fast, p99 budget 5 ms"),
        ({}, "126 ms of slow, p99"),
    ],
)
def test_a_report_leads_with_the_workload_nearest_its_budget(order, budgets, headline, tmp_path):
    scenario = hwfront.load(fast_and_slow(order, **budgets))
    words = words_of(regions.answer_of(at_a_glance(scenario))["answer"])
    assert f"Latency {headline}" in words and "Maximum rate × 10 of every workload together" in words
    hwfront.report(scenario, tmp_path / "sheet.html", sheet=True)
    value, name = re.match(r"(.*) of (\w+)", headline).groups()
    assert f"Latency of {name} {value}" in words_of((tmp_path / "sheet.html").read_text("utf-8"))


# ---- Full load ----


def two_engines(*modes):
    workloads = {name: {"rate": 100, "tasks": {"t": {"on": on, "ops": 3e9}}} for name, on in ("pa", "qb")}
    shares = {f"m{n}": {"share": 1 / len(modes), "workloads": list(each)} for n, each in enumerate(modes)}
    return {"components": {"a": ENGINE, "b": ENGINE}, "workloads": workloads, "modes": shares, "design": {}}


def test_full_load_counts_together_only_the_engines_that_run_together():
    """Flat out, each engine draws 1 TOPS × 1 pJ = 1 W."""
    apart, together = two_engines("p", "q"), two_engines("p", "pq")
    assert hwfront.evaluate(apart).metrics["full_load_w"] == pytest.approx(1 * FANS_AND_CONVERSION)
    assert hwfront.evaluate(together).metrics["full_load_w"] == pytest.approx(2 * FANS_AND_CONVERSION)
    steps = hwfront.explain(together, "full_load").sums["full_load"]
    assert [step.value for step in steps[:2]] == [1, 1] and steps[-1].working == "in mode m1"
    statuses = [hwfront.optimise(each | {"limits": {"full_load": "1.5 W"}}).status for each in (apart, together)]
    assert statuses == ["optimal", "infeasible"]


def test_a_search_moves_a_task_to_an_engine_that_already_counts_in_its_mode(solver):
    document = two_engines("pq") | {"limits": {"full_load": "1.5 W"}}
    found = hwfront.optimise(hwfront.load(document, {"workloads.q.tasks.t.on": ["b", "a"]}), solver=solver)
    assert found.best.design["placement"]["q"]["t"]["on"] == "a"


# ---- A platform's practical limits ----


def reader(**task):
    components = {"npu": ENGINE | {"links": ["interconnect"]}}
    workloads = {"w": {"rate": 100, "tasks": {"t": {"on": "npu", "ops": 1e9} | task}}}
    design = {"interconnect": {"ghz": 0.8, "tiles": 4}}
    return {"platform": "soc", "components": components, "workloads": workloads, "design": design}


def test_a_tasks_traffic_must_fit_the_link_at_which_it_enters_the_fabric():
    """10 GB/s from one DRAM channel meets a link of 8 B × 0.8 GHz × 0.8."""
    document, narrow = reader(reads="100 MB"), {"interconnect": {"bits": 64}, "dram": {"count": 1}}
    assert any("fills 195 % of the link" in note.message for note in hwfront.evaluate(document, narrow).notes)
    best = hwfront.optimise(document, "area").best
    assert "practical limits" not in [note.topic for note in best.notes]
    assert best.design["interconnect"]["bits"] / 8 * 0.8e9 > 10e9 / best.design["dram"]["count"]


def test_reads_and_writes_of_different_tasks_take_the_two_directions_of_that_link():
    both = hwfront.load(reader(reads="100 MB"), {"workloads.w.tasks.u": {"on": "npu", "ops": 1, "writes": "100 MB"}})
    notes = hwfront.evaluate(both, {"interconnect": {"bits": 64}, "dram": {"count": 1}}).notes
    assert any("fills 195 % of the link" in note.message for note in notes)


def test_a_memory_beside_the_fabric_does_not_load_it():
    direct = hwfront.load(reader(reads="100 MB"), {"components.npu.links": ["interconnect", "dram"]})
    notes = hwfront.evaluate(direct, {"interconnect": {"bits": 64}, "dram": {"count": 1}}).notes
    assert not any("enters the fabric" in note.message for note in notes)


def test_a_host_must_hold_and_load_the_resident_data_of_tasks():
    task = {"on": "compute", "ops": 1e9, "reads": "1 MB", "resident": "40 GB"}
    document = {"platform": "server", "workloads": {"w": {"rate": 10, "tasks": {"a": task, "b": task}}}}
    design = {"dram": {"count": 4}, "host_link": {"part": "PCIe-3.0", "lanes": 4}, "host_dram": {"count": 1}}
    notes = " ".join(note.message for note in hwfront.evaluate(document, design).notes)
    assert "so raise host_link.lanes" in notes and "so raise host_dram.count" in notes


# ---- A network as a stream, or as a task ----


def both_ways(platform, network):
    common = {"economics": {"volume": 20_000}, "limits": {"accelerators": 1}} | (
        {"platform": platform} if platform else {}
    )
    rate = {"rate": "240 fps", "latency": "60 ms"}
    as_stream = common | {"workloads": {"w": rate | network}}
    return as_stream, common | {"workloads": {"w": rate | {"tasks": {"t": {"on": "compute"} | network}}}}


@pytest.mark.parametrize("platform", [None, "embedded", "server", "soc"])
@pytest.mark.parametrize("network", [{"model": "yolov8s"}, {"model": "resnet-50", "precision": "fp16", "batch": 2}])
@pytest.mark.parametrize(
    "design",
    [
        {"accelerator": {"part": "jetson-orin-nx-16gb"}},
        {"sram": {"mb": 4}, "dram": {"count": 8}},
        {"sram": {"mb": 4}, "dram": {"count": 8}, "compute": {"cores": 64}},
    ],
)
def test_a_network_has_the_same_figures_as_a_task_and_as_a_stream(platform, network, design):
    stream, task = (hwfront.evaluate(each, design).metrics for each in both_ways(platform, network))
    for key in ("power_w", "full_load_w", "cost_usd_per_year", "area_mm2", "utilisation", "max_items_per_s"):
        assert task[key] == (stream[key] and pytest.approx(stream[key], rel=1e-6)), key
    assert task["latency_s"] == pytest.approx(stream["latency_s"], rel=0.02)


@pytest.mark.parametrize(("volume", "part"), [(5000, "hailo-8"), (1_000_000, "custom")])
def test_buy_or_build_does_not_depend_on_how_a_network_is_stated(volume, part):
    search = {"accelerator.part": ["*", "custom"], "process.part": ["28 nm", "12 nm"], "sram.mb": [2, 4, 32]}
    overrides = {"economics.volume": volume} | {f"search.{key}": value for key, value in search.items()}
    stream, task = (
        hwfront.optimise(hwfront.load(each, overrides)).best for each in both_ways("embedded", {"model": "yolov8s"})
    )
    assert stream.design["accelerator"]["part"] == task.design["accelerator"]["part"] == part
    assert task.metrics["cost_usd_per_year"] == pytest.approx(stream.metrics["cost_usd_per_year"], rel=1e-6)


def test_a_system_with_its_own_port_or_its_own_engine_has_no_host():
    _, hosted = both_ways("embedded", {"model": "yolov8s"})
    port = {"workloads.w.tasks.grab": {"from": "ingress", "to": "dram", "bytes": "1 MB"}}
    engine = {"components.cpu": ENGINE | {"links": ["interconnect"]}}
    slots = [hwfront.evaluate(hwfront.load(hosted, changes), {}).design for changes in ({}, port, engine)]
    assert ["host_cpu" in each for each in slots] == [True, False, False]


def test_each_stream_on_an_array_has_the_traffic_of_its_own_multiply():
    def dram_load(*sides):
        streams = {f"m{m}": {"rate": "1 GB/s", "ops_per_byte": 2000, "matmul": {"m": m}} for m in sides}
        document = {"workloads": streams, "design": {"compute": {"cores": 64}, "sram": {"mb": 1}}}
        return hwfront.evaluate(document).components["dram"].demand

    assert dram_load(8, 4096) == pytest.approx(dram_load(8) + dram_load(4096)) and dram_load(8) > 2 * dram_load(4096)
