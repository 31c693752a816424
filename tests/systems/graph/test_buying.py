"""Bought accelerators and networks in the graph problem."""

import itertools
import json

import pytest

import hwfront
from hwfront.views.render import render

CARD = {"int8_tops": 100, "memory_gb": 8, "memory_gb_per_s": 100, "tdp_w": 50, "idle_w": 10, "purchase_usd": 1000}
STREAM = {
    "catalog": {"accelerator": {"card": CARD}},
    "workload": {"rate": "10 GB/s", "ops_per_byte": 3000, "dram_read": 2},
    "design": {"accelerator": {"part": "card"}},
}
CAMERA = {"platform": "embedded", "workload": {"model": "resnet-50", "rate": "1200 fps"}}
HOST = {"host_link": {"part": "PCIe-4.0", "lanes": 4, "count": 1}, "host_cpu": {"cores": 4}}
HOST |= {"host_dram": {"part": "LPDDR5-6400", "gb": 1, "count": 2}}
CHIP = {"interconnect": {"part": "mesh", "bits": 256, "tiles": 64}, "package": {"dies": 1}}
CHIP |= {"dram": {"part": "LPDDR5-6400", "gb": 1, "count": 4}}


def speed(part, **workload):
    changes = {f"workload.{key}": value for key, value in workload.items()} | {"design.accelerator.part": part}
    return hwfront.evaluate(hwfront.load(CAMERA, changes)).metrics["max_items_per_s"]


def test_a_bought_part_has_its_catalogue_figures():
    e = hwfront.evaluate(STREAM)
    load = 10e9 * 3000 / (100e12 * 0.6)
    assert e.components["accelerator"].utilisation == pytest.approx(load)
    assert e.components["accelerator"].power_w == pytest.approx(10 + 40 * load)
    assert (e.metrics["accelerator_price_usd"], e.metrics["area_mm2"]) == (1000, None)
    assert not {"compute", "sram", "interconnect", "dram", "package"} & e.design.keys()
    unmarked = hwfront.evaluate(hwfront.load(STREAM, {"economics.margin": 0}))
    assert unmarked.metrics["capital_usd"] == e.metrics["capital_usd"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"workload.dram_read": 20}, "accelerator is at 284 %"), ({"workload.resident": "20 GB"}, "must hold 20 GB")],
)
def test_its_memory_can_be_too_slow_or_too_small(changes, words):
    assert words in hwfront.evaluate(hwfront.load(STREAM, changes)).violations[0].message


@pytest.mark.parametrize(
    ("part", "workload", "measured"),
    [  # MLPerf Inference 3.0 and 3.1, and timm
        ("t4", {"batch": 256}, 6121),
        ("a30", {"batch": 256}, 19426),
        ("l4", {"batch": 1}, 1 / 0.3487e-3),
        ("rtx-4090", {"model": "vit-base", "precision": "fp16", "batch": 1024}, 3376),
    ],
)
def test_speeds_are_near_the_measurements_that_they_were_fitted_to(part, workload, measured):
    assert speed(part, **workload) == pytest.approx(measured, rel=0.35)


def test_a_measured_speed_beats_the_estimate():
    catalog = {"accelerator": {"l4": {"network_speeds": {"resnet-50 int8 8": 0.5}}}}
    scenario = hwfront.load(CAMERA, {"workload.batch": 8, "design.accelerator.part": "l4"}, catalog=catalog)
    assert hwfront.evaluate(scenario).metrics["max_items_per_s"] == pytest.approx(speed("l4", batch=8) / 2)


def test_a_published_speed_is_used_and_scales_the_formula_at_another_size():
    full, half = (speed("jetson-orin-nano-super", model="yolov8n", resolution=side) for side in (640, 320))
    assert full == pytest.approx(286.2) and full < half < 4 * full


@pytest.mark.parametrize(
    ("part", "model", "measured"),
    [("jetson-orin-nano-super", "yolov8n", 286), ("hailo-8", "vit-small", 70), ("hailo-8l", "efficientnet-lite0", 215)],
)
def test_the_formula_alone_is_within_a_factor_of_two_of_a_small_device(part, model, measured):
    catalog = {"accelerator": {part: {"network_speeds": {f"{model} int8 1": 1}}}}
    scenario = hwfront.load(CAMERA, {"workload.model": model, "design.accelerator.part": part}, catalog=catalog)
    assert 0.5 < hwfront.evaluate(scenario).metrics["max_items_per_s"] / measured < 2


