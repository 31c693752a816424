"""The documented examples run, the links lead somewhere, and a built wheel works away from the checkout."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT

import hwfront
from hwfront.apps.assistant.tools import Workbench
from hwfront.apps.web import regions
from hwfront.apps.web.drafts import Workspace
from hwfront.apps.web.messages import ViewRequest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_is_true(page, cli):
    """A TOML block that starts `# NAME.toml` is saved so. A text block quotes what the commands before it print."""
    text, printed = page.read_text("utf-8"), ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            if named := re.match(r"# (\S+\.toml)\n", code):
                Path(named[1]).write_text(code, "utf-8")
            scenario = hwfront.load(named[1] if named else tomllib.loads(code))
            found = hwfront.optimise(scenario, "cost")
            assert found.status == ("among-candidates" if "pools" in found.best.design else "optimal")
            assert not scenario.warnings
        elif language == "text":
            assert all(line in printed for line in code.splitlines()), printed
        else:
            printed = ""
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                run = cli(*arguments)
                assert program == "hwfront" and run.exit_code == (3 if "exit status 3" in line else 0), line
                printed += run.stdout
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    assert all(page.relative_to(ROOT).as_posix() in PAGES[0].read_text("utf-8") for page in PAGES[1:])


def test_the_readmes_pictures_are_current(tmp_path):
    """If not, run `python docs/pictures/make.py`."""
    folder = ROOT / "docs" / "pictures"
    subprocess.run([sys.executable, folder / "make.py", tmp_path], check=True)
    for name in ("front.svg", "sweep.svg"):
        kept, fresh = (re.findall(r">([^<]+)</text>", (each / name).read_text("utf-8")) for each in (folder, tmp_path))
        assert kept == fresh != [] and f"(docs/pictures/{name})" in PAGES[0].read_text("utf-8")


def test_a_wheel_carries_its_data(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = "import hwfront as h; print(h.__file__, h.optimise('radar', 'balanced').status)"
    code += "; print(h.accuracy(quick=True).passed)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.split() == [str(tmp_path / "site" / "hwfront" / "__init__.py"), "optimal", "True"], run.stderr


def test_the_page_of_keys_is_current_and_gives_each_a_meaning():
    """If not, run `python docs/reference/make_keys.py`."""
    maker = runpy.run_path(ROOT / "docs" / "reference" / "make_keys.py")
    assert maker["page"]() == (ROOT / "docs" / "reference" / "keys.md").read_text("utf-8")
    assert all(key.meaning for _, keys in maker["sections"]() for key in keys.values())


def test_a_keys_meaning_reaches_the_schema_the_assistant_and_the_page():
    meaning = hwfront.load("starter").system.keys["workload.block"].meaning
    (bench := Workbench()).load_example("starter")
    form = regions.view(Workspace(".", "", "starter"), ViewRequest(state={}))["regions"]["fields"]
    assert "unit of work" in meaning
    assert all(meaning in text for text in (json.dumps(hwfront.schema()), bench.describe_keys("workload"), form))
