"""Within `confined_to`, no input comes from outside the folder."""

import json

import pytest

import hwfront
from hwfront.inputs.files import confined_to

SHAPE = {"layers": 2, "hidden": 256, "heads": 4, "ffn": 1024, "vocab": 1000}
INPUTS = {
    "s.toml": 'extends = "starter"\n',
    "parts.toml": "[constants]\nmost_accelerators.practical = 64\n",
    "log.csv": "time,bytes\n0,4096\n1,4096\n2,4096\n",
    "model.json": json.dumps(SHAPE),
    "aim.toml": 'priority = ["cost"]\n',
}
STREAM = {"rate": "1 GB/s"}
READERS = {
    "s.toml": lambda path: hwfront.load({"extends": path}),
    "parts.toml": lambda path: hwfront.load({"workload": STREAM, "catalog": path}),
    "log.csv": lambda path: hwfront.load({"workload": {"trace": path}}),
    "model.json": hwfront.describe_model,
    "aim.toml": lambda path: hwfront.formulate({"workload": STREAM}, path),
}


@pytest.fixture
def inside(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    for name, text in INPUTS.items():
        for folder in (tmp_path, tmp_path / "work"):
            (folder / name).write_text(text)
        (tmp_path / "work" / f"link-{name}").symlink_to(tmp_path / name)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.mark.parametrize("name", INPUTS)
def test_a_file_outside_is_refused_by_any_path(inside, name):
    read = READERS[name]
    read(f"../{name}")  # unconfined, which also fills any cache
    with confined_to(inside):
        read(name)
        for path in (f"../{name}", str(inside.parent / name), f"link-{name}"):
            with pytest.raises(hwfront.InputError, match="outside the working folder"):
                read(path)
    read(f"../{name}")


def test_standard_input_is_not_read(inside):
    with confined_to(inside), pytest.raises(hwfront.InputError, match="standard input: cannot be read here"):
        hwfront.load("-")
