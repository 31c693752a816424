"""This module finds a network by a shipped name, a config.json, an ONNX file or a table."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from hwfront.inputs import files, names
from hwfront.inputs.errors import InputError, Mistake, suggest
from hwfront.inputs.fields import Data
from hwfront.inputs.networks import configs, onnx_file
from hwfront.inputs.networks.network import Network

SIZES = ("resolution", "sequence", "source_sequence")


@cache
def shipped() -> dict[str, Data]:
    found: dict[str, Data] = files.read(files.shipped("catalog/networks")["shapes"])["networks"]
    return found


@lru_cache(maxsize=64)
def by_name(name: str, sizes: tuple[tuple[str, int], ...]) -> Network:
    return configs.read(name, shipped()[name], dict(sizes))


def path_of(source: object, folder: Path) -> Path | None:
    """Return the path of the file that `source` names, if it names one."""
    if not isinstance(source, str):
        return None
    path = folder / source / "config.json" if os.path.isdir(folder / source) else folder / source
    return path if os.path.isfile(path) or path.suffix.lower() == ".onnx" else None


def _shipped_name(source: object) -> str | None:
    word = names.plain(str(source).rpartition("/")[2])  # a hub id such as openai/whisper-small will do
    return next((name for name in shipped() if names.plain(name) == word), None)


def is_network(source: object, folder: Path) -> bool:
    """Return whether a source is a network. A decoder is not, nor is anything that cannot be read."""
    if isinstance(source, dict):
        return configs.is_network(source)
    if path := path_of(source, folder):
        try:
            return path.suffix.lower() == ".onnx" or configs.is_network(files.read(path))
        except InputError:
            return False
    return bool(_shipped_name(source))


def find(source: object, folder: Path, sizes: Mapping[str, int]) -> Network:
    """Return a network. Raises InputError, whose problems have the key of a size, of a config, or none."""
    if path := path_of(source, folder):
        try:
            if path.suffix.lower() == ".onnx":
                return onnx_file.read(path, sizes)
            name = path.resolve().parent.name if path.stem == "config" else path.stem
            return configs.read(name or "model", files.read(path), sizes)
        except InputError as error:
            raise InputError(*(p if p.key in sizes else replace(p, file=str(path)) for p in error.problems)) from None
    if isinstance(source, dict):
        return configs.read("model", source, sizes)
    if known := _shipped_name(source):
        return by_name(known, tuple(sizes.items()))
    raise InputError(Mistake("", f"is not a file or a shipped network; {suggest(source, shipped())}", source))
