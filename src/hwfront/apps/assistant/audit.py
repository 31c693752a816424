"""This module holds the scenario that a language model wrote against the sentence."""

import math
from collections.abc import Iterator

from hwfront.apps.assistant import quantities, reader, vocabulary
from hwfront.apps.assistant.draft import SentenceDraft
from hwfront.apps.assistant.sentence import Sentence
from hwfront.apps.assistant.tools import Workbench
from hwfront.inputs import layers
from hwfront.inputs.errors import quote
from hwfront.inputs.fields import Data

_SECTIONS = ("workload", "workloads", "requirements", "limits", "search", "economics")


def _leaves(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{key}.{name}".lstrip("."))
    else:
        yield key, value


def _is_near(a: object, b: object) -> bool:
    return isinstance(a, int | float) and isinstance(b, int | float) and math.isclose(a, b, rel_tol=0.03)


def _missing(text: str, resolved: Data) -> Iterator[str]:
    """Yield the sentence's numbers that the scenario does not hold, under the key that the rules give or else any."""
    reading, sentence = reader.read(text), Sentence(text)
    keys = {words: key for key, words in reading.words.items() if "." in key and isinstance(reading.stated[key], float)}
    w = resolved.get("workload", {})
    held = [value for _, value in _leaves({name: resolved.get(name) for name in _SECTIONS})]
    held += [w.get("requests_per_s", 0) * w.get("reply", 0), w.get("rate", 0) / w.get("block", 1)]
    if model := vocabulary.model(sentence, by_size=reading.kind != "stream"):
        sentence.use(model.span)
    for part in list(vocabulary.parts(sentence)):
        sentence.use(part.span)
    for q in quantities.scan(sentence):
        key = keys.get(sentence[q.span], "")
        if key and _is_near(layers.get(resolved, key), reading.stated[key]):
            continue
        if (key and "workloads" not in resolved) or not any(_is_near(q.value, value) for value in held):
            yield sentence[q.span]


def of_a_model(text: str, bench: Workbench) -> SentenceDraft:
    """Return what the model set, what it assumed or left as the example had it, and the numbers that it did not use."""
    assert bench.scenario is not None
    changed = dict(_leaves(bench.changed))
    stated = dict(_leaves({name: bench.document[name] for name in _SECTIONS if name in bench.document}))
    kept = [f"{key} = {quote(value)}, as in {bench.example}" for key, value in stated.items() if key not in changed]
    return SentenceDraft(
        understood=[
            f"{key} = {quote(value)}"
            for key, value in changed.items()
            if layers.get(bench.document, key) is not layers.MISSING
        ],
        assumptions=[*(f"the model says: {each[:200]}" for each in bench.assumptions), *kept],
        unused=list(_missing(text, bench.scenario.to_dict())),
    )
