"""A workload of a graph is a stream, or a set of tasks."""

from dataclasses import dataclass

from hwfront.inputs.stream_keys import Requirements, Stream
from hwfront.inputs.units import Dimension
from hwfront.systems.work.flows import Task


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    key: str
    """This is the key of its table in the scenario."""
    rate: float
    """This is in units of work a second, which are a stream's bytes or else items."""
    stream: Stream
    """This says how its data moves."""
    requirements: Requirements
    latency_key: str
    """Its budget is stated at this key."""
    tasks: tuple[Task, ...] = ()
    """This is empty for a stream, whose one task the template gives."""
    release_jitter: float = 0.0
    """An item arrives at most this many seconds after its time."""
    priority: int | None = None

    @property
    def unit(self) -> Dimension:
        """This is the unit of its rate."""
        return "items" if self.tasks else "rate"

    @property
    def is_guaranteed(self) -> bool:
        return self.requirements.deadline == "guaranteed"

    @property
    def items_per_s(self) -> float:
        return self.rate / self.stream.block

    def key_of(self, task: Task) -> str:
        """Return the dotted key of a task's table. A stream's one task has no table but the workload's."""
        return f"{self.key}.tasks.{task.name}" if self.tasks else self.key
