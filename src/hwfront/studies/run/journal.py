"""A journal is a file that grows a few whole lines at a time, so that work can go on from it after a kill."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hwfront.inputs.errors import InputError, Mistake, reason_of
from hwfront.inputs.fields import Data


def path_of(value: object, key: str) -> Path:
    """Return the journal's path, checked before the work starts."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(Mistake(key, "must be the path of a file", value))
    path = Path(value)
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(Mistake(key, "must be an ordinary file, which can be read back", str(path)))
    if not os.path.isdir(path.parent):
        raise InputError(Mistake(key, "its folder does not exist", str(path)))
    return path


def lines(path: Path) -> Iterator[str]:
    """Return the file's lines, without a last one that was cut short. A missing file has none."""
    try:
        with path.open("rb") as stream:
            yield from (line.decode("utf-8-sig") for line in stream if line.endswith(b"\n"))
    except FileNotFoundError:
        return
    except (OSError, UnicodeDecodeError) as error:
        reason = reason_of(error) if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InputError(Mistake("", f"cannot be resumed: {reason}", file=str(path))) from None


def not_ours(path: Path, number: int) -> InputError:
    fix = f"cannot be resumed: line {number} is not as hwfront wrote it; start again without --resume"
    return InputError(Mistake("", fix, file=str(path)))


def records(path: Path) -> Iterator[Data]:
    """Return the records of a JSON Lines file, in which each names its `job`."""
    for number, line in enumerate(lines(path), 1):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or not isinstance(record.get("job"), str):
            raise not_ours(path, number)
        yield record


def as_lines(rows: Iterable[Data]) -> str:
    return "".join(json.dumps(row, allow_nan=False) + "\n" for row in rows)


def append(path: Path, text: str) -> None:
    """Add all of the text or, if the disk is full, none of it."""
    size = None
    try:
        with path.open("ab") as stream:
            size = stream.tell()
            stream.write(text.encode())
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        if size is not None:
            with contextlib.suppress(OSError):
                os.truncate(path, size)
        raise InputError(Mistake("", f"cannot be written: {error.strerror}", file=str(path))) from None
