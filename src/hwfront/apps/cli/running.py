"""This module runs a command, and takes care of its progress, Ctrl-C, output and exit status."""

from __future__ import annotations

import codecs
import contextlib
import errno
import io
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hwfront.inputs.errors import InputError, Mistake, printable

if TYPE_CHECKING:
    from rich.live import Live

    from hwfront.core.control import Operator
    from hwfront.core.documents.blocks import Document
    from hwfront.core.results import Displayed
    from hwfront.inputs.fields import Data
    from hwfront.views.render import Format

ANSWERED, BAD_INPUT, FAILS, UNPROVEN, INTERRUPTED = 0, 2, 3, 4, 130
_STATUSES = {"met": ANSWERED, "fails": FAILS, "unproven": UNPROVEN, "interrupted": INTERRUPTED, "error": BAD_INPUT}

PATIENCE_SECONDS = 0.5
_ASCII = dict(zip("█·◀✗✓×÷µ²−≥≤→…±°√", [*"#.<x+x/u2-", ">=", "<=", "->", "...", "+-", "", "sqrt"], strict=True))
_ENDINGS: dict[str, Format] = {".json": "json", ".jsonl": "jsonl", ".csv": "csv", ".toml": "toml"}
_ENDINGS |= {".graphml": "graphml", ".dot": "dot", ".pb.txt": "pb.txt"}


def tell(kind: str, message: str) -> None:
    with contextlib.suppress(OSError):
        print(f"{kind}: {printable(message)}", file=sys.stderr)


def _discard_output() -> None:
    """Discard what is left of the output, or Python would flush it, and fail, again at exit."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextlib.contextmanager
def standard_streams() -> Iterator[None]:
    """A stream that the caller closed is an empty one. Help that meets a full disk is an error like any other."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _discard_output()
        tell("error", f"the output cannot be written: {error.strerror}")
        sys.exit(BAD_INPUT)


def _display(operator: Operator) -> Live:
    """Return a display of what an operator is told: the designs so far, above a progress bar."""
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
    from rich.text import Text

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("Ctrl-C stops it"),
    )
    bar = Progress(*columns, console=Console(stderr=True))
    task, live = bar.add_task("working", total=None), Live(bar, console=bar.console, transient=True)

    def show(so_far: Document) -> None:
        from hwfront.views.text import as_text

        live.update(Group(Text(as_text(so_far, bar.console.width)), bar) if so_far else bar)

    operator.on_found = show
    operator.on_progress = lambda doing, done: bar.update(
        task, description=doing, completed=done or 0, total=None if done is None else 1
    )
    return live


@contextlib.contextmanager
def _watched() -> Iterator[None]:
    """Show progress once a search proves slow. The first Ctrl-C asks it to stop, and the second stops everything."""
    from hwfront.core.control import OPERATOR, Operator

    with contextlib.ExitStack() as stack:
        operator = Operator(lambda _doing, _done: None)
        if sys.stderr.isatty():
            live = _display(operator)
            timer = threading.Timer(PATIENCE_SECONDS, live.start)
            timer.start()
            stack.callback(live.stop)
            stack.callback(timer.join)
            stack.callback(timer.cancel)

        def interrupt(_signal: int, _frame: object) -> None:
            if operator.interrupted or not operator.searching:
                raise KeyboardInterrupt
            operator.interrupted = True

        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        stack.callback(OPERATOR.reset, OPERATOR.set(operator))
        yield


def _format(given: dict[str, Any], allowed: tuple[str, ...]) -> Format:
    path: Path | None = given["output"]
    stated: list[Format] = [form for form in _ENDINGS.values() if given.get(f"as_{form}")]
    if len(stated) > 1:
        raise InputError(f"give --{stated[0]} or --{stated[1]}, not both")
    by_ending = [form for ending, form in _ENDINGS.items() if path and path.name.lower().endswith(ending)]
    form: Format = next(iter([*stated, *(form for form in by_ending if form in (*allowed, "toml"))]), "text")
    if path and path.suffix.lower() == ".toml" and "toml" in allowed:  # then a flag says only how to print
        form = "toml"
    if path and form not in allowed:
        raise InputError(Mistake("-o", f"this command cannot write {form}; use .json, .csv or .txt", str(path)))
    from hwfront.inputs import files  # `--help` does without it

    if path and (reason := files.why_unwritable(path)):
        raise InputError(Mistake("-o", reason, str(path)))
    return form


def _nearest_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_ASCII.get(c, "?") for c in error.object[error.start : error.end]), error.end


codecs.register_error("nearest-ascii", _nearest_ascii)


def _print(text: str, is_data: bool = False) -> None:
    """Print data as UTF-8, whatever the console's encoding. Text for people uses ASCII for what the console lacks."""
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8" if is_data else None, errors="nearest-ascii")
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        _discard_output()
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as the second
            raise InputError(f"standard output cannot be written: {error.strerror}") from None


def run(
    given: dict[str, Any],
    answer: Callable[[], Displayed | Data],
    more: tuple[str, ...] = (),
    saves_itself: bool = False,
) -> None:
    """Work out an answer and deliver it as the options ask. `more` are the formats that only this answer has.

    `saves_itself` says that working it out also writes the output file.
    """
    from hwfront.core.results import Displayed, Result
    from hwfront.views.render import render

    form, path = _format(given, ("text", "json", "jsonl", "csv", *more)), given["output"]
    with _watched():
        result = answer()
    for warning in result.scenario.warnings if isinstance(result, Result) else ():
        tell("warning", warning)
    on_terminal = sys.stdout.isatty()
    width = min(max(shutil.get_terminal_size().columns, 60), 160) if on_terminal else 80
    colour = on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if path is None:
        _print(render(result, form, width, colour), form != "text")
    else:
        if form == "toml" and (given["as_json"] or given["as_csv"]):
            _print(render(result, "json" if given["as_json"] else "csv"), is_data=True)
        elif form != "text" and isinstance(result, Displayed) and (result.is_a_search or given.get("also_prints")):
            _print(render(result, "text", width, colour))
        if saves_itself:
            tell(
                "note",
                f"the rows that finished are in {path}" if cast(Displayed, result).to_rows() else "no row has finished",
            )
        elif form == "toml" and isinstance(result, Displayed) and result.is_a_search and not result.as_file(form):
            tell("note", f"there is no design to write, so {path} is untouched")
        else:
            from hwfront.inputs import files

            files.write(path, render(result, form))
            tell("wrote", str(path))
    if written := given.get("written"):
        tell("wrote", str(written))
    if chart := given.get("plot"):
        from hwfront.views import plots

        if plots.write(cast(Displayed, result), chart):
            tell("wrote", str(chart))
        else:
            tell("note", f"there is nothing to draw, so {chart} is untouched")
    sys.exit(_STATUSES[result.outcome] if isinstance(result, Displayed) else ANSWERED)
