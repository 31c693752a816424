"""Two pools of one part share their boards, racks and cloud instances. The pool that decodes is filled first."""

import numpy as np

from hwfront.core.arrays import Array, Column, Mask
from hwfront.core.formulas import Values
from hwfront.inputs.llm_keys import ON_DEMAND
from hwfront.systems.fleet.model import tenure


def _unused(first: Values) -> Column:
    """Count the places on a pool's last board that it has paid for and does not use."""
    is_bought = first["economics"].basis == "purchase"
    return np.asarray(is_bought * (first["bought"] - np.maximum(first["places"] - first["owned"], 0)))


def _share_instances(first: Values, second: Values, may_share: Mask) -> None:
    """Let the first pool rent the instances of both, where that is cheaper and one's groups pack into the other's."""
    narrow, wide = (each(first["width"], second["width"]) for each in (np.minimum, np.maximum))
    counts, usd = first["instance_counts"], first["instance_usd"]
    together = tenure.instances_needed(first["added"] + second["added"], wide, counts, usd)
    apart = tenure.least_rent(first["instances"], usd) + tenure.least_rent(second["instances"], usd)
    packs = may_share & (wide % narrow == 0) & (first["added"] > 0)
    is_shared = (packs & (tenure.least_rent(together, usd) < apart))[..., None]
    first["instances"] = np.where(is_shared, together, first["instances"])
    second["instances"] = np.where(is_shared, 0.0, second["instances"])


def share(first: Values, second: Values, is_known: Mask | bool = True) -> None:
    """Where two pools have the same part, give the second as many whole replicas as fit in what the first leaves."""
    is_same, width = np.logical_and(first["chip"].serial == second["chip"].serial, is_known), second["width"]
    if first["economics"].basis == ON_DEMAND:
        _share_instances(first, second, is_same)
    fits = np.where(width <= second["chip"].sold_in, _unused(first) // width * width, 0.0)
    second.update(left_over=is_same * fits, nodes_beside=is_same * first["housed_nodes"])


def least_beside(first: Values, figure: str, alone: Column, fluid: Column) -> Array:
    """Return a bound on what a second pool of the same part adds to a figure, from two bounds on it by itself.

    Sharing saves at most the price of one board, or a rack. On demand it may save all but the `fluid` rent, less that
    of the first pool's idle places.
    """
    chip, economics = first["chip"], first["economics"]
    if economics.basis == ON_DEMAND and figure == "cost":
        idle_an_hour = first["rent_an_hour"] - first["added"] * chip.price
        return np.asarray(np.maximum(fluid - idle_an_hour * first["hours"], 0))
    usd = np.nan_to_num((_unused(first) > 0) * chip.sold_in * (chip.price + chip.host_usd))
    saved = {"capital": usd, "cost": usd / economics.years, "racks": 2.0}.get(figure, 0.0)
    return np.asarray(np.maximum(np.maximum(alone, fluid) - saved, 0))
