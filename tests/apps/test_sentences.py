"""The rule-based reader, against model-labelled sentences."""

import random
import re
import tomllib

import pytest
from conftest import ROOT

import hwfront
from hwfront.apps.assistant import reader
from hwfront.apps.assistant.draft import draft
from hwfront.inputs import layers


def labelled(name):
    return tomllib.loads((ROOT / "tests" / "sentences" / f"{name}.toml").read_text("utf-8"))["sentences"]


def outcome(text):
    """What a sentence gives, as a function of a label's key; and the words that it did not use."""
    reading = reader.read(text)
    drafted, document = draft(reading, None), {}
    for key, value in drafted.values.items():
        document = layers.merge(document, layers.nest(key, value))
    resolved = hwfront.load(document).to_dict()
    w = resolved.get("workload", {})
    special = {
        "objective": drafted.objective,
        "maximise": reading.maximise,
        "example": drafted.example,
        "workload.kind": reading.kind,
        "reply_tokens_per_s": w.get("requests_per_s", 0) * w.get("reply", 0),
        "items_per_s": float(str(drafted.values.get("workload.rate", 0)).split()[0]),
    }
    as_written = ("workload.model", "search", "rules")
    return lambda key: special.get(
        key, layers.get(document if key.startswith(as_written) else resolved, key)
    ), drafted.unused


def wrong(sentence):
    got, unused = outcome(sentence["text"])
    expected = {k: pytest.approx(v) if isinstance(v, int | float) else v for k, v in sentence["stated"].items()}
    missed = {words: "not reported" for words in sentence.get("unused", []) if words not in " ".join(unused)}
    return {key: got(key) for key, value in expected.items() if got(key) != value} | missed


@pytest.mark.parametrize(
    "sentence", [*labelled("development"), *labelled("held-out")], ids=lambda each: each["text"][:40]
)
def test_a_sentence_gives_its_scenario(sentence):
    assert wrong(sentence) == {}


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("4 x 100 Gb/s of packets", "workload.rate", 4 * 100e9 / 8),
        ("1 TB every 10 minutes", "workload.rate", 1e12 / 600),
        ("4K video at 60 fps", "workload.rate", 3840 * 2160 * 1.5 * 60),
        ("10 Mpps in packets of 64B", "workload.rate", 10e6 * 64),
        ("100GbE at line rate", "workload.rate", 100e9 / 8),
        ("Serve a 70B model to two hundred and fifty users", "workload.users", 250),
        ("Serve a 70B model to 500 users, each sending 3 requests a minute", "workload.requests_per_s", 25),
        ("Serve a 70B model to 100 users at 4,000 tokens a second in total", "requirements.time_per_token", 0.025),
        ("Serve a 70B model on 2 nodes of 8 H200", "limits.accelerators", 16),
        ("Serve a 70B model on at least 4 GPUs", "limits.accelerators.min", 4),
        ("Train a 175B model on 300B tokens", "workload.model.parameters", 175e9),
    ],
)
def test_arithmetic(text, key, value):
    assert outcome(text)[0](key) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("radar at 4 gb/s", "4 gb/s"),
        ("radar at 1,5 GB/s", "1,5 GB/s"),
        ("radar at -5 GB/s", "-5 GB/s"),
        ("radar at 1/2 GB/s", "1/2 GB/s"),
        ("radar at 10^9 B/s", "10^9 B/s"),
        ("radar at 10 GB/s or 20 GB/s", "20 GB/s"),
        ("radar with 500 million targets", "500 million"),
        ("radar within 5 mw", "5 mw"),
        ("radar taking more than 5 ms", "5 ms"),
        ("Serve a 70B model with prompts of 500 words", "500 words"),
        ("Serve a 70B model to 10k users a day", "10k users"),
        ("Serve a 70B model with 2 GPUs per node", "2 GPUs"),
        ("Serve a 70B model, with H100s at $2/hour", "$2/hour"),
        ("Serve a 70B model for €50,000", "€50,000"),
        ("Serve a 70B model at 5 requests a second to 9 users", "9 users"),
    ],
)
def test_a_doubtful_number_is_reported(text, words):
    assert words in " ".join(outcome(text)[1])


def test_no_number_is_lost_when_clauses_are_mixed():
    """Clauses of any two sentences, with each number made unique so that it can be traced."""
    clauses = [c for each in labelled("development") for c in re.split(r", | (?=at|in|with|on|under)", each["text"])]
    rng = random.Random(0)
    for _ in range(80):
        numbers = iter(range(7001, 7999, 7))
        mixed = " ".join(rng.sample(clauses, 5))
        text = re.sub(r"(?<= )\d+(?= )", lambda _, numbers=numbers: str(next(numbers)), mixed)
        try:
            drafted = draft(reader.read(text), None)
        except hwfront.InputError:
            continue
        told = " ".join([*(line.rpartition('": ')[0] for line in drafted.understood), *drafted.unused])
        assert [n for n in re.findall(r"\b7\d{3}\b", text) if n not in told] == [], text
