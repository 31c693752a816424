"""The columns of the option matrix say what each option adds to the system's totals.

Most columns add over the slots, and a few take the largest. No metric but `rack_power` improves when a column rises.
So the least of each column gives a lower bound, which is what the search relies on. With several modes or paths, a
column comes once for each, with its number after a space.
"""

from functools import cache

import numpy as np

from hwfront.core.arrays import Array, Column, Mask
from hwfront.systems.components.table import speed

Columns = dict[str, Array]
SETTINGS = (
    *("per_die", "assembly_loss", "interposer", "several_dies"),
    *("overhead", "pue", "facility_usd_per_w", "per_rack_w", "per_cooling_w"),
    *("leakage_scale", "theta", "inlet"),
)
"""These columns multiply others. With these fixed, most metrics are convex in the rest."""
_MAXIMA = frozenset(
    (
        "load",
        "fullness",
        "wait",
        "scatter_wait",
        "wait_excess",
        "burst_wait",
        "longest_service",
        "backlog",
        "network_fill",
        "entry",
        *SETTINGS,
    )
)
AT_FULL_LOAD = ("full_w", "cards_full_w", "node_w", "one_card_w", "one_die_w")
"""These are watts, with one column for each mode. The system's figure is the worst mode's."""
ADDITIVE = frozenset(("watts", "working_w", *AT_FULL_LOAD, "delay", "excess", "own_wait_excess", "worst_case", "claim"))
"""To these columns, a set of uses adds at least the sum of what each adds alone to a slot already working.

Part of `excess` may instead come as `delay`, which counts for at least as much in every figure.
"""
_PRICED = ("usd", "packaged_usd", "assembly_usd", "interposer_mm2")
_PRACTICAL = ("link_slowness", "feed", "tiling", "smallness")
AT_REST = ("idle_w", "flat_out_w", "die_w", "area", "edge", "height", *_PRICED, *_PRACTICAL)
WITH_THE_WORK = ("joules", "die_joules", "area_per_rate", "edge_per_rate", "entering", "leaving")
"""These figures of an OptionTable grow with the work, where those AT_REST do not."""


def stem(column: str) -> str:
    return column.partition(" ")[0]


@cache
def is_maximum(column: str) -> bool:
    return stem(column) in _MAXIMA


def totals(columns: Columns) -> Columns:
    """Return each column's total over its first axis, which is the slots'."""
    matrix = np.array(list(columns.values()))
    both = zip(columns, matrix.max(axis=1), matrix.sum(axis=1), strict=True)
    return {name: most if is_maximum(name) else total for name, most, total in both}


def placed(
    f: Columns,
    on_host: Mask,
    in_node: Column,
    nodes: Column,
    most_nodes: float,
    is_working: Mask,
    mean_w: Array,
    peak: Columns,
) -> Columns:
    """Return the columns of options with the figures `f`, where a node has `in_node` copies of each.

    `peak` has each figure WITH_THE_WORK times the whole system's peak rate, with the modes as its first axis. For one
    layout, `nodes` equals `most_nodes`. Otherwise each column is a lower bound over a range of layouts: figures of the
    whole system grow with the count and take `nodes`, and figures of one copy shrink and take `most_nodes`.

    `is_working` says, by mode, whether any running task uses the option. Only then does it count flat out:
    full load = idle + max(flat out, peak rate × energy) in such a mode, and idle in the others. Where `idle_w` has a
    row for each mode, `mean_idle_w` is its average.
    """
    count, most = in_node * nodes, in_node * most_nodes
    flat_out_w = np.where(is_working, f["flat_out_w"], 0.0)
    die_w = np.where(is_working, f["die_w"], np.minimum(f["die_w"], f["idle_w"]))
    full_w = count * f["idle_w"] + np.maximum(count * flat_out_w, peak["joules"])
    one_full_w = f["idle_w"] + np.maximum(flat_out_w, peak["joules"] / most)
    area, edge = peak["area_per_rate"].max(axis=0), peak["edge_per_rate"].max(axis=0)
    by_mode = {
        "full_w": full_w,
        "cards_full_w": full_w * ~on_host,
        "node_w": one_full_w * in_node,
        "one_card_w": one_full_w * ~on_host,
        "one_die_w": die_w + peak["die_joules"] / most,
    }
    return {
        "watts": count * f.get("mean_idle_w", f["idle_w"]) + mean_w,
        "working_w": mean_w,
        **{f"{n} {m}" if len(full_w) > 1 else n: row for n, rows in by_mode.items() for m, row in enumerate(rows)},
        "one_area": f["area"] + area / most,
        "one_edge": f["edge"] + edge / most,
        "all_area": count * f["area"] + area,
        "all_edge": count * f["edge"] + edge,
        **{name: count * f[name] for name in _PRICED},
        **{f"one_{name}": f[name] for name in _PRICED[1:]},
        "entry": speed(np.maximum(peak["entering"], peak["leaving"]).max(axis=0) / most),
        **{name: f[name] for name in (*SETTINGS, *_PRACTICAL)},
    }
