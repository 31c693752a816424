"""The documented examples run, the links lead somewhere, and a built wheel works away from the checkout."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
import zipfile

import pytest
from conftest import ROOT

import hwfront

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_is_true(page, cli):
    text = page.read_text("utf-8")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            scenario = hwfront.load(tomllib.loads(code))
            assert hwfront.optimise(scenario, "cost").status == "optimal" and not scenario.warnings
        else:
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "hwfront" and cli(*arguments).exit_code == (3 if "exit status 3" in line else 0), line
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    assert all(f"docs/{page.name}" in PAGES[0].read_text("utf-8") for page in PAGES[1:])


def test_a_wheel_carries_its_data(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = "import hwfront as h; print(h.__file__, h.optimise('radar', 'balanced').status, h.accuracy().passed)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.split() == [str(tmp_path / "site" / "hwfront" / "__init__.py"), "optimal", "True"], run.stderr
