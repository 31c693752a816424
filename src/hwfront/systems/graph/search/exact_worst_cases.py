"""This module makes the worst cases of one placement into metrics, whose columns are the times of its steps.

No worst case falls when a step's time rises, so bounds and dominance hold for these metrics as for all others.
"""

from collections.abc import Collection
from functools import partial

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.formulas import Metric, Metrics
from hwfront.systems.graph.model.columns import Columns
from hwfront.systems.graph.scheduling.response_times import StepTimes
from hwfront.systems.graph.scheduling.step_table import StepTable


def _of_a_path(task: int, at_least: Array, by_task: Array) -> Array:
    return np.asarray(np.maximum(at_least, by_task[task]))


class ExactWorstCases:
    def __init__(self, table: StepTable) -> None:
        """The table has one placement of each task."""
        self.table, matrix = table, table.matrix
        service, delay = table.by_option()
        self.columns: Columns = {}
        self._reads: list[dict[str, tuple[int, int, int]]] = []
        """This has, for each mode, the columns that it reads. Each is a service or a delay, of one task's step."""
        for mode, speed in enumerate(matrix.speed):
            self._reads.append({})
            for kind, times in enumerate((service / speed, delay)):
                for task, step in np.argwhere(times.any(axis=2)).tolist():
                    is_own = not kind and (speed[service[task, step] > 0] != 1).any()
                    name = f"step {kind} {task} {step}" + (f" {mode}" if is_own else "")
                    self.columns[name], self._reads[-1][name] = times[task, step], (kind, task, step)

    def _analysed(self, mode: int, *columns: Array) -> Array:
        modes: Indices = np.full(np.size(columns[0]), mode)
        times = np.zeros((2, len(modes), *self.table.server[:, 0].shape))
        for (kind, task, step), column in zip(self._reads[mode].values(), columns, strict=True):
            times[kind, :, task, step] = column
        server, scheduler = (
            np.broadcast_to(each[:, 0], times[0].shape) for each in (self.table.server, self.table.scheduler)
        )
        return self.table.worst_cases(StepTimes(times[0], times[1], server, scheduler), modes)

    def metrics(self, read: Collection[str]) -> Metrics:
        """Return the system's metrics, with the exact latency of each path whose lower bound is among some columns."""
        system = self.table.system
        modes = (
            Metric(f"worst_cases {m}", "s", tuple(own), partial(self._analysed, m)) for m, own in enumerate(self._reads)
        )
        paths = (
            Metric(f"latency{case.suffix}", "s", (name, f"worst_cases {case.mode}"), partial(_of_a_path, case.path[-1]))
            for case in system.cases
            if (name := f"worst_case{case.suffix}") in read and self._reads[case.mode]
        )
        return system.metrics.overlaid(modes, paths)
