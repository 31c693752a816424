"""This module reads measured runs, from a CSV file or from the JSON that `vllm bench serve` saves."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwfront.inputs import files, names, sheets
from hwfront.inputs.errors import InputError, Mistake, reason_of, suggest
from hwfront.inputs.fields import Data, Number
from hwfront.inputs.logs.decoding import BadLog, pieces

MOST_ROWS = 10_000
COLUMNS = {
    "part": ("gpu", "device", "accelerator"),
    "precision": ("weights", "dtype"),
    "model": ("model_id",),
    "config_file": (),
    "date": (),
    "source": (),
    "accelerators": ("gpus",),
    "tensor": ("tp", "tensor_parallel_size"),
    "pipeline": ("pp",),
    "expert": ("ep",),
    # Serving
    "attention_data": ("attention_dp",),
    "replicas": ("decode_workers",),
    "prefill_replicas": ("prefill_workers",),
    "kv": ("kv_precision",),
    "prompt": ("input_tokens", "isl"),
    "reply": ("output_tokens", "osl"),
    "users": ("concurrency", "max_concurrency"),
    "requests_per_s": ("request_rate",),
    "load": (),
    "speculation": ("spec_method",),
    "acceptance": (),
    "tpot_ms": ("mean_tpot_ms", "time_per_token_ms"),
    "ttft_ms": ("mean_ttft_ms", "first_token_ms"),
    "output_tokens_per_s": ("output_throughput",),
    # Training
    "sequence": ("seq_len",),
    "global_batch": (),
    "micro_batch": (),
    "data": ("dp",),
    "context": ("cp",),
    "interleave": (),
    "zero": ("sharding",),
    "recompute": (),
    "sequence_parallel": (),
    "step_s": (),
    "tokens_per_s_per_gpu": ("target_tokens_per_s_per_gpu",),
    # Networks
    "network": (),
    "batch": (),
    "items_per_s": ("samples_per_s", "samples_per_s_per_device", "fps"),
    "latency_ms": (),
    # Kernels
    "kernel": ("operation",),
    "shape": (),
    "time_ms": (),
    "time_us": (),
    "tflops": (),
}
"""This maps each column that is read to its other names."""
_COLUMN_OF = {names.plain(each): name for name, others in COLUMNS.items() for each in (name, *others)}
_POSITIVE, _WHOLE = Number(low=1e-9, high=1e15), Number(low=1, high=1e9, whole=True)


@dataclass(frozen=True)
class Measurement:
    """This is one run. `cells` has only the columns that are read and not empty."""

    file: Path
    line: int
    """This is the run's line in a CSV file, or 0 in a JSON file."""
    cells: Mapping[str, str]

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else str(self.file)

    def problem(self, column: str, message: str) -> InputError:
        value = [self.cells[column]] if column in self.cells else []
        return InputError(Mistake(column, message, *value, file=self.place))  # type: ignore[misc]

    def text(self, column: str) -> str:
        if column not in self.cells:
            raise self.problem(column, f"is missing; add that column or key, or give it with --set {column}=VALUE")
        return self.cells[column]

    def number(self, column: str, default: float | None = None, kind: Number = _POSITIVE) -> float:
        if default is not None and column not in self.cells:
            return default
        text = self.text(column)
        try:
            return kind.read(text)
        except ValueError as error:
            raise self.problem(column, str(error)) from None

    def whole(self, column: str, default: int | None = None) -> int:
        return int(self.number(column, default, _WHOLE))


def _cells(record: Mapping[str, Any]) -> dict[str, str]:
    plain = (
        (_COLUMN_OF.get(names.plain(key)), value)
        for key, value in record.items()
        if isinstance(value, str | int | float)
    )
    return {name: text for name, value in plain if name and (text := str(value).strip())}


def _from_benchmark(path: Path, result: Data) -> Measurement:
    """Read a benchmark's result. Lengths are means, and a run at no set rate has all its requests in flight at once."""
    cells, totals = _cells(result), ("completed", "total_input_tokens", "total_output_tokens")
    if missing := [key for key in totals if key not in result]:
        fix = "is missing; give a file saved by `vllm bench serve --save-result`, or a CSV"
        raise InputError(Mistake(missing[0], fix, file=str(path)))
    completed, *tokens = map(Measurement(path, 0, {key: str(result[key]) for key in totals}).number, totals)
    cells |= {name: f"{count / completed:.6g}" for name, count in zip(("prompt", "reply"), tokens, strict=True)}
    if cells.get("requests_per_s", "inf") == "inf":
        cells.pop("requests_per_s", None)
        cells["users"] = f"{min(Measurement(path, 0, cells).number('users', completed), completed):.0f}"
    if day := re.fullmatch(r"(\d{4})(\d\d)(\d\d)-\d{6}", cells.get("date", "")):
        cells["date"] = "-".join(day.groups())
    return Measurement(path, 0, cells)


def _from_csv(path: Path, text: str) -> Iterator[Measurement]:
    sheet = sheets.read(text, str(path), lambda name: names.plain(name) in _COLUMN_OF)
    known = [names.plain(name) for name in sheet.header if names.plain(name) in _COLUMN_OF]
    if not known or len(set(known)) < len(known):
        fix = "needs a header that names each column once, such as part,model,prompt,reply,users,tpot_ms"
        raise InputError(Mistake("", fix, file=str(path)))
    read_up_to = max(index for index, name in enumerate(sheet.header, 1) if names.plain(name) in _COLUMN_OF)
    for line, record in sheet.rows:
        if len(record) < read_up_to:
            fix = f"line {line} has {len(record)} cells, and the header {len(sheet.header)}"
            raise InputError(Mistake("", fix, file=str(path)))
        yield Measurement(
            path, line, _cells({name: cell for name, cell in zip(sheet.header, record, strict=False) if cell})
        )


def read(path: Path, defaults: Mapping[str, Any]) -> list[Measurement]:
    """Read a file of measured runs. `defaults` stand in for cells that a row lacks."""
    for key, value in defaults.items():
        if names.plain(key) not in _COLUMN_OF:
            raise InputError(Mistake(key, f"unknown column; {suggest(key, COLUMNS)}", value))
    files.check_confined(path)
    try:
        with path.open("rb") as stream:
            text = "".join(pieces(stream))
    except BadLog as error:
        raise InputError(Mistake("", error.message.replace("log", "file"), file=str(path))) from None
    except (OSError, ValueError) as error:
        raise InputError(Mistake("", f"cannot be read: {reason_of(error)}", file=str(path))) from None
    if text.lstrip().startswith("{"):  # with --append-result, one result a line
        documents = text.strip().splitlines() if re.search(r"}\s*\n{", text) else [text]
        rows = [_from_benchmark(path, files.parse(each.encode(), str(path))) for each in documents if each.strip()]
    else:
        rows = list(_from_csv(path, text))
    if not 0 < len(rows) <= MOST_ROWS:
        raise InputError(Mistake("", f"has {len(rows):,} runs; give from 1 to {MOST_ROWS:,}", file=str(path)))
    return [Measurement(row.file, row.line, _cells(defaults) | dict(row.cells)) for row in rows]
