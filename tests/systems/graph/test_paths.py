"""Routing: every flow is carried, and paid for, on every path."""

import itertools

import networkx as nx
import pytest

import hwfront
from hwfront.core.control import Control

SOURCES = ["host", "network", "network-direct", "ssd", "ssd-direct", "on-card"]
RATE, IN, OUT = 10e9, 1.0, 0.25


def system(**workload):
    traffic = {"rate": RATE, "link_in": IN, "link_out": OUT, "dram_read": 2, "tile_traffic": 0}
    return hwfront.evaluate({"workload": traffic | workload, "design": {"layout": {"per_node": 2, "nodes": 3}}})


@pytest.mark.parametrize(("source", "sink"), list(itertools.product(SOURCES, ["host", "network", "none"])))
def test_bytes_are_conserved(source, sink):
    result = system(source=source, sink=sink)
    parts, out = result.components, OUT * (sink != "none")
    on_card, direct = source == "on-card", source.endswith("-direct")
    over_link = IN * (not on_card) + out * (not on_card or sink == "host")
    back_out_directly = sink == "network" and source in ("network-direct", "on-card")
    in_host_memory = IN * (not on_card and not direct) + out * (not back_out_directly)

    def moved(slot, idle, pj_per_bit):
        return (parts[slot].power_w - idle) / (pj_per_bit * 8e-12) / RATE

    assert moved("sram", 0, 0.08) == pytest.approx(IN + out + 2)
    assert moved("interconnect", 0, 0.15 * 3) == pytest.approx(IN + out + 2)  # an 8 × 8 mesh: 3 hops from the edge
    assert ("host_link" in parts) == ("host_cpu" in parts) == ("host_dram" in parts) == bool(over_link)
    if over_link:
        assert moved("host_link", 6 * 16 * 0.12, 5.5) == pytest.approx(over_link)
        assert moved("host_dram", 3 * 8 * 2.0, 12) == pytest.approx(2 * in_host_memory)
    assert ("ingress" in parts) == (source != "host")
    if source != "host":
        assert parts["ingress"].demand * (6 if on_card else 3) == pytest.approx(RATE * IN)
    assert ("egress" in parts) == (sink == "network" and source in ("host", "ssd", "ssd-direct"))

    routing = result.assessment.routing
    for slot, node in routing.nodes.items():  # a flow follows the links, and loads just the parts on its route
        for flow in (flow for use in node.uses for flow in use.visit.flows if slot != "package"):
            assert slot in flow.route and nx.is_simple_path(routing.graph, flow.route)
            assert all(flow in routing.nodes[other].uses[0].visit.flows for other in flow.route)


@pytest.mark.parametrize("domain", [1, 2, 6])
def test_peer_traffic_does_not_vanish_with_the_layout(domain):
    workload = {"rate": RATE, "peer_out": 0.5}
    e = hwfront.evaluate({"workload": workload, "design": {"layout": {"per_node": 2, "nodes": 3, "domain": domain}}})
    demands = {slot: 6 * e.components[slot].demand for slot in ("scale_up", "scale_out") if slot in e.components}
    assert sum(demands.values()) == pytest.approx(0.5 * RATE)
    assert demands["scale_out"] == pytest.approx(0 if domain == 6 else 0.5 * RATE)
    assert ("scale_up" in demands) == (domain > 1) and e.components["scale_out"].power_w >= 6 * 35


def test_no_dram_where_no_flow_needs_one():
    assert "dram" not in system(dram_read=0).design
    assert "dram" in system(dram_read=0, resident=1e6).design
    assert "dram" not in hwfront.optimise({"workload": {"rate": RATE, "dram_read": 0}}).best.design


def test_operations_count_by_block_and_by_byte():
    demand = system(ops_per_byte=3, ops_per_block=8e6, block=4e6).components["compute"].demand
    assert demand == pytest.approx(RATE * (3 + 2) / 6)


def test_a_component_of_ones_own_is_loaded_timed_and_paid_for():
    option = {"capacity": "50 GB/s", "latency": "3 us", "power": 7, "pj_per_bit": 2, "area": 10, "price": 400}
    component = {"between": ["host_link", "interconnect"], "duplex": False, "options": {"one": option}}
    without, added = hwfront.evaluate("radar"), hwfront.evaluate({"extends": "radar", "components": {"aes": component}})
    assert added.components["aes"].utilisation == pytest.approx(32 * 1.05 * 1.1 / 50)
    assert added.components["aes"].power_w == pytest.approx(7 + 32e9 * 1.05 * 16e-12)
    assert added.metrics["die_area_mm2"] == pytest.approx(without.metrics["die_area_mm2"] + 11.5)
    assert added.metrics["capital_usd"] > without.metrics["capital_usd"] + 400
    more = added.metrics["mean_latency_s"] - without.metrics["mean_latency_s"]
    assert more == pytest.approx(2 * 3e-6 + 65536 * 1.05 / 50e9, rel=0.01)
    assert list(added.components).index("aes") == list(added.components).index("host_link") + 1


def test_the_shipped_paths_meet_their_requirements():
    assert hwfront.load("detector-trigger").system.space().find_any(Control()) is None
    assert hwfront.evaluate("detector-trigger-on-card").feasible
    card = hwfront.evaluate("smartnic")
    assert card.feasible and card.metrics["accelerator_power_w"] <= 75 and "host_cpu" not in card.design
