import csv
import html
import os
import re
from pathlib import Path
from weakref import WeakKeyDictionary

import pytest
from click.testing import CliRunner
from hypothesis import settings

from hwfront.apps.cli.main import main
from hwfront.core.control import Control
from hwfront.solve import proof

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]
CHECK = Control.check
SLOW_FILES = {
    "test_agreement.py",
    "test_answers.py",
    "test_assistant.py",
    "test_batch.py",
    "test_brute_force.py",
    "test_bursts.py",
    "test_chip.py",
    "test_conflicts.py",
    "test_docs.py",
    "test_fleet_search.py",
    "test_fleets.py",
    "test_input_as_written.py",
    "test_mixes.py",
    "test_properties.py",
    "test_report.py",
    "test_report_browser.py",
    "test_search.py",
    "test_search_exactness.py",
    "test_serve_browser.py",
    "test_tasks.py",
    "test_verdicts.py",
}
"""The files that `make quick` leaves out. They drive a browser, start processes or enumerate spaces."""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in SLOW_FILES:
            item.add_marker("slow")


@pytest.fixture
def reference():
    """The folder of other people's reference data, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout")
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, stdin=None: CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


@pytest.fixture(params=["cp-sat", "enumeration"])
def solver(request):
    return request.param


def without_warm_start(monkeypatch):
    """Leaves CP-SAT to find every design itself, with no budget to run out of."""
    monkeypatch.setattr(proof, "WARM_START", 1)
    monkeypatch.setattr(proof, "BUDGET", 100.0)


def stop_after(monkeypatch, checks):
    """Give each request a time limit that comes at a set point of its search, whatever the machine's speed."""
    made = WeakKeyDictionary()

    def check(control):
        made[control] = made.get(control, 0) + 1
        if made[control] > checks:
            control.stopped = control.stopped or "time limit"
        CHECK(control)

    monkeypatch.setattr(Control, "check", check)
    monkeypatch.setattr(Control, "limit_if_unlimited", lambda *_: None)


def seeds(usual):
    """Return a seeded test's usual seeds, or the range that HWFRONT_SEEDS gives as FIRST:END."""
    stated = os.environ.get("HWFRONT_SEEDS")
    return range(*map(int, stated.split(":"))) if stated else usual


def words_of(page):
    """Return the text of some HTML, with single spaces."""
    return " ".join(html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def read_csv(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def few(cases, usual):
    """Return a test's cases, with all but the `usual` ones left to `make long`. `usual` is a list or a slice."""
    cases = list(cases)
    kept = cases[usual] if isinstance(usual, slice) else usual
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=[] if case in kept else pytest.mark.long)
        for case in cases
    ]
