"""The physics of a stream's details, against arithmetic: packets, ports, densities, overlap and resident data."""

import frozen
import pytest

import hwfront
from hwfront import InputError

ON_CARD = {"source": "on-card", "sink": "none", "dram_read": 0}


def scenario(workload, design=None, **rest):
    return hwfront.load({"workload": {"rate": "1 GB/s", **workload}, "design": design or {}, **rest})


def capacity(slot, workload, entry):
    return hwfront.evaluate(scenario(workload, {slot: entry})).components[slot].capacity


@pytest.mark.parametrize(
    ("framing", "block", "share"),
    [
        ("ethernet", 64, 64 / 84),
        ("ethernet", 40, 40 / 84),
        ("ethernet", 1e6, 1518 / 1538),
        ("udp", 64, 64 / 130),
        ("udp", 4, 4 / 84),
        ("udp", 1e6, 1472 / 1538),
    ],
)
def test_a_frame_pays_its_headers_padding_and_gap(framing, block, share):
    found = capacity("ingress", {**ON_CARD, "block": block, "framing": framing}, {"part": "100GbE"})
    assert found == pytest.approx(12.5e9 * share)


def test_a_small_block_is_one_small_pcie_packet():
    """32 bytes with a 16-byte header and 8 of framing, on 16 lanes of 1 GB/s."""
    found = capacity("host_link", {"block": 32, "link_in": 0}, {"part": "PCIe-3.0"})
    assert found == pytest.approx(16e9 * 128 / 130 * 0.96 * 32 / 56)


def test_pcie_2_has_8b10b_and_lands_in_the_measured_range():
    assert 1.3e9 < capacity("host_link", {"link_in": 0}, {"part": "PCIe-2.0", "lanes": 4}) < 1.8e9


def test_stated_tags_cap_reads_by_littles_law():
    assert capacity("host_link", {"link_out": 0}, {"tags": 32}) == pytest.approx(32 * 512 / 1e-6)


def test_a_drive_is_bound_by_its_operations_only_for_small_reads():
    small, large = ({"source": "ssd-direct", "block": block} for block in (512, 1e6))
    assert capacity("ingress", small, {"part": "NVMe-Gen4"}) == pytest.approx(1.35e6 * 512)
    assert capacity("ingress", large, {"part": "NVMe-Gen4"}) == pytest.approx(7e9)


def test_only_a_port_on_the_card_takes_silicon():
    on_card, on_host = (
        hwfront.evaluate(scenario(workload, {"ingress": {"part": "800GbE"}})).components["ingress"].area_mm2
        for workload in (ON_CARD, {"source": "network"})
    )
    assert (on_card, on_host) == (pytest.approx(8 * 0.8 + 100 * 0.04), 0)


@pytest.mark.parametrize(
    ("resident", "gb", "fits"), [("17.1 GB", None, True), ("17.2 GB", None, False), ("25 GB", 24, True)]
)
def test_a_stack_of_16_gb_holds_16_gib(resident, gb, fits):
    dram = {"part": "HBM3-5200", "count": 1} | ({"gb": gb} if gb else {})
    assert hwfront.evaluate(scenario({"resident": resident}, {"dram": dram})).feasible is fits


def test_a_search_takes_the_least_density_that_holds_the_data(solver):
    search = {"dram": {"part": "LPDDR5X-8533", "count": 1, "gb": {"min": 1}}}
    best = hwfront.optimise(scenario({"resident": "2.5 GB"}, search=search), "cost", solver=solver).best
    assert best.design["dram"]["gb"] == 3


def test_overlapped_stages_cost_the_longest_service():
    """1 GB from DRAM and 2 Gop: about 64 ms and 33 ms."""
    work = {"block": "1 GB", "link_in": 1e-6, "link_out": 0}
    design = {"compute": {"tops": 0.1}, "dram": {"part": "LPDDR5X-8533", "count": 1}}
    apart, together = (
        scenario(work | {"overlap": overlap}, design, requirements={"arrival_cv": 0}) for overlap in (False, True)
    )
    dram, compute = 1 / (8.533 * 2 * 0.92), 2 / 60
    assert hwfront.evaluate(apart).metrics["mean_latency_s"] == pytest.approx(dram + compute, rel=0.002)
    assert hwfront.evaluate(together).metrics["mean_latency_s"] == pytest.approx(dram, rel=0.002)


def test_a_simulated_block_waits_for_whichever_overlapped_stage_is_longest():
    """Compute takes 33 ms with a CV of 0.1, so its 99th percentile is 1.255 times that. DRAM takes a steady 35 ms."""
    work = {"block": "1 GB", "link_in": 1e-6, "link_out": 0, "dram_read": 0.55, "overlap": True}
    design = {"compute": {"tops": 0.1}, "dram": {"part": "LPDDR5X-8533", "count": 1}}
    found = hwfront.simulate(scenario(work, design, requirements={"arrival_cv": 0}), blocks=20_000)
    assert found.latency_s == pytest.approx(1.255 * 2 / 60, rel=0.02)


