"""This module gives a log's text a piece at a time, whatever its compression and encoding."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from hwfront.inputs.errors import ABSENT

MOST_LINES = 20_000_000
MOST_LINE_CHARACTERS = 16_000_000
PIECE_CHARACTERS = 250_000

_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_FOREIGN = {b"PK\x03\x04": "a zip archive or a workbook", b"PAR1": "a Parquet file", b"\x28\xb5\x2f\xfd": "a zstd file"}


class BadLog(Exception):
    """This error says what is wrong at a line of the log, or with all of it at line 0."""

    def __init__(self, line: int, message: str, column: str = "", value: object = ABSENT) -> None:
        super().__init__(message)
        self.line, self.message, self.column, self.value = line, message, column, value


def pieces(stream: Any) -> Iterator[str]:
    """Yield runs of whole lines from a buffered binary stream, each line ending in a line feed.

    Bytes that are not text become U+FFFD. They are harmless in a column that is not used, and an error in one that is.
    """
    lines = 0
    try:
        for magic, opener in _COMPRESSED.items():
            if stream.peek(8).startswith(magic):
                stream = opener(stream)
        start = stream.peek(8)
        for magic, what in _FOREIGN.items():
            if start.startswith(magic):
                raise BadLog(0, f"is {what}; save the log as CSV or JSON Lines, plain or with gzip")
        text = io.TextIOWrapper(stream, json.detect_encoding(start), errors="replace")
        while piece := text.read(PIECE_CHARACTERS):
            lines += piece.count("\n")
            rest = "" if piece.endswith("\n") else text.readline(MOST_LINE_CHARACTERS)
            if len(rest) == MOST_LINE_CHARACTERS:
                raise BadLog(lines + 1, f"is over {MOST_LINE_CHARACTERS:,} characters long; give one request a line")
            lines += not piece.endswith("\n")
            if lines > MOST_LINES:
                raise BadLog(0, f"has more than the {MOST_LINES:,} lines that a log may have; take a shorter period")
            yield (piece + rest).removesuffix("\n") + "\n"
        text.detach()  # whoever opened the stream closes it
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise BadLog(0, f"is damaged or cut short after line {lines:,}: {error}") from None
