"""A sentence may name these models, parts and examples, which are all taken from what is shipped."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from hwfront.api.counts import parameters_of
from hwfront.apps.assistant.sentence import FILLER, Sentence, Span
from hwfront.inputs import catalog, files, layers, names
from hwfront.inputs.fields import Data
from hwfront.inputs.models import model_lookup
from hwfront.inputs.networks import network_lookup

PART_SLOTS = ("accelerator", "dram", "host_link", "ingress", "scale_up")
MOST_NAME_WORDS = 8
SAME_SIZE = 0.1
"""A shipped model's parameters may differ by this share from the size that it stands for."""
_NOT_FAMILIES = ("command", "gpt")
"""One of these is an ordinary word, and the other a name that closed models have too."""
_SIZE = r"(\d+(?:\.\d+)?) ?(?:-?(b|bn|billion|t|trillion|m|million))"
_COMMON = """
    accelerator arrive block budget byte card chip compute data deadline decode edge engine every fast four frame
    given hard host input large latency line link memory model network output port power process rack random
    read second server size small start starter steady stream table take terabyte three time watt work
    """
"""These words of the examples' names and descriptions say nothing about the kind of work."""


@dataclass(frozen=True)
class Named:
    value: Any
    span: Span
    is_exact: bool = True


def _windows(sentence: Sentence, known: Mapping[str, Any]) -> Iterator[Named]:
    """Yield the longest runs of unused words that spell a known name, with a plural `s` or without."""
    words, at = list(re.finditer(r"(?:(?<=\dx)|(?<![\w.]))(?!\d+x[A-Za-z])\w+(?:\.\d\w*)*\+?", sentence.left)), 0
    for index, first in enumerate(words):
        for last in reversed(words[index : index + MOST_NAME_WORDS]):
            word = names.plain(sentence.left[first.start() : last.end()])
            if first.start() >= at and (value := known.get(word) or known.get(word.removesuffix("s"))):
                at = last.end()
                yield Named(value, (first.start(), at))


def _starts(name: str) -> Iterator[str]:
    """Yield the starts of a name: `qwen3-235b-a22b` gives qwen3, qwen3-235b and itself."""
    return (name[: match.start()] for match in re.finditer(r"[- ]|$", name))


def parts(sentence: Sentence) -> Iterator[Named]:
    """Yield each named part as a slot and its parts' names. A family, such as HBM or HBM3, is a glob."""
    known: dict[str, tuple[str, list[str]]] = {}
    for slot in PART_SLOTS:
        listed = catalog.shipped().parts[slot]
        for name in listed:
            for start in _starts(name):
                if start.lower() in ("tpu", "jetson", "nvlink", "nvme"):
                    known.setdefault(names.plain(start), (slot, []))[1].append(name)
                elif start == name or re.search(r"\d", start):  # the first that starts so: H100 is h100-sxm
                    known.setdefault(names.plain(start), (slot, [name]))
            known[names.plain(name)] = slot, [name]
            if slot == "accelerator" and name.endswith("gb"):
                known[names.plain(name.split("-")[0] + name.split("-")[-1])] = slot, [name]
            if model_number := re.fullmatch(r"rtx-(\d+)", name):
                known[model_number[1]] = slot, [name]
        if slot == "dram":
            for name in listed:
                family, generation = re.split(r"[\d-]", name)[0], name.partition("-")[0]
                known[names.plain(generation)] = slot, [f"{generation}-*"]
                known[names.plain(family)] = slot, [f"{family}*"]
    for found in _windows(sentence, known):
        is_count = sentence[found.span].isdigit() and re.match(r" ?[^\s,.]", sentence.text[found.span[1] :])
        if not is_count:
            yield found


@cache
def language_models() -> dict[str, float]:
    """Return the parameters of each language model by name, with exact shapes first."""
    return {name: float(parameters_of(name)) for name in model_lookup.shipped()}


def networks() -> list[str]:
    return list(network_lookup.shipped())


def _of_size(parameters: float, family: str) -> str | Data:
    """Return a shipped model of about that size, of the family if possible, or else a coarse shape of that size."""
    sizes = language_models()
    near = [name for name, size in sizes.items() if abs(size / parameters - 1) <= SAME_SIZE]
    if near:
        return next((name for name in near if family and name.lower().startswith(family)), near[0])
    nearest = min(sizes, key=lambda name: abs(math.log(sizes[name] / parameters)))
    depth = model_lookup.load_model(nearest).layers
    return {"name": f"dense-{parameters / 1e9:g}b", "parameters": parameters, "layers": depth}


