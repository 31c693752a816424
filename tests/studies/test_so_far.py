"""A running search shows its designs and a true bound, in a terminal too, and showing changes no answer."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import random_socs
from spaces import vectors

import hwfront
from hwfront.core.control import OPERATOR, Operator
from hwfront.studies import so_far
from hwfront.systems.graph.search import placing
from hwfront.views.text import as_text

NAMES = ["power", "area", "cost"]
SMALL_SOC = random_socs.soc(1, workloads=3, tasks=2, engines=3, modes=2, parts=2, choices=2, most=4)
NODES = {"search.process.part": ["7nm", "16nm", "28nm"]}
SYSTEMS = {
    "tasks": lambda: hwfront.load(random_socs.with_budgets(SMALL_SOC, 0.75)),
    "stream": lambda: hwfront.load("radar", {"limits.accelerators": 2}, keep=["host_dram", "host_link", "sram"]),
    "nodes": lambda: hwfront.load("radar", NODES, keep=["layout", "host_dram", "host_link", "sram"]),
    "fleet": lambda: hwfront.load("small-model-card"),
}


@contextlib.contextmanager
def watching(monkeypatch, on_found):
    monkeypatch.setattr(so_far, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(so_far, "MOST_SHARE", np.inf)
    monkeypatch.setattr(placing, "FEW_PLACEMENTS", 1)
    token = OPERATOR.set(Operator(lambda *_: None, on_found))
    try:
        yield
    finally:
        OPERATOR.reset(token)


@pytest.mark.parametrize("kind", SYSTEMS)
def test_each_bound_that_is_shown_holds_of_the_finished_front(kind, monkeypatch):
    scenario, shown, document = SYSTEMS[kind](), [], so_far.FrontSoFar.document
    names = ["power", "cost"] if kind == "fleet" else NAMES

    def noting(self):
        page = document(self)
        shown.append((self.front.points.T.copy(), self.reached))
        return page

    monkeypatch.setattr(so_far.FrontSoFar, "document", noting)
    with watching(monkeypatch, lambda _: None):
        watched = hwfront.frontier(scenario, names, 0, workers=1)
    assert watched.to_dict() == hwfront.frontier(scenario, names, 0, workers=1).to_dict()
    bounded = [(points, reached) for points, reached in shown if reached < np.inf]
    assert bounded or kind == "nodes"
    for points, reached in bounded:
        assert (points[:, None] / vectors(watched.points, names)).max(axis=2).min(axis=0).max() <= 1 + reached + 1e-6
    assert any(len(points) for points, _ in shown)


def test_the_best_so_far_is_shown_with_a_true_gap_and_taken_away_at_the_end(monkeypatch):
    scenario, pages = SYSTEMS["tasks"](), []
    with watching(monkeypatch, lambda page: pages.append(as_text(page, 200))):
        least = hwfront.optimise(scenario, "area", workers=1).best.metrics["area_mm2"]
    gaps = re.findall(r"The best so far: area ([\d.]+) mm².* up to ([\d.]+) % better", "".join(pages))
    assert gaps and not pages[-1].strip()
    assert all(float(area) * (1 - float(gap) / 100) <= least * 1.01 for area, gap in gaps)  # both are rounded


def test_a_maximum_rate_is_shown_as_itself_and_not_as_its_inverse(monkeypatch):
    scenario, pages = SYSTEMS["stream"](), []
    with watching(monkeypatch, lambda page: pages.append(as_text(page, 200))):
        front = hwfront.frontier(scenario, ["cost", "max_rate"], "10%")
    assert front.points[front.extremes["max_rate"]].shown("max_rate") in pages[-2]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_shows_the_designs_so_far_and_ctrl_c_keeps_them(tmp_path):
    (path := tmp_path / "soc.json").write_text(json.dumps(random_socs.soc(0, workloads=9)))
    ours, theirs = os.openpty()
    command, seen = [sys.executable, "-m", "hwfront", "frontier", path, "--json", "--resolution", "0"], b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(theirs)
        while not (shown := re.search(rb"\d+ designs? so far.*best for", seen, re.DOTALL)):
            seen += os.read(ours, 65536)
        run.send_signal(signal.SIGINT)
        front = json.loads(run.stdout.read())
    os.close(ours)
    assert shown and (run.returncode, front["stopped"]) == (130, "interrupted") and front["points"]


def test_four_objectives_have_a_coarser_default_resolution_which_is_stated():
    scenario = hwfront.load("radar", keep=["layout", "host_dram", "host_link", "sram", "dram"])
    front = hwfront.frontier(scenario, [*NAMES, "latency"])
    assert (front.status, front.resolution) == ("complete", 0.05) and "to within 5 %" in str(front).replace("\n", " ")
    assert hwfront.frontier(scenario, NAMES).resolution == 0.005
    assert hwfront.frontier(scenario, [*NAMES, "latency"], "2%").resolution == 0.02
