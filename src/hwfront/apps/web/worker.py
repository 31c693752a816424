"""A process that runs one job, so that a search neither slows the page nor outlives the wish for it.

It reads the site and the request from standard input, a line each, and writes a line of JSON for each event.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

import hwfront.solve.cpsat  # noqa: F401  (loaded while the process waits for its job)
from hwfront.apps.web import jobs, regions
from hwfront.apps.web.drafts import Workspace
from hwfront.apps.web.messages import JobRequest
from hwfront.core.control import OPERATOR, Operator
from hwfront.inputs import files
from hwfront.inputs.errors import InputError, printable
from hwfront.inputs.fields import Data

PROGRESS_SECONDS = 0.1


def _send(event: Data) -> None:
    print(json.dumps(event), flush=True)


class _Progress:
    last = 0.0

    def __call__(self, doing: str, share: float | None) -> None:
        if time.monotonic() > self.last + PROGRESS_SECONDS:
            self.last = time.monotonic()
            _send({"doing": printable(doing), "share": share})


def _end_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def answer(site: Workspace, request: JobRequest) -> Data:
    """Run a job, and return its last event: what it found, or why it found nothing."""
    try:
        with files.confined_to(Path(site.folder)):
            return jobs.JOBS[request.job](jobs.Job(site, request, _send))
    except InputError as error:
        return {"errors": regions.errors(error)}
    except Exception as error:
        return {"errors": regions.fault(error)}


def main() -> None:
    if not (line := sys.stdin.buffer.readline()):
        return
    site, request = Workspace(**json.loads(line)), JobRequest.model_validate_json(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    if sys.platform != "win32":
        os.nice(5)
    OPERATOR.set(Operator(_Progress()))
    _send(answer(site, request) | {"done": True})


if __name__ == "__main__":
    main()