def model(sentence: Sentence, by_size: bool) -> Named | None:
    """Find the model by a file, by its name, by its family and size, by its size, or by its family alone.

    `by_size` says that the sentence is about a language model, so that a bare 70B is one and not 70 bytes.
    """
    if path := sentence.find(r"[\w./~-]*[\w-]\.(?:json|onnx)"):
        return Named(path[0], path.span())
    every = [*language_models(), *networks()]
    known = {names.plain(s): n for n in reversed(every) for s in _starts(n) if re.search(r"\d[bB]$", s)}
    known |= {names.plain(name): name for name in every}
    if found := next(_windows(sentence, known), None):
        owner = re.search(r"[\w-]+/$", sentence.text[: found.span[0]])
        return Named(found.value, (owner.start() if owner else found.span[0], found.span[1]))
    families = {re.split(r"[-\d ]", name.lower())[0].removesuffix("v"): name for name in reversed(every)}
    families = {word: name for word, name in families.items() if len(word) > 2 and word not in _NOT_FAMILIES}
    family = rf"({'|'.join(map(re.escape, families))})(?:[ -]?v?\d(?:\.\d)?(?![\w.]))?"
    not_counting = r"(?![ -]?(?:tok|user|req|dollar|usd|quer|packet|image|frame|event|each|(?:training|input) tok))"
    of_a_model = r"(?:[ -]param(?:eter)?s?)?"
    sized = sentence.find(rf"(?:{family}[ -])?(?<![$.,^]){_SIZE}\b(?!/){not_counting}{of_a_model}")
    is_one = sized and (sized[1] or re.search(r"(?i)param|model|llm", sentence.text[sized.start() : sized.end() + 16]))
    is_one = is_one or (sized and by_size and sized[3].lower() in "bt")
    if sized and is_one and (size := float(sized[2]) * {"m": 1e6, "b": 1e9, "t": 1e12}[sized[3][0].lower()]) >= 1e8:
        return Named(_of_size(size, (sized[1] or "").lower()), sized.span(), is_exact=False)
    starts = {names.plain(start): name for name in reversed(every) for start in _starts(name)}
    starts |= {name[:-1]: name for name in reversed(networks()) if re.search(r"\d[a-z]$", name)}  # yolov8 for yolov8n
    found = next(_windows(sentence, {w: n for w, n in (starts | families).items() if w not in _NOT_FAMILIES}), None)
    return Named(found.value, found.span, is_exact=False) if found else None


@cache
def examples() -> dict[str, Data]:
    """Return the shipped scenarios that extend no other."""
    documents = {name: files.read(path) for name, path in files.shipped("scenarios").items()}
    return {name: document for name, document in documents.items() if "extends" not in document}


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{4})(?:ing|ion|ers?|ors?|ed|es|e)$|(?<=\w\w[^s])s$", "", word.lower())[:8]


@cache
def _common() -> set[str]:
    return {_stem(word) for word in (*_COMMON.split(), *FILLER)}


@lru_cache(maxsize=1024)
def _stems(text: str) -> set[str]:
    return {_stem(word) for word in re.findall(r"\b(?:[a-z]{3,}|\dg\b)", text.lower())} - _common()


def stream_example(sentence: Sentence, has_data_rate: bool, ignored: str) -> tuple[str, bool]:
    """Return the example that shares most words with the sentence, if any, and whether its name has one of them.

    A word of the name counts thrice, and one that several examples have is divided among them. It uses those words.
    """
    streams = {
        name: document
        for name, document in examples().items()
        if "rate" in document.get("workload", {}) and "model" not in document["workload"] and name != "starter"
    }
    systems = {
        name: document
        for name, document in examples().items()
        if any("tasks" in each for each in document.get("workloads", {}).values())
    }
    stems = {
        name: _stems(f"{name} {re.split('[.:,]', each['description'])[0]}")
        for name, each in (streams | systems).items()
    }
    said = _stems(sentence.text) - _stems(ignored)

    def score(name: str) -> float:
        shared = said & stems[name]
        if len(shared) == 1 and not shared & _stems(name) and len(next(iter(shared))) < 6:
            return 0.0
        return sum((3 if s in _stems(name) else 1) / sum(s in other for other in stems.values()) for s in shared)

    def earliness(name: str) -> int:
        """Break a tie in favour of the description that leads with a shared word."""
        words = examples()[name]["description"].split()
        return -next((at for at, word in enumerate(words) if _stems(word) & said), 0)

    best = max(streams if has_data_rate else stems, key=lambda name: (score(name), earliness(name)))
    if not score(best):
        return "", False
    for word in list(re.finditer(r"\w+", sentence.left)):
        if _stem(word[0]) in stems[best] or word[0].lower() in best.split("-"):
            sentence.use(word.span())
    return best, bool(said & _stems(best))


def fleet_example(kind: str, parameters: float) -> str:
    """Return the example of this kind, on bought parts, whose model is nearest in size."""
    sizes = {
        name: language_models()[document["workload"]["model"]]
        for name, document in examples().items()
        if layers.get(document, "workload.kind") == kind and layers.get(document, "design.accelerator.part") != "custom"
        if document["workload"].keys().isdisjoint(("lora_rank", "trace", "think_time", "reuse"))
        if str(document["workload"]["model"]) in language_models()
    }
    return min(sizes, key=lambda name: abs(math.log(sizes[name] / parameters)))
