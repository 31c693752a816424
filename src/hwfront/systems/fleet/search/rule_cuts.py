"""This module finds the boxes in which every design breaks one of the scenario's rules."""

import numpy as np

from hwfront.core import rules
from hwfront.core.arrays import Mask
from hwfront.core.choices import Choice, Span
from hwfront.core.rules import Condition
from hwfront.systems.fleet.model.candidates import OPEN, Boxes, FleetCandidates, as_number


class RuleCuts:
    def __init__(self, candidates: FleetCandidates) -> None:
        self.candidates = candidates
        self.groups = [group for rule in candidates.scenario.rules.values() for group in rules.forbidden(rule)]
        self._by_node: dict[tuple[str, str, Choice], tuple[Mask, Mask]] = {}

    def _verdict(self, boxes: Boxes, slot: str, name: str, choice: Choice) -> tuple[Mask, Mask]:
        """Return whether every design of a box has its field in the choice, and whether none has."""
        key, candidates = f"{slot}.{name}", self.candidates
        if key in boxes:
            low, high = boxes[key], boxes.columns.get(f"{key}.max", boxes[key])
            if isinstance(choice, Span):
                least, most = choice.min or 0, np.inf if choice.max is None else choice.max
                inside, outside = (low >= least) & (high <= most), (high < least) | (low > most)
            else:
                listed = np.isin(low, [as_number(name, value) for value in choice])
                inside, outside = listed & (low == high), ~listed & (low == high)
            return inside & (low != OPEN), outside & (low != OPEN)
        if slot not in candidates.trees:
            return np.zeros(len(boxes), dtype=bool), np.ones(len(boxes), dtype=bool)
        if (slot, name, choice) not in self._by_node:
            kd_tree, condition = candidates.trees[slot], Condition(slot, {name: choice})
            flags = [condition.holds(candidates.scenario, row) for row in kd_tree.rows]
            self._by_node[slot, name, choice] = (
                kd_tree.everywhere(flags),
                kd_tree.everywhere([not flag for flag in flags]),
            )
        (inside, outside), pick = self._by_node[slot, name, choice], candidates.pick(boxes, slot)
        return inside[pick.nodes] & pick.present, outside[pick.nodes] | ~pick.present

    def _holds(self, boxes: Boxes, condition: Condition) -> Mask:
        inside, outside = zip(
            *(self._verdict(boxes, condition.slot, *item) for item in condition.choices.items()), strict=True
        )
        return np.asarray(np.any(outside, axis=0) if condition.negated else np.all(inside, axis=0))

    def broken(self, boxes: Boxes) -> Mask:
        result = np.zeros(len(boxes), dtype=bool)
        for group in self.groups:
            result |= np.all([self._holds(boxes, condition) for condition in group], axis=0)
        return result
