"""This module makes a reading into a scenario. The nearest example, or the user, fills what the sentence left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hwfront.apps.assistant import vocabulary
from hwfront.apps.assistant.meanings import EPOCHS, ITEM_RATE, MODEL, STREAMS, TOKEN_RATE, ReadSentence
from hwfront.inputs import catalog, fields, layers, units
from hwfront.inputs.errors import InputError, Mistake, listing, quote
from hwfront.inputs.fields import Data, Number
from hwfront.inputs.llm_keys import BASES
from hwfront.loading import form_of

Asker = Callable[[str, Sequence[str]], str]
"""An asker puts a question with its choices to the user. An empty reply leaves the matter to be assumed."""
MOST_QUESTIONS = 3
EXAMPLE = "Serve a 70B model at 3,000 tokens a second, under 50 ms a token"
RATE, BLOCK, LATENCY = "workload.rate", "workload.block", "requirements.latency"
USERS, REQUESTS, PER_TOKEN = "workload.users", "workload.requests_per_s", "requirements.time_per_token"
_MODELS = ("llama-3.1-70b", "llama-3.1-8b", "deepseek-v3")
_QUESTIONS: dict[str, tuple[str, tuple[str, ...]]] = {
    MODEL: ("Which model?", _MODELS),
    USERS: ("How many users at once?", ("16", "200", "2000")),
    PER_TOKEN: ("How long may each token take?", ("20 ms", "50 ms", "100 ms")),
    "workload.prompt": ("How many tokens has a typical prompt?", ("500", "2000", "16000")),
    "workload.reply": ("How many tokens has a typical reply?", ("200", "1000", "4000")),
    "workload.tokens": ("How many tokens are trained on?", ("1e9", "1e11", "1e13")),
    "requirements.days": ("How many days may it take?", ("1", "7", "30")),
    RATE: ("How much data a second?", ("1 GB/s", "10 GB/s", "100 GB/s")),
    LATENCY: ("How long may one item take?", ("100 us", "1 ms", "50 ms")),
    BLOCK: ("How large is one item?", ("1500 B", "64 kB", "4 MB")),
    "workload.ops_per_byte": ("How many operations for each byte?", ("2", "50", "1000")),
}


@dataclass
class SentenceDraft:
    example: str = ""
    values: Data = field(default_factory=dict)
    """These are the values by dotted key."""
    objective: str | None = None
    understood: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)


def _kind_of(key: str, kind: str) -> fields.ValueKind | None:
    (section, *_, name), form = key.split(".") if "." in key else ("", key), form_of(kind)
    if section == "limits":
        return form.metrics[name].kind if name in form.metrics else None
    section = "requirements" if section == "workloads" and name == "latency" else section
    return fields.kinds(form.sections[section]).get(name) if section in form.sections else None


def spelt(key: str, value: object, kind: str) -> Any:
    """Return a value as a file would have it, with its unit."""
    if not isinstance(value, float):
        return value
    number = _kind_of(key, kind)
    return units.spell(float(f"{value:.12g}"), number.dimension if isinstance(number, Number) else "plain")


class _Drafter:
    def __init__(self, reading: ReadSentence, asker: Asker | None) -> None:
        self.reading, self.asker, self.questions = reading, asker, 0
        self.draft = SentenceDraft(
            reading.example, {}, reading.objective, [], list(reading.guesses), list(reading.unused)
        )
        self.values = self.draft.values
        self.values |= {
            key: value for key, value in reading.stated.items() if " " not in key and key not in (STREAMS, EPOCHS)
        }
        for key in self.values:
            self.say(key, reading.words[key])

    def line(self, key: str) -> str:
        return f"{key} = {quote(spelt(key, self.values[key], self.reading.kind))}"

    def say(self, key: str, *words: str, how: str = "") -> None:
        self.draft.understood.append(f"{listing(map(quote, words))}: {self.line(key)}{how}")

    def derive(self, key: str, value: object, *sources: str, how: str = "") -> None:
        """Set a key from figures of the sentence, in place of what was said of it before."""
        self.draft.understood = [line for line in self.draft.understood if f": {key} = " not in line]
        self.values[key] = value
        self.say(key, *(self.reading.words[s] for s in sources if s in self.reading.words), how=how and f", {how}")

    def number(self, key: str) -> float:
        kind = _kind_of(key, self.reading.kind)
        assert kind is not None
        return float(kind.read(self.values[key]))

    def fill(self, key: str, typical: object, asks: bool = True) -> None:
        """Where the sentence does not give a key, ask for it while questions are left, and else assume it."""
        if key in self.values or typical is layers.MISSING:
            return None
        if asks and self.asker and key in _QUESTIONS and self.questions < MOST_QUESTIONS:
            self.questions += 1
            question, choices = _QUESTIONS[key]
            usual = (
                f"{typical:g}" if isinstance(typical, float) and key != BLOCK else str(spelt(key, typical, "stream"))
            )
            if reply := self.asker(question, list(dict.fromkeys([usual, *choices]))).strip():
                self.values[key] = reply if key == MODEL else self._read(key, reply)
                return self.say(key, reply)
        self.values[key] = typical
        self.draft.assumptions.append(self.line(key))
        return None

    def _read(self, key: str, reply: str) -> Any:
        kind, problems = _kind_of(key, self.reading.kind), list[Mistake]()
        assert kind is not None
        value = fields.read_value(kind, reply, key, problems)
        if problems:
            raise InputError(*problems)
        return value

    def from_example(self, *keys: str, asks: bool = True) -> None:
        for key in keys:
            self.fill(key, layers.get(vocabulary.examples().get(self.draft.example, {}), key), asks)

    def fleet(self) -> None:
        kind, values = self.reading.kind, self.values
        values["workload.kind"] = kind
        self.fill(MODEL, _MODELS[0])
        model = values[MODEL]
        size = model["parameters"] if isinstance(model, dict) else vocabulary.language_models().get(model, 7e10)
        self.draft.example = vocabulary.fleet_example(kind, size)
        (self.serving if kind == "serving" else self.training)()
        parts = [catalog.shipped().parts["accelerator"][name] for name in values.get("search.accelerator.part", ())]
        price = BASES[values.get("economics.basis", "purchase")]
        if (
            parts
            and not any(part.figure(price) for part in parts)
            and self.draft.objective in (None, "cost", "run_cost")
        ):
            self.draft.objective = "accelerators"
            self.draft.assumptions.append("the aim is the fewest accelerators, as the catalogue has no price for these")

    def serving(self) -> None:
        stated, values = self.reading.stated, self.values
        if TOKEN_RATE in stated and USERS in values:
            each = min(values[USERS] / stated[TOKEN_RATE], values.get(PER_TOKEN, float("inf")))
            self.derive(PER_TOKEN, each, TOKEN_RATE, USERS, PER_TOKEN, how="so that the users together get that rate")
        elif TOKEN_RATE not in stated and REQUESTS not in values:
            if self.reading.maximise:
                values.setdefault(self.reading.maximise, 1)
            else:
                self.fill(USERS, 100)
        self.from_example(PER_TOKEN)
        self.fill("workload.prompt", 1024)
        if TOKEN_RATE in stated and REQUESTS in values and "workload.reply" not in values:
            self.derive("workload.reply", stated[TOKEN_RATE] / values[REQUESTS], TOKEN_RATE, REQUESTS)
        else:
            self.fill("workload.reply", 512)
            if TOKEN_RATE in stated and REQUESTS in values:
                self.draft.unused.append(self.reading.words[TOKEN_RATE])
            elif TOKEN_RATE in stated and USERS not in values:
                reply = self.number("workload.reply")
                self.derive(REQUESTS, stated[TOKEN_RATE] / reply, TOKEN_RATE, how=f"at {reply:g} tokens a reply")
        self.from_example("requirements.first_token")
        parts = [catalog.shipped().parts["accelerator"][name] for name in values.get("search.accelerator.part", ())]
        usual = "fp8" if all(catalog.figures_of(part).get("fp8_tflops") for part in parts) else "bf16"
        self.fill("workload.weights", usual)
        self.fill("workload.kv", "bf16" if values["workload.weights"] in ("bf16", "fp16") else usual)

    def training(self) -> None:
        self.from_example("workload.tokens")
        if epochs := self.reading.stated.get(EPOCHS):
            self.derive("workload.tokens", self.number("workload.tokens") * epochs, "workload.tokens", EPOCHS)
        bounds = ("requirements.tokens_per_s", "limits.accelerators", "limits.power", "limits.racks", "limits.capital")
        if self.values.keys().isdisjoint(bounds):
            self.fill("requirements.days", 30)
        self.from_example("workload.sequence", "workload.global_batch")
        self.fill("workload.precision", "bf16")

    def items(self, key: str) -> None:
        stated = self.reading.stated
        if ITEM_RATE in stated:
            self.derive(key, f"{stated[ITEM_RATE] * stated.get(STREAMS, 1):.12g} /s", ITEM_RATE, STREAMS)
        else:
            self.draft.unused += [self.reading.words[STREAMS]] if STREAMS in stated else []

    def network(self) -> None:
        self.items(RATE)
        self.fill(RATE, "100 /s", asks=False)
        self.fill("workload.precision", "int8")

    def system(self, example: Data) -> None:
        """Draft from an example of several tasks. The sentence's rate and latency go to its first workload."""
        first = f"workloads.{next(iter(example['workloads']))}"
        self.values["extends"] = self.draft.example
        self.items(f"{first}.rate")
        for key in [key for key in self.values if key.startswith("workload.") or key == LATENCY]:
            value = self.values.pop(key)
            self.draft.understood = [line for line in self.draft.understood if f": {key} = " not in line]
            if key == LATENCY:
                self.derive(f"{first}.latency", value, LATENCY)
            else:
                self.draft.unused.append(self.reading.words[key])
        self.draft.assumptions.append(
            f"the other workloads, the tasks and the engines are those of {self.draft.example}"
        )

    def stream(self) -> None:
        stated, values = self.reading.stated, self.values
        example = vocabulary.examples().get(self.draft.example, {})
        if "workloads" in example:
            return self.system(example)
        streams = stated.get(STREAMS, 1)
        if ITEM_RATE in stated and RATE in values and BLOCK not in values:
            self.derive(BLOCK, values[RATE] / stated[ITEM_RATE], RATE, ITEM_RATE)
        elif ITEM_RATE in stated and RATE in values:
            self.draft.unused.append(self.reading.words[ITEM_RATE])
        elif ITEM_RATE in stated:
            is_packets = any(word in self.reading.words[ITEM_RATE].lower() for word in ("pps", "packet"))
            self.fill(BLOCK, "1500 B" if is_packets else example.get("workload", {}).get("block", "4 MB"))
            self.derive(RATE, self.number(BLOCK) * stated[ITEM_RATE] * streams, ITEM_RATE, STREAMS, BLOCK)
        if RATE in stated and STREAMS in stated:
            self.derive(RATE, stated[RATE] * streams, RATE, STREAMS)
        self.from_example(RATE, LATENCY)
        block = units.parse(example.get("workload", {}).get("block", "4 MB"), "bytes")
        if LATENCY in stated and (arrives := self.number(RATE) * stated[LATENCY] / 10) < block:
            block = max(64.0, units.rounded(arrives, 1, up=False))  # or it would take most of the budget to arrive
        self.fill(BLOCK, block)
        self.fill("workload.ops_per_byte", example.get("workload", {}).get("ops_per_byte", 2))
        is_small = isinstance(watts := stated.get("limits.power"), float) and watts < 100
        self.fill(
            "platform", example.get("platform", layers.MISSING) if example else "embedded" if is_small else "server"
        )
        for name, value in example.items():
            if name in form_of("stream").sections:
                self.values |= {f"{name}.{key}": each for key, each in value.items() if f"{name}.{key}" not in values}
            elif name in ("components", "rules"):
                self.values.setdefault(name, value)
        self.draft.assumptions.append(
            f"the traffic and the technology are those of the example {self.draft.example}"
            if example
            else "the data comes from a host, is read from DRAM once, and goes back to the host"
        )
        return None


def draft(reading: ReadSentence, asker: Asker | None) -> SentenceDraft:
    """Draft a scenario, or raise InputError if the sentence gives neither the kind of work nor its load."""
    if not reading.names_work and reading.stated.keys().isdisjoint(
        (RATE, ITEM_RATE, TOKEN_RATE, USERS, REQUESTS, "workload.tokens")
    ):
        unused = f" These words were not used: {listing(map(quote, reading.unused[:5]))}." if reading.unused else ""
        raise InputError(f'the sentence names no work and no rate.{unused} Try, for example: hwfront ask "{EXAMPLE}"')
    drafter = _Drafter(reading, asker)
    if reading.kind != "stream":
        drafter.fleet()
    elif MODEL in reading.stated:
        drafter.network()
    else:
        drafter.stream()
    result = drafter.draft
    result.values = {key: spelt(key, value, reading.kind) for key, value in result.values.items()}
    return result