def test_an_npus_other_cores_raise_its_rate_and_do_not_shorten_an_item():
    one_core = {"accelerator": {"rk3588": {"int8_tops": 2, "npu_cores": 1}}}
    changes = {"workload.model": "yolov8s", "workload.rate": "0.01 fps", "design.accelerator.part": "rk3588"}
    one, three = (hwfront.evaluate(hwfront.load(CAMERA, changes, catalog=each)).metrics for each in (one_core, None))
    assert one["max_items_per_s"] == pytest.approx(38, rel=0.25)  # the RKNN model zoo's
    assert 1.5 < three["max_items_per_s"] / one["max_items_per_s"] < 3
    assert three["mean_latency_s"] == pytest.approx(one["mean_latency_s"], rel=0.01)


def test_a_narrow_link_sets_the_rate_of_a_network_that_an_npu_cannot_hold():
    def most(model, link, batch=8):
        changes = {"workload.model": model, "workload.batch": batch, "design.accelerator.part": "hailo-8"}
        scenario = hwfront.load(CAMERA, changes | {"design.host_link": {"part": link, "lanes": 1}})
        return hwfront.evaluate(scenario).metrics["max_items_per_s"]

    assert [most("yolov8m", link) for link in ("PCIe-2.0", "PCIe-3.0")] == pytest.approx([40, 77], rel=0.1)
    assert most("yolov8m", "PCIe-5.0") == pytest.approx(most("yolov8m", "PCIe-3.0"), rel=0.01)  # the card is of 3.0
    assert most("yolov8m", "PCIe-3.0", batch=1) < 1e9 / 25.9e6  # a lane's bytes a second, over the weights
    assert most("resnet-50", "PCIe-3.0") == pytest.approx(1372)  # which fits


@pytest.mark.parametrize(
    "changes",
    [
        {"design.accelerator.part": "hailo-8", "workload.model": "bert-base"},
        {"design.accelerator.part": "rk3588", "workload.model": "vit-small"},
        {"design.accelerator.part": "mi300x"},
    ],
)
def test_outside_the_measured_ground_the_error_is_unknown(changes):
    e = hwfront.evaluate(hwfront.load(CAMERA, changes | {"workload.rate": "1 fps"}))
    assert any("error of its speed is unknown" in note.message for note in e.notes)


def test_a_small_npu_says_that_its_peak_predicts_little():
    e = hwfront.evaluate(hwfront.load(CAMERA, {"design.accelerator.part": "hailo-8", "workload.model": "resnet-34"}))
    assert any("predicts little" in note.message for note in e.notes)
    with pytest.raises(hwfront.InputError, match="no fp16 peak"):
        speed("hailo-8", precision="fp16")


def test_sram_and_batch_cut_dram_traffic_and_a_batch_takes_time_to_fill():
    def evaluated(mb, batch):
        return hwfront.evaluate(hwfront.load(CAMERA, {"design.sram.mb": mb, "workload.batch": batch}))

    def each(mb, batch):
        return evaluated(mb, batch).components["dram"].demand / 1200

    assert each(4, 1) == pytest.approx(25.5e6 - (4e6 - 1.81e6), rel=0.02)  # less what stays on chip
    assert each(16, 8) == pytest.approx(25.5e6 / 8, rel=0.1)
    assert "dram" not in evaluated(32, 1).design
    assert evaluated(32, 8).metrics["mean_latency_s"] > evaluated(32, 1).metrics["mean_latency_s"] + 7 / 1200


def test_an_array_is_filled_layer_by_layer():
    def share(model):
        changes = {"workload.model": model, "design.compute": {"cores": 1, "rows": 64, "columns": 64, "ghz": 1}}
        return hwfront.evaluate(hwfront.load(CAMERA, changes)).components["compute"].capacity / (2 * 64 * 64 * 1e9)

    assert share("vit-base") == pytest.approx(0.9 * 197 / (197 + 128), rel=0.03)  # 197 tokens, then fill and drain
    assert share("mobilenet-v2") < share("resnet-50") / 3


