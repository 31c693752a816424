"""Independent searches run in this process, in local ones, on a Dask cluster or on any Executor."""

from __future__ import annotations

import contextlib
import logging
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from hwfront.core.control import Control, cores
from hwfront.core.processes import Processes
from hwfront.core.scenario import Scenario
from hwfront.inputs import fields, layers
from hwfront.inputs.errors import InputError, Mistake
from hwfront.version import __version__

MOST_PROCESSES = 256
MOST_IN_FLIGHT = 1024
"""At most this many tasks are handed to an Executor of unknown size at one time."""
TRIES = 2
CONNECT_SECONDS = 10

K = TypeVar("K")
T = TypeVar("T")


@dataclass(frozen=True)
class Lost:
    """This stands in for the answer to a task whose worker died on every try."""

    reason: str


def portable(scenario: Scenario) -> Scenario:
    """Return the same scenario, with nothing left to read from this machine's files."""
    if isinstance(layers.get(scenario.stated, "workload.model"), str):
        return scenario.changed({"workload.model": scenario.to_dict()["workload"]["model"]})
    return scenario


def _attempt(version: str, task: Callable[[], T]) -> T | Exception:
    """Run a task on a worker. What it raises comes back as a value, so a future fails only if its worker does."""
    if version != __version__:
        return InputError(f"a worker has hwfront {__version__}, and this is {version}; install the same on all")
    try:
        return task()
    except Exception as error:
        return error


def _cluster(address: str, stack: contextlib.ExitStack) -> Executor:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(Mistake("scheduler", "needs Dask; pip install 'hwfront[cluster]'", address)) from None
    try:
        client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError, TypeError) as error:
        fix = "give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786"
        raise InputError(Mistake("scheduler", f"cannot be reached ({error}); {fix}", address)) from None
    if not client.nthreads():
        logging.getLogger("hwfront").warning("warning: the scheduler has no workers yet; waiting for one")
    executor: Executor = client.get_executor(pure=False)
    return executor


class Workers(contextlib.ExitStack):
    """This is a context in which tasks run. Nothing starts or connects until the first task."""

    def __init__(self, jobs: object = None, scheduler: object = None, executor: object = None) -> None:
        super().__init__()
        problems: list[Mistake] = []
        count = fields.read_value(fields.whole(MOST_PROCESSES, low=0), 1 if jobs is None else jobs, "jobs", problems)
        if scheduler is not None and not (isinstance(scheduler, str) and scheduler):
            problems.append(Mistake("scheduler", 'must be an address such as "tcp://10.0.0.5:8786"', scheduler))
        if executor is not None and not isinstance(executor, Executor):
            problems.append(Mistake("executor", "must be a concurrent.futures.Executor", executor))
        if sum(given is not None for given in (jobs, scheduler, executor)) > 1:
            problems.append(Mistake("", "give only one of jobs, scheduler and executor"))
        if problems:
            raise InputError(*problems)
        self._count: int = count or cores()
        self._address = scheduler if isinstance(scheduler, str) else None
        self._executor = executor if isinstance(executor, Executor) else None
        self.are_elsewhere = self._count > 1 or scheduler is not None or executor is not None
        """If this is false, tasks run in this process, one after another."""

    def _submit(self, task: Callable[[], T]) -> Future[T | Exception]:
        if self._executor is None:
            self._executor = _cluster(self._address, self) if self._address else self._local()
        try:
            return self._executor.submit(_attempt, __version__, task)
        except Exception as error:  # a broken pool, or a scheduler that has gone
            logging.getLogger("hwfront").warning(
                "warning: the workers are lost (%s); going on in a local process", error
            )
            self._executor = self._local()
            return self._executor.submit(_attempt, __version__, task)

    def _local(self) -> Executor:
        return self.enter_context(Processes(self._count))

    def run(
        self, keys: Iterable[K], task_for: Callable[[K], Callable[[], T]], control: Control
    ) -> Iterator[tuple[K, T | Exception | Lost]]:
        """Yield each key with its task's answer as they finish, until all have or `control` says to stop."""
        waiting = iter(keys)
        if not self.are_elsewhere:
            for key in waiting:
                if control.is_over():
                    return
                yield key, _attempt(__version__, task_for(key))
            return

        running: dict[Future[Any], tuple[K, int]] = {}
        finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

        def start(key: K, tries: int) -> None:
            future = self._submit(task_for(key))
            running[future] = key, tries
            future.add_done_callback(finished.put)

        try:
            while not control.is_over():
                room = 2 * self._count if isinstance(self._executor, Processes | None) else MOST_IN_FLIGHT
                fresh = list(islice(waiting, int(len(running) < room)))
                for key in fresh:
                    start(key, 1)
                if not running:
                    return
                try:
                    future = finished.get(block=not fresh, timeout=0.05)
                except queue.Empty:
                    continue
                key, tries = running.pop(future)
                failure = "it was cancelled" if future.cancelled() else future.exception()
                if failure is None:
                    yield key, future.result()
                elif tries < TRIES:
                    start(key, tries + 1)
                else:
                    yield key, Lost(f"its worker was lost: {failure}")
        finally:
            for future in running:
                future.cancel()
