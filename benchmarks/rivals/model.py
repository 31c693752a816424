"""The product's own tables and metrics, applied to a whole population of designs at once, with no pruning."""

import copy
from types import SimpleNamespace

import numpy as np

from hwfront.core.arrays import TOLERANCE
from hwfront.core.formulas import Values
from hwfront.systems.graph.model import timing
from hwfront.systems.graph.model.columns import is_maximum
from hwfront.systems.graph.model.usage import Loading
from hwfront.systems.graph.search.layouts import Region
from hwfront.systems.graph.search.space import GraphSpace

OBJECTIVES = ("power", "area", "cost")
CLOSE = 0.005
"""The default resolution of a front."""
SAME = 1e-8


def _layouts(chain, nodes):
    """As `Layout`, for an array of node counts."""
    accelerators = chain.per_node * nodes
    joined = np.minimum(chain.domain or accelerators, accelerators)
    together = np.ceil(joined / chain.per_node)
    return SimpleNamespace(
        rounds={"in domain": 2 * np.log2(joined), "across domains": 2 * np.log2(accelerators / joined)},
        per_node=chain.per_node,
        nodes=nodes,
        accelerators=accelerators,
        joined=joined,
        nodes_together=together,
        domain=joined,
    )


def _taken(holder, rows):
    """A copy in which each array over the options has only these rows."""
    taken, size = copy.copy(holder), holder.load.shape[-1]
    vars(taken).update({n: a[..., rows] for n, a in vars(holder).items() if getattr(a, "shape", ())[-1:] == (size,)})
    return taken


def _over(value, bound):
    """0 within the bound, and beyond it a slope that an optimiser can follow."""
    ratio = np.nan_to_num(value / bound, nan=1e9, posinf=1e9)
    return np.where(ratio > 1 + TOLERANCE, np.log(np.maximum(ratio, 1)), 0.0)


class Model:
    """A design is a chain of layouts, a number of nodes, and for each slot a row of that chain's sheet."""

    def __init__(self, scenario):
        self.scenario, self.instance = scenario, GraphSpace(scenario).instance
        self.problem, self.matrices = self.instance.system, self.instance.candidates.matrices
        if self.instance.floors or any(cut.on_layout for each in self.matrices.values() for cut in each.rule_cuts):
            raise NotImplementedError("lower limits, and rules about the layout")

    def columns(self, chain, rows, nodes):
        """Of each of these rows, at its own number of nodes."""
        choices, (whole, least_nodes) = self.matrices[chain], self.instance.loaded(chain)
        usage = _taken(choices.usage, rows)
        usage.figures, usage.size = {name: column[rows] for name, column in usage.figures.items()}, len(rows)
        loading = Loading(usage, self.problem, chain.per_node)
        columns = loading.columns(nodes, nodes)
        if self.instance.timed:
            usage.stages = _taken(whole.usage.stages, rows)
            columns |= timing.Timing(loading, _layouts(chain, nodes), nodes).columns(self.problem.cases[0])
        widest = np.full(len(choices.order), np.inf)
        for slot, (table, *_) in choices.matrix.tables.items():
            widest[choices.matrix.rows[slot]] = table.limits.get("max_domain", np.inf)
        columns["misfit"] = _over(least_nodes[rows], nodes) + _over(
            chain.domain or chain.per_node * nodes, widest[rows]
        )
        return columns | {f"rule {index}": cut.flags[rows] for index, cut in enumerate(choices.rule_cuts)}

    def fold(self, chain, nodes, totals):
        """(a row of objectives for each design, how far each is from feasible)"""
        values = Values(self.problem.metrics, self.problem.inputs(_layouts(chain, nodes)) | totals)
        cuts = [(f"rule {index}", cut.count - 0.5) for index, cut in enumerate(self.matrices[chain].rule_cuts)]
        broken = sum(_over(values[name], bound) for name, bound in (*self.instance.ceilings, *cuts))
        figures = np.column_stack([values[name] for name in OBJECTIVES])
        return np.nan_to_num(figures, nan=1e30, posinf=1e30), totals["misfit"] + broken

    def judge(self, chain, rows, nodes):
        """As `fold`. `rows` has the shape (slots, designs), and `nodes` is one number or one for each design."""
        nodes = np.broadcast_to(nodes, rows.shape[1]).astype(float)
        with np.errstate(all="ignore"):
            columns = self.columns(chain, rows.ravel(), np.tile(nodes, len(rows)))
            by_slot = {name: column.reshape(rows.shape) for name, column in columns.items()}
            return self.fold(chain, nodes, {n: c.max(0) if is_maximum(n) else c.sum(0) for n, c in by_slot.items()})

    def only_layout(self):
        """Of a space that keeps its layout: (chain, nodes, every row's columns, each slot's rows that fit alone)."""
        ((chain, page),) = self.matrices.items()
        (nodes,), every = chain.counts.astype(float), np.arange(len(page.matrix.slot_of))
        with np.errstate(all="ignore"):
            columns = self.columns(chain, every, np.full(len(every), nodes))
        fitting = {slot: every[rows][columns["misfit"][rows] == 0] for slot, rows in page.matrix.rows.items()}
        return chain, nodes, columns, fitting

    def design(self, chain, rows, nodes):
        index = int(np.searchsorted(chain.counts, nodes))
        return self.matrices[chain].design(Region(chain, index, index).layout, rows, [0])


def distance(front, points):
    """For each point of `front`, the least ε such that one of `points` is within 1 + ε of it on every objective."""
    return (points[None] / front[:, None]).max(axis=2).min(axis=1, initial=np.inf) - 1
