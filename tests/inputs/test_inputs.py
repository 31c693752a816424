"""Reading scenarios and catalogues, and refusing bad ones clearly."""

import json
import math
import tomllib

import jsonschema
import pytest
from conftest import ROOT

import hwfront
from hwfront.inputs import units

EXAMPLES = [example.name for example in hwfront.examples().examples]


def errors(source, overrides=None, **more):
    with pytest.raises(hwfront.InputError) as caught:
        hwfront.load(source, overrides, **more)
    return str(caught.value)


@pytest.mark.parametrize(
    ("dimension", "value", "spellings"),
    [
        ("rate", 1e12, ["1 GB/ms", "1TB/s", "8 Tb/s", "8 Tbps", "1e12", "1,000 GB/s", 1e12, "8 Tbit/s", "1 TBps"]),
        ("bytes", 2**30, ["1 GiB", "1024 MiB", "1.073741824 GB"]),
        ("seconds", 5e-6, ["5 us", "5 µs", "5 μs", "5000ns", "0.005 ms", "5\u00a0us"]),
        ("share", 0.8, ["80%", "80 %", "0.8"]),
        ("percentile", 99.9, ["p99.9", "99.9", "99.9%"]),
        ("usd", 5000, ["$5k", "$5,000", "5000 USD"]),
    ],
)
def test_spellings_of_one_quantity(dimension, value, spellings):
    assert [units.parse(text, dimension) for text in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("workload.rat", 1, "did you mean rate?"),
        ("limits.powr", 1, "did you mean power"),
        ("design.dram.part", "HBM3E-960", "HBM3E-9600"),
        ("design.dram.part", "DDR6-8800", "host memory only"),
        ("design.ingress.part", "NVMe-Gen5", "400GbE"),
        ("design.dram", "HBM4-8000", '{ part = "HBM4-8000" }'),
        ("design.host_link", {"part": "UCIe", "lanes": 8}, "applies to PCIe"),
        ("design.dram.count", 1.5, "a whole number from 1"),
        ("design.dram.count", True, "expected a number"),
        ("search.dram.part", "XDR*", "matches no part"),
        ("search.dram.count", {"min": 4, "max": 2}, "min must not be above max"),
        ("search.keep", ["layot"], "did you mean layout"),
        ("workload.rate", "64 GB", "wrong unit"),
        ("workload.rate", "1,5 GB/s", "comma is ambiguous"),
        ("workload.rate", "4 gb/s", "bits or bytes"),
        *(("workload.rate", bad, "must be from 1 B/s to") for bad in (0, -1, math.inf, math.nan, 10**400)),
        ("requirements.ceiling", 80, 'write 0.8 or "80%"'),
        ("requirements.deadline", "firm", "soft, hard or guaranteed"),
        ("schema", 2, "reads schema 1"),
        ("components.x", {"between": ["host_link", "gpu"], "options": {"a": {"capacity": 1e9}}}, "component 'gpu'"),
        ("components.x", {"between": ["ingress", "dram"], "options": {"a": {"capacity": 1e9}}}, "not connected"),
        ("components.x", {"between": ["sram", "compute"], "options": {"a": {}}}, "options.a.capacity: is missing"),
        ("rules.x", {"exclude": {"dram": {"part": "HBM9"}}}, 'rules.x.exclude.dram.part = "HBM9"'),
        ("rules.x", {"when": {"dram": {"family": "HBM"}}}, "needs require or exclude"),
        ("limits.powr", None, "no such key"),
    ],
)
def test_an_error_names_the_key_and_the_fix(key, value, words):
    message = errors("radar", {key: value})
    assert key in message and words in message


def test_all_errors_come_at_once_each_with_its_file(tmp_path):
    (tmp_path / "base.toml").write_text('[workload]\nrate = -1\nblok = 2\n[design]\ndram = { part = "x", count = 0 }')
    (tmp_path / "top.toml").write_text('extends = "base.toml"\n[limits]\npower = "3 GB"')
    lines = errors(tmp_path / "top.toml").splitlines()
    assert len(lines) == 5 and sum("base.toml" in line for line in lines) == 4 and "top.toml: limits.power" in lines[-1]


def test_overrides_beat_the_file_which_beats_what_it_extends():
    document = {"extends": "radar", "workload": {"rate": "1 GB/s", "block": 5000}, "design": {"dram": {"count": 7}}}
    resolved = hwfront.load(document, {"workload.block": 6000, "requirements.latency": None}).to_dict()
    assert (resolved["workload"]["rate"], resolved["workload"]["block"], resolved["workload"]["mtu"]) == (
        1e9,
        6000,
        9000,
    )
    assert resolved["design"]["dram"] == {"part": "GDDR6-20000", "count": 7, "ecc": False}
    assert "latency" not in resolved["requirements"]


