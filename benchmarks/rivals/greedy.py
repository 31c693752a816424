"""Greedy screening, the method of the Hardware System Design Explorer."""

import itertools

import numpy as np

import hwfront
from hwfront.core.evaluation import evaluate_design
from hwfront.systems.graph.search.domains import Domains
from rivals.model import OBJECTIVES

RAISED = {"compute": "tops", "sram": "banks", "host_dram": "count", "host_cpu": "cores"}
RAISED |= {"ingress": "count", "egress": "count"}
SHORTLIST = {"dram": 6, "host_link": 3, "interconnect": 3, "scale_up": 2, "scale_out": 2}


def held(scenario):
    """The scenario with the method's choices: the given layout, and compute and the host raised until they fit."""
    design, ranges = {slot: dict(values) for slot, values in scenario.design.items()}, Domains(scenario)
    for slot, name in RAISED.items():
        if name in design.get(slot, {}):
            for value in [design[slot][name], *(v for v in ranges.values(slot, name) if v > design[slot][name])]:
                design[slot][name] = value
                load = evaluate_design(scenario, design).components.get(slot)
                if load is None or load.utilisation <= scenario.requirements.ceiling:
                    break
    raised = hwfront.load(scenario, {f"design.{slot}": design[slot] for slot in RAISED if slot in design})
    return hwfront.load(raised, keep=[slot for slot in design if slot not in (*SHORTLIST, "package")])


def screen(model):
    """The least of each objective that it finds in a `held` space; infinite where it finds nothing."""
    if not model.matrices:
        return np.full(len(OBJECTIVES), np.inf)
    chain, nodes, _, fitting = model.only_layout()
    if not all(map(len, fitting.values())):
        return np.full(len(OBJECTIVES), np.inf)
    page = model.matrices[chain]
    given = page.rows_of(hwfront.evaluate(model.scenario).design) or [rows[0] for rows in fitting.values()]

    def shortlist(index, slot, objective):
        """The best parts, each at its best size, with every other slot as given. Any number of dies will do."""
        if slot not in SHORTLIST:
            return fitting[slot]
        designs = np.repeat(np.array(given)[:, None], len(fitting[slot]), axis=1)
        designs[index] = fitting[slot]
        best = {}
        for row in fitting[slot][np.argsort(model.judge(chain, designs, nodes)[0][:, objective], kind="stable")]:
            best.setdefault(page.matrix.options[slot].rows[row - page.matrix.rows[slot].start]["part"], row)
        return list(best.values())[: SHORTLIST[slot]]

    found = []
    for objective in range(len(OBJECTIVES)):
        lists = [shortlist(index, slot, objective) for index, slot in enumerate(fitting)]
        figures, broken = model.judge(chain, np.array(list(itertools.product(*lists))).T, nodes)
        found.append(figures[broken == 0, objective].min(initial=np.inf))
    return np.array(found)
