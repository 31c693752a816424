"""This module reads TOML and JSON, finds the shipped files, and writes a file whole or not at all."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from hwfront.inputs import syntax
from hwfront.inputs.errors import InputError, Mistake, reason_of
from hwfront.inputs.fields import Data

MOST_BYTES = 16_000_000
MOST_DEPTH = 16
_SHIPPED_INPUTS = ("catalog", "objectives", "scenarios")
_confined: ContextVar[Path | None] = ContextVar("confined", default=None)


def _shipped_folder(folder: str) -> Path:
    """Return a folder of shipped data: inside the package when that is installed, or else at the checkout's top."""
    package = Path(__file__).resolve().parents[1]
    return (package / "data" if (package / "data" / folder).is_dir() else package.parents[1]) / folder


@cache
def shipped(folder: str, pattern: str = "*.toml") -> Mapping[str, Path]:
    """Return the files of a shipped folder, by name."""
    return {path.stem: path for path in sorted(_shipped_folder(folder).glob(pattern))}


@contextmanager
def confined_to(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Within this, an input is read only from `folder` or the shipped data, and never from standard input.

    It holds for the current thread or task, so enter it in the thread that loads the scenario.
    """
    token = _confined.set(Path(os.path.realpath(folder)))
    try:
        yield
    finally:
        _confined.reset(token)


def check_confined(path: str | os.PathLike[str]) -> None:
    """Raise InputError if `confined_to` rules this path out, with links resolved. Call it before opening an input."""
    if (folder := _confined.get()) is None:
        return
    name = os.fspath(path)
    if name == "-":
        raise InputError(Mistake("", "cannot be read here; name a file in the working folder", file="standard input"))
    allowed = [folder, *(_shipped_folder(each).resolve() for each in _SHIPPED_INPUTS)]
    if "\0" in name or not any(Path(os.path.realpath(name)).is_relative_to(each) for each in allowed):
        raise InputError(Mistake("", "is outside the working folder; copy it there, or start from its own", file=name))


def _no_repeats(pairs: list[tuple[str, object]]) -> Data:
    result: Data = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key '{key}' appears twice")
        result[key] = value
    return result


def plain_copy(value: object, label: str, depth: int = 0) -> Any:
    """Return a copy made of dicts with text keys and lists, whatever mappings and tuples came in."""
    if depth > MOST_DEPTH:
        raise InputError(Mistake("", f"tables nest more than {MOST_DEPTH} deep", file=label))
    if hasattr(value, "items"):
        return {str(key): plain_copy(item, label, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain_copy(item, label, depth + 1) for item in value]
    if hasattr(value, "tolist"):
        return plain_copy(value.tolist(), label, depth + 1)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def text_of(data: bytes, label: str) -> str:
    """Return the text of an input file, with line feeds between its lines."""
    if len(data) > MOST_BYTES:
        raise InputError(
            Mistake("", f"is larger than the {MOST_BYTES // 10**6} MB that an input file may be", file=label)
        )
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            Mistake("", f"line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8", file=label)
        ) from None


def parse(data: bytes, label: str) -> Data:
    """Parse a TOML or JSON document. JSON is told by its opening brace."""

    def refuse(message: str) -> InputError:
        return InputError(Mistake("", message, file=label))

    text = text_of(data, label)
    is_json = text.lstrip().startswith("{") or label.lower().endswith(".json")
    try:
        document = json.loads(text, object_pairs_hook=_no_repeats) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if isinstance(error, RecursionError):
            raise refuse(f"tables nest more than {MOST_DEPTH} deep") from None
        if not text.strip():
            raise refuse("is empty") from None
        reasons = filter(None, [str(error), syntax.likely_cause(text, str(error), is_json)])
        raise refuse(f"is not valid {'JSON' if is_json else 'TOML'}: {'; '.join(reasons)}") from None
    if not isinstance(document, dict):
        raise refuse("must hold a table of keys and values")
    result: Data = plain_copy(document, label)
    return result


def read_bytes(path: Path) -> bytes:
    """Return the start of an input file, which is all of it unless it is too large."""
    check_confined(path)
    try:
        with path.open("rb") as stream:
            return stream.read(MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(Mistake("", f"cannot be read: {reason_of(error)}", file=str(path))) from None


def read(path: Path) -> Data:
    return parse(read_bytes(path), str(path))


def read_standard_input() -> Data:
    check_confined("-")
    return parse(sys.stdin.buffer.read(MOST_BYTES + 1), "standard input")


def why_unwritable(path: Path) -> str:
    """Return why no file can be written there, if so. A protected file is refused, though it could be replaced."""

    def is_protected(each: Path) -> bool:
        return not (os.access(each, os.W_OK) and each.stat().st_mode & 0o222)

    if os.path.isdir(path):
        return "is a folder; name a file"
    if not os.path.isdir(path.parent):
        return "its folder does not exist"
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
        return ""
    if os.path.isfile(path) and is_protected(path):
        return "is write-protected; name another file, or make it writable"
    try:
        folder = Path(os.path.realpath(path)).parent
        tempfile.TemporaryFile(dir=folder).close()
        return "its folder is write-protected; name another" if is_protected(folder) else ""
    except (OSError, ValueError) as error:
        return f"cannot be written: {reason_of(error)}"


def write(path: Path, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves the earlier one whole."""
    if os.path.isfile(path) and (reason := why_unwritable(path)):
        raise InputError(Mistake("", reason, file=str(path)))
    temporary, data = None, content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            path.write_bytes(data)
            return
        target = path.resolve()
        handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=".hwfront-")
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        mask = os.umask(0)
        os.umask(mask)
        os.chmod(temporary, target.stat().st_mode if target.exists() else 0o666 & ~mask)
        os.replace(temporary, target)
    except (OSError, RuntimeError, ValueError) as error:  # the others are for a loop of links, and a NUL in the name
        reason = reason_of(error)
        raise InputError(Mistake("", f"cannot be written: {reason}", file=str(path))) from None
    finally:
        if temporary:
            Path(temporary).unlink(missing_ok=True)
