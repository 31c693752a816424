"""This module finds a model by a shipped name, a hub id, a path or a table."""

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from hwfront.inputs import files, names
from hwfront.inputs.errors import InputError, Mistake, suggest
from hwfront.inputs.fields import Data
from hwfront.inputs.models import hugging_face
from hwfront.inputs.models.config import Uncountable
from hwfront.inputs.models.shape import Shape, read_shape

_SHAPE_KEYS = {"layers", "hidden", "heads", "ffn", "vocab", "parameters"}
_TUNINGS = {"instruct", "it", "chat", "base", "pt", "thinking", "hf", "dynamic", "quantized"}
_MAKERS = {"meta", "nvidia", "ai21", "c4ai"}
_FORMATS = {"awq": "int4", "gptq": "int4", "w4a16": "int4", "int4": "int4", "w8a8": "int8", "int8": "int8"}
_FORMATS |= {"fp8": "fp8", "nvfp4": "fp4", "fp4": "fp4", "mxfp4": "mxfp4", "bf16": "bf16", "fp16": "fp16"}
"""These words of a hub id leave the shape as it is. Of two formats the last holds, as in GPTQ-Int8."""
_FP4_NOTE = "Many FP4 checkpoints keep their attention in 16 bits, which a name does not show; give its config.json"


@cache
def _tables() -> dict[str, Data]:
    folder = files.shipped("catalog/models")
    return {kind: files.read(folder[kind])["models"] for kind in ("shapes", "variants", "coarse")}


@cache
def shipped() -> dict[str, Data]:
    """Return the shipped models: the exact shapes, their variants, and then the coarse list."""
    found: dict[str, Data] = {}
    for table in _tables().values():
        for name, entry in table.items():
            own = {key: value for key, value in entry.items() if key not in ("like", "also")}
            found[name] = found.get(entry.get("like"), {}) | own | {"name": name}
    return found


@cache
def _by_plain_name() -> dict[str, Data]:
    also = {other: name for name, entry in _tables()["variants"].items() for other in entry.get("also", ())}
    return {names.plain(other): shipped()[name] for other, name in ({n: n for n in shipped()} | also).items()}


def _named(source: str) -> Data | None:
    """Return the shipped entry for a name, or for a hub id such as meta-llama/Llama-3.1-70B-Instruct-FP8."""
    last = re.sub(r"(?<=llama-\d)_(?=\d)", ".", source.strip().rpartition("/")[2].lower())
    words = re.split(r"[-_\s]+|\.(?=w\d)", last)
    formats = [_FORMATS[word] for word in words if word in _FORMATS]
    for dropped in (set(), _FORMATS.keys() | _MAKERS, _FORMATS.keys() | _MAKERS | _TUNINGS):
        if entry := _by_plain_name().get(names.plain("-".join(word for word in words if word not in dropped))):
            is_unsure = formats[-1:] == ["fp4"] and "quantised" not in entry
            return entry | ({"precision": formats[-1]} if formats else {}) | ({"note": _FP4_NOTE} if is_unsure else {})
    return None


def _from_document(document: Data, name: str, key: str, problems: list[Mistake]) -> Shape | None:
    if not _SHAPE_KEYS & document.keys() or "model_type" in document:
        try:
            document = hugging_face.shape_fields(document)
        except Uncountable as error:
            problems.append(Mistake(f"{key}.{error.key}".lstrip("."), str(error)))
            return None
    return read_shape({"name": name} | document, key or "model", problems)


def _read_file(path: Path) -> Data:
    """Read a config, with the quantisation that NVIDIA's checkpoints keep in a file beside it."""
    document, beside = files.read(path), path.with_name("hf_quant_config.json")
    if path.name == "config.json" and os.path.isfile(beside) and not document.get("quantization_config"):
        return document | {"quantization_config": files.read(beside).get("quantization")}
    return document


def read_model(source: object, folder: Path, key: str, problems: list[Mistake]) -> Shape | None:
    """Read a model, or record a problem. A path may name a config.json, its folder, or a file with a shape's table."""
    if isinstance(source, dict):
        return _from_document(source, "model", key, problems)
    if isinstance(source, str):
        path = folder / source / "config.json" if os.path.isdir(folder / source) else folder / source
        if os.path.isfile(path):
            found: list[Mistake] = []
            name = path.resolve().parent.name if path.stem == "config" else path.stem
            try:
                shape = _from_document(_read_file(path), name or "model", "", found)
            except InputError as error:
                shape, found = None, list(error.problems)
            problems += [replace(problem, file=problem.file or str(path)) for problem in found]
            return shape
        if entry := _named(source):
            return read_shape(entry, key, problems)
    problems.append(Mistake(key, f"is not a file, a table or a shipped model; {suggest(source, shipped())}", source))
    return None


def load_model(source: object) -> Shape:
    problems: list[Mistake] = []
    shape = read_model(files.plain_copy(source, "model"), Path(), "model", problems)
    if shape is None:
        raise InputError(*problems)
    return shape