def test_a_change_of_form_drops_what_no_longer_applies():
    on_package = hwfront.load("edge-decode", {"design.host_link.part": "ucie"})
    assert on_package.design["host_link"] == {"part": "UCIe", "count": 1}
    from_ssd = hwfront.load("radar", {"workload.source": "ssd"})
    assert from_ssd.design["ingress"]["part"] == "NVMe-Gen5" and not from_ssd.warnings


def test_no_key_is_ignored_in_silence():
    (warning,) = hwfront.load("radar", {"design.scale_up.part": "NVLink-5"}).warnings
    assert "design.scale_up" in warning and "not used" in warning
    assert "bytes a second" in hwfront.load("radar", {"workload.rate": 32}).warnings[0]


def test_a_later_keep_beats_an_earlier_search():
    assert "dram" not in hwfront.load("starter", keep=["dram"]).search
    assert "both searched and kept" in errors("radar", {"search": {"keep": ["dram.count"], "dram": {"count": 1}}})


@pytest.mark.parametrize("spelling", ["PCIe 5", "pcie gen5", "PCIE-5.0", "pcie_5"])
def test_parts_are_found_as_people_type_them(spelling):
    assert hwfront.load("radar", {"design.host_link.part": spelling}).design["host_link"]["part"] == "PCIe-5.0"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    path = tmp_path / "mön dossier.toml"
    path.write_bytes(hwfront.examples("starter").examples[0].text.replace("\n", "\r\n").encode(encoding))
    assert hwfront.load(path).to_dict() == hwfront.load("starter").to_dict()


def test_unreadable_files(tmp_path):
    for name, text, words in [
        ("loop.toml", 'extends = "loop.toml"', "leads back to itself"),
        ("bare.toml", "[workload]\nrate = 64 GB/s", "line 2"),
        ("twice.json", '{"name": "a", "name": "b"}', "appears twice"),
        ("empty.toml", "", "workload.rate: is missing"),
    ]:
        (tmp_path / name).write_text(text)
        assert name in errors(tmp_path / name) and words in errors(tmp_path / name)
    assert "did you mean radar?" in errors("rader")


@pytest.fixture(scope="module")
def schema():
    document = hwfront.schema()
    validator = jsonschema.validators.validator_for(document)
    validator.check_schema(document)
    return validator(document)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_resolved_scenario_reads_back_and_fits_the_schema(name, cli, schema):
    resolved = hwfront.load(name).to_dict()
    for document in (tomllib.loads(cli("check", name).stdout), json.loads(json.dumps(resolved))):
        again = hwfront.load(document)
        assert again.to_dict() == resolved and not again.warnings
        schema.validate(document)
    schema.validate(tomllib.loads((ROOT / "scenarios" / f"{name}.toml").read_text("utf-8")))


def test_the_schema_rejects_a_wrong_key(schema):
    with pytest.raises(jsonschema.ValidationError):
        schema.validate({"design": {"dram": {"cout": 1}}})


QUOTES = """
source = "a vendor's quote"
[dram.hbm3e-9600]
usd_per_gb = 1
[dram.HBM5]
like = "HBM4-8000"
type = "HBM5"
pj_per_bit = 0.5
basis = "estimated"
"""


def test_a_catalogue_adds_parts_and_overrides_figures(tmp_path):
    (tmp_path / "quotes.toml").write_text(QUOTES)
    (tmp_path / "mine.toml").write_text('extends = "terabyte-stream"\ncatalog = "quotes.toml"')
    before, after = hwfront.evaluate("terabyte-stream"), hwfront.evaluate(tmp_path / "mine.toml")
    saved = 2 * 36 * (15 * math.sqrt(9600 / 6400) - 1) / 0.85 / 0.25
    assert before.metrics["capital_usd"] - after.metrics["capital_usd"] == pytest.approx(saved)
    assert before.to_dict()["catalog"] != after.to_dict()["catalog"]
    (part,) = hwfront.catalog("HBM5", catalog=tmp_path / "quotes.toml").kinds["dram"]
    assert (part.provenance["pj_per_bit"].source, part.provenance["bits"].basis) == ("a vendor's quote", "estimated")

    result = hwfront.optimise("cfd-stencil", catalog=tmp_path / "quotes.toml").to_dict()
    (tmp_path / "quotes.toml").unlink()
    assert result["best"]["design"]["dram"]["part"] == "HBM5"
    assert hwfront.optimise(result).to_dict()["best"] == result["best"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[dram.HBM3E-960]\nusd_per_gb = 1", "HBM3E-9600"),
        ("[dram.X]\nlike = 'HBM9'", 'dram.X.like = "HBM9"'),
        ("[dram.HBM4-8000]\nbits = -1", "dram.HBM4-8000.bits = -1"),
        ("[drm.X]", "did you mean dram?"),
        ("[constants]\nwafer = 1", "wafer_usd"),
        ("[dram", "not valid TOML"),
    ],
)
def test_a_broken_catalogue_is_named(tmp_path, text, words):
    (tmp_path / "parts.toml").write_text(text)
    message = errors("radar", catalog=tmp_path / "parts.toml")
    assert "parts.toml" in message and words in message