def test_a_slot_may_have_its_own_ceiling(solver):
    """11.5 GB/s fills 96 % of one 100GbE port."""
    work, search = {**ON_CARD, "rate": "11.5 GB/s"}, {"ingress": {"part": "100GbE"}}
    for ceilings, ports in (({}, 2), ({"ingress": 1}, 1), ({"ingress": 0.4}, 3)):
        asked = scenario(work, search=search, requirements={"ceilings": ceilings})
        best = hwfront.optimise(asked, "cost", solver=solver).best
        assert best.design["ingress"]["count"] == ports and best.components["compute"].utilisation <= 0.8
        assert [v.limit for v in hwfront.evaluate(asked).violations] == {
            1: [],
            2: ["requirements.ceiling"],
            3: ["requirements.ceilings.ingress"],
        }[ports]
    with pytest.raises(InputError, match=r"requirements.ceilings.ingres.*ingress"):
        scenario(work, requirements={"ceilings": {"ingres": 1}})


@pytest.mark.parametrize(
    ("where", "mb", "has_dram", "passes"),
    [("sram", 32, False, True), ("sram", 16, False, False), ("either", 32, False, True), ("either", 16, True, True)],
)
def test_weights_may_live_in_sram(where, mb, has_dram, passes):
    found = hwfront.evaluate(
        scenario({"resident": "20 MB", "resident_in": where, "dram_read": 0}, {"sram": {"mb": mb}})
    )
    assert ("dram" in found.design, found.feasible) == (has_dram, passes)


@pytest.mark.parametrize(("resident", "has_dram"), [("6 MB", False), ("400 MB", True)])
def test_a_search_puts_resident_data_where_it_costs_least(resident, has_dram, solver):
    asked = scenario({"resident": resident, "resident_in": "either", "dram_read": 0}, {"sram": {"mb": 2}})
    assert ("dram" in hwfront.optimise(asked, "cost", solver=solver).best.design) is has_dram


def test_the_price_of_one_accelerator_is_a_share_of_the_purchase():
    design = {"layout": {"per_node": 2, "nodes": 3}}
    found = hwfront.evaluate(scenario({}, design, economics={"volume": 50}))
    assert 6 * found.metrics["accelerator_price_usd"] == pytest.approx(found.assessment["purchase_usd"])
    assert found.metrics["accelerator_price_usd"] > 20e6 / 50


def test_older_parts_are_searched_only_by_name():
    def port(part):
        asked = scenario({**ON_CARD, "rate": "50 MB/s"}, search={"ingress": {"part": part}})
        return hwfront.optimise(asked, "cost").best.design["ingress"]["part"]

    assert (port("*GbE"), port(["*GbE", "10GbE"])) == ("25GbE", "10GbE")
    assert scenario({}, {"interconnect": {"part": "AXI4"}}).design["interconnect"]["part"] == "AXI4"


def test_a_glob_prices_a_family_and_a_part_of_its_own_wins():
    own = {"dram": {"HBM3-6400": {"usd_per_gb": 30}, "HBM*": {"usd_per_gb": 20}}}
    prices = {e.name: e.figures["usd_per_gb"] for e in hwfront.catalog("dram", catalog=own).kinds["dram"]}
    assert (prices["HBM3-6400"], prices["HBM4-8000"], prices["DDR5-5600"]) == (30, 20, 12)
    with pytest.raises(InputError, match=r"dram.QDR\*.*matches no part"):
        hwfront.catalog(catalog={"dram": {"QDR*": {"usd_per_gb": 1}}})


def test_the_catalogue_comes_back_from_a_spreadsheet(cli, tmp_path):
    sheet, text = tmp_path / "quotes.csv", cli("catalog", "--csv").stdout
    sheet.write_text(text, "utf-8-sig")
    assert hwfront.catalog(catalog=sheet).catalog == hwfront.catalog().catalog
    sheet.write_text(text.replace("ingress,400GbE,usd,2800.0", "ingress,400GbE,usd,800"), "utf-8")
    before, after = (hwfront.evaluate(frozen.RADAR, catalog=each).metrics["capital_usd"] for each in (None, sheet))
    assert before - after == pytest.approx(2000)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("dram,HBM*,usd_per_gb,cheap", r"usd_per_gb.*cheap"),
        ("dram,HBM*,usd_per_gb,", "line 2.*has no value"),
        ("ingress,400GbE,usd,1,800", "line 2.*more cells"),
        ("ingress,400GbE,usd,1\ningress,400GbE,usd,2", "line 3.*again"),
    ],
)
def test_a_bad_sheet_is_refused(tmp_path, rows, message):
    (sheet := tmp_path / "quotes.csv").write_text(f"kind,name,figure,value\n{rows}\n", "utf-8")
    with pytest.raises(InputError, match=message):
        hwfront.catalog(catalog=sheet)