def test_a_task_runs_a_network():
    def npu(task):
        engine = {"kind": "engine", "links": ["interconnect"], "options": {"one": {"tops": 1}}}
        workloads = {"vision": {"rate": "30 fps", "tasks": {"detect": {"on": "npu", **task}}}}
        return hwfront.evaluate({"components": {"npu": engine}, "workloads": workloads, "design": {}}).components

    assert npu({"model": "resnet-50"})["npu"].utilisation == pytest.approx(30 * 2 * 4.089e9 / 1e12, rel=1e-3)
    assert npu({"model": "resnet-50", "buffer": "32 MB"})["dram"].demand == pytest.approx(30 * (3 * 224**2 + 1000))


def test_the_search_equals_the_evaluation_of_every_design():
    parts, tops, sizes, counts = ["l4", "hailo-8", "jetson-orin-nano-super", "custom"], [8, 30], [2, 32], [1, 2]
    search = {"accelerator": {"part": parts}, "compute": {"tops": tops}, "sram": {"mb": sizes, "banks": 64}}
    search |= {"layout": {"per_node": 1, "nodes": counts}, **HOST, **CHIP}
    scenario = hwfront.load(CAMERA | {"search": search, "economics": {"volume": 20_000}})
    found = set()
    for part, top, mb, nodes in itertools.product(parts, tops, sizes, counts):
        design = {
            "accelerator": {"part": part},
            "compute": {"tops": top},
            "sram": {"mb": mb},
            "layout": {"nodes": nodes},
        }
        if (e := hwfront.evaluate(scenario, design | HOST | CHIP)).feasible:
            found.add((e.metrics["power_w"], e.metrics["cost_usd_per_year"]))
    front = sorted(a for a in found if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in found))
    assert len(front) > 1
    for solver in ("cp-sat", "enumeration"):
        designs = hwfront.frontier(scenario, solver=solver, resolution=0).points
        assert sorted((e.metrics["power_w"], e.metrics["cost_usd_per_year"]) for e in designs) == front


def test_a_part_that_lacks_a_figure_is_left_out_and_named():
    scenario = hwfront.load(CAMERA, {"search.accelerator.part": ["l4", "a2", "hailo-15h"]})
    assert hwfront.frontier(scenario).left_out.keys() == {"hailo-15h"}
    smallest = hwfront.optimise(scenario, "area")
    assert smallest.best.design["accelerator"] == {"part": "l4"}
    assert smallest.left_out["a2"] == "no die_area_mm2"


def test_the_crossover_is_where_the_masks_are_paid_off():
    design = {"compute": {"tops": 30}, "sram": {"mb": 32, "banks": 64}, "layout": {"nodes": 1, "per_node": 1}}
    design |= HOST | CHIP
    scenario = CAMERA | {"technology": {"node": 16}, "search": design | {"accelerator": {"part": ["l4", "custom"]}}}

    def cost(part, volume):
        there = hwfront.load(scenario, {"economics.volume": volume})
        return hwfront.evaluate(there, design | {"accelerator": {"part": part}}).metrics["cost_usd_per_year"]

    one_off = (cost("custom", 1000) - cost("custom", 2000)) * 2000
    volume = one_off / (cost("l4", 1000) - (cost("custom", 1000) - one_off / 1000))
    result = hwfront.sweep(scenario, over="economics.volume", points=3)
    assert result.crossover.volume == pytest.approx(volume, rel=0.006)
    assert (result.crossover.instead_of, result.crossover.node) == ("l4", "16 nm")


def test_a_saved_result_opens_whole():
    e = hwfront.evaluate("speech-cards")
    again = hwfront.evaluate(json.loads(render(e, "json")))
    assert (again.metrics, again.scenario.warnings) == (e.metrics, ())


def test_fleets_do_not_take_edge_devices():
    parts = hwfront.load("llama-70b-serving").parts["accelerator"]
    assert "l4" in parts
    assert not {"hailo-8", "a2"} & parts.keys()


def test_a_sweep_takes_its_ends_in_items():
    scenario = hwfront.load(CAMERA, {"search": {"accelerator": {"part": "l4"}, "layout": {"per_node": 1}, **HOST}})
    result = hwfront.sweep(scenario, start="100 fps", stop="200 fps", points=2)
    assert [point.value for point in result.points] == [100 * 3 * 224**2, 200 * 3 * 224**2]
