"""Files and values as people write them, inputs past the limits, and output that cannot be delivered."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
import tomli_w
from conftest import ROOT

import hwfront
from hwfront.inputs import catalog, files, layers, units
from hwfront.studies.sweeps import sweep
from hwfront.systems.components.kind import Kind
from hwfront.systems.graph.search import layouts

CONFIG = {"model_type": "llama", "hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2}
CONFIG |= {"intermediate_size": 256, "vocab_size": 1000}
QUOTES = 'source = "devis de décembre"\n[dram.Mine]\nlike = "HBM4-8000"\navailability = "shipping"\npj_per_bit = 0.5\n'


def shipped(name):
    return (ROOT / name).read_text("utf-8")


def figures(evaluation):
    return evaluation.design, evaluation.metrics


READERS = {
    "stream.toml": (lambda: shipped("scenarios/radar.toml"), lambda path: figures(hwfront.evaluate(path))),
    "llm.toml": (lambda: shipped("scenarios/llama-70b-serving.toml"), lambda path: figures(hwfront.evaluate(path))),
    "catalogue.toml": (lambda: QUOTES, lambda path: hwfront.catalog("Mine", catalog=path).to_dict()),
    "config.json": (lambda: json.dumps(CONFIG, indent=1), lambda path: hwfront.describe_model(path).parameters),
    "objective.toml": (
        lambda: shipped("objectives/balanced.toml"),
        lambda path: hwfront.optimise("radar", path, keep=["layout", "dram"]).objective["weights"],
    ),
    "result.json": (
        lambda: json.dumps(hwfront.optimise("radar").to_dict(), indent=1),
        lambda path: figures(hwfront.compare(path, "radar").a),
    ),
}


def refusal(call, *arguments, **more):
    with pytest.raises(hwfront.InputError) as caught:
        call(*arguments, **more)
    return str(caught.value)


@pytest.mark.parametrize("name", READERS)
def test_every_reader_takes_any_encoding_line_ending_and_path(tmp_path, name):
    text, read = READERS[name][0](), READERS[name][1]
    (tmp_path / name).write_text(text, "utf-8")
    clean, path = read(tmp_path / name), tmp_path / "mes données [v2]" / f"été {name}"
    path.parent.mkdir()
    for encoding, end in [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("utf-32", "\r")]:
        path.write_bytes(text.replace("\n", end).encode(encoding))
        assert read(path) == clean, encoding


@pytest.mark.parametrize("name", ["radar", "inline-crypto", "llama-70b-two-pools", "mixtral-training"])
@pytest.mark.parametrize("retype", [str.upper, lambda word: " " + word.title().replace("-", "\u00a0"), str.lower])
def test_part_names_and_choices_in_any_case_and_spacing(name, retype):
    def retyped(key, value):
        if isinstance(value, dict):
            return {k: retyped(k, v) for k, v in value.items()}
        return retype(value) if isinstance(value, str) and key not in ("name", "description") else value

    clean = hwfront.load(name).to_dict()
    assert hwfront.load(retyped("", clean)).to_dict() == clean


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("design.dram.part", "HBM3E\u20119600", "HBM3E-9600"),
        ("workload.tile_pattern", "Neighbor", "neighbour"),
        ("search.host_link.part", "pcie gen5*", ["PCIe-5.0"]),
        ("search.dram.part", "hbm 3-6*", ["HBM3-6400"]),
    ],
)
def test_names_as_pasted(key, typed, meant):
    assert layers.get(hwfront.load("radar", {key: typed}).to_dict(), key) == meant


def test_h100_finds_its_part_everywhere():
    changes = {"design.accelerator.part": "H100", "search.accelerator.part": ["H100"], "economics.prices.H100": 9}
    found = hwfront.load("llama-70b-serving", changes, catalog={"accelerator": {"mine": {"like": "H100"}}}).to_dict()
    assert found["design"]["accelerator"]["part"] == "h100-sxm" and found["economics"]["prices"] == {"h100-sxm": 9}


@pytest.mark.parametrize(
    ("dimension", "value", "spellings"),
    [
        ("rate", 1e12, ["1\u202f000 GB/s", "1 000 GB / sec", "8 terabits per second", "60 TB/minute", "1\u200bTB/s"]),
        ("seconds", 5e-3, ["5 msec", "5 milliseconds", "5000 usec"]),
        ("watts", 3000, ["3 kilowatts", "3 KW", "3000 Watts"]),
        ("usd", 5000, ["$5K", "5000 usd", "5,000 dollars"]),
        ("days", 14, ["2 weeks", "14 Days", "336 hours"]),
        ("share", 0.8, ["80 percent"]),
        ("percentile", 99, ["99th", "P99"]),
    ],
)
def test_units_in_words(dimension, value, spellings):
    assert [units.parse(text, dimension) for text in spellings] == [value] * len(spellings)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("workload.rate", "1.000,5 GB/s", "comma is ambiguous"),
        ("workload.rate", "1\u00a05 GB/s", "space inside the number"),
        ("workload.rate", "400 GBPS", "bits or bytes"),
        ("limits.power", "5 mw", "mW for milliwatts or MW"),
        ("workload.mtu", "9k", "in full"),
        ("requirements.percentile", 0.999, "write 99.9"),
        ("requirements.percentile", "p999", '"p99.9"'),
        ("requirements.percentile", 100, "to 99.99999;"),
        ("catalog.dram", {"Mine": {"like": "HBM4-8000"}, "MINE": {"bits": 8}}, "same part as Mine"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(key, value, cause):
    assert cause in refusal(hwfront.load, "radar", {key: value})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name =\u00a0"a"', "invisible no-break space"),
        ("name = “a”", "curly quotes"),
        ('```toml\nname = "a"\n```', "remove the ```"),
        ('extends = "C:\\Users\\a.toml"', "write paths with /"),
        ("[requirements]\nceiling = 0,8", "point for decimals"),
        ("[limits]\npractical = True", "lower case"),
        ('{"name": "a",\n}', "comma after the last"),
        ('{\n// mine\n"name": "a"}', "cannot hold comments"),
    ],
)
def test_a_slip_of_syntax_is_named(tmp_path, text, cause):
    (tmp_path / "mine").write_text(text, "utf-8")
    assert cause in refusal(hwfront.load, tmp_path / "mine")


def test_a_config_whose_numbers_went_through_a_spreadsheet():
    as_saved = CONFIG | {"hidden_size": 64.0, "vocab_size": "1000"}
    assert hwfront.describe_model(as_saved).parameters == hwfront.describe_model(CONFIG).parameters
    assert "whole number" in refusal(hwfront.describe_model, CONFIG | {"hidden_size": 64.5})


@pytest.mark.parametrize(
    ("name", "key", "bare", "with_unit"),
    [
        ("radar", "workload.rate", "32", "32 B/s"),
        ("radar", "workload.block", 4, "4 B"),
        ("radar", "limits.latency", 50, "50 s"),
        ("radar", "limits.max_rate.min", 64, "64 B/s"),
        ("radar", "limits.rack_power", 40, "40 W"),
        ("llama-70b-serving", "requirements.time_per_token", 50, "50 s"),
    ],
)
def test_an_implausible_bare_number_gets_a_warning(name, key, bare, with_unit):
    (warning,) = hwfront.load(name, {key: bare}).warnings
    assert key in warning and "bare number" in warning and not hwfront.load(name, {key: with_unit}).warnings


def test_so_do_a_components_figures_and_a_sweeps_ends(caplog):
    own = {"between": ["sram", "compute"], "options": {"v1.5": {"capacity": 32}}}
    assert "capacity" in hwfront.load("radar", {"components.mine": own}).warnings[0]
    hwfront.sweep("radar", start=8, stop=8, points=1, keep=["layout"])
    assert "start = 8: a bare number is in bytes a second" in caplog.text


def test_past_a_limit_the_refusal_names_it_as_the_manual_does(tmp_path):
    with (tmp_path / "big.toml").open("wb") as sparse:
        sparse.truncate(10**11)
    for depth in range(layers.MOST_EXTENDS + 1):
        (tmp_path / f"{depth}.toml").write_text(f'extends = "{depth - 1}.toml"' if depth else "workload.rate = 1e9")
    (tmp_path / "deep.json").write_text('{"a":' * 5000 + "1" + "}" * 5000)
    many = {"dram": {f"p{n}": {} for n in range(catalog.MOST_PARTS)}}
    wide = hwfront.load("radar", {"search.dram.count": {"min": 1, "max": 10**6}})
    long = hwfront.load("radar", {"search.layout": {"per_node": {"max": 1024}, "nodes": {"max": 10**6}}})
    assert hwfront.load(tmp_path / f"{layers.MOST_EXTENDS - 1}.toml")
    manual = shipped("docs/reference/input.md")
    for limit, message in [
        (f"{files.MOST_BYTES // 10**6} MB", refusal(hwfront.load, tmp_path / "big.toml")),
        (f"{layers.MOST_EXTENDS} files", refusal(hwfront.load, tmp_path / f"{layers.MOST_EXTENDS}.toml")),
        (f"{files.MOST_DEPTH} deep", refusal(hwfront.load, tmp_path / "deep.json")),
        (f"{catalog.MOST_PARTS:,} parts", refusal(hwfront.load, "radar", catalog=many)),
        (f"{Kind.most_options:,} options", refusal(hwfront.optimise, wide)),
        (f"{layouts.MOST_LAYOUTS:,} layouts", refusal(hwfront.optimise, long)),
        (f"{sweep.MOST_POINTS:,}", refusal(hwfront.sweep, "radar", points=10**9)),
        ("1,000,000", refusal(hwfront.load, "radar", {"design.layout.nodes": 10**9})),
    ]:
        assert limit in message and limit in manual


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "[bold red]a[/]", "a\x1b[31m\x1b]0;b\x07"])
def test_a_parts_name_stays_text_in_every_command(cli, tmp_path, name):
    document = tomllib.loads(shipped("scenarios/radar.toml")) | {"name": name}
    document["catalog"] = {"source": name, "dram": {name: {"like": "GDDR6-20000", "type": name}}}
    document["design"]["dram"]["part"], document["search"] = name, {"keep": ["layout"], "dram": {"part": [name]}}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(document))
    commands = [["evaluate"], ["optimise"], ["frontier"], ["size"], ["batch"], ["compare", "radar"], ["explain"]]
    for command in commands:
        text, table = cli(*command, "s.toml").output, cli(*command, "s.toml", "--csv").stdout
        assert "\x1b" not in text + table and "\x07" not in text + table
        assert name.partition("\x1b")[0] in text
        cells = [cell for row in csv.reader(io.StringIO(table)) for cell in row]
        assert not [cell for cell in cells if re.match(r"[=+@]|-(?!\d)", cell)]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("command", "status"), [("--help >/dev/full", 2), ("schema >/dev/full", 2), ("check - <&- >&-", 2), ("catalog", 0)]
)
def test_a_closed_pipe_or_a_full_disk_gives_no_traceback(command, status):
    reading, writing = os.pipe()
    os.close(reading)
    shell = ["sh", "-c", f'exec "$0" -m hwfront {command}', sys.executable]
    run = subprocess.run(shell, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert run.returncode == status and len(run.stderr.splitlines()) == bool(status), run.stderr
