"""This module finds which key each number of a sentence gives.

A number is used only where its unit, and any words beside it, leave one meaning. Every other is reported as unused.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from hwfront.apps.assistant import quantities
from hwfront.apps.assistant.phrases import (
    AT_LEAST,
    CARD,
    EACH,
    FIRST,
    LATENCY,
    NEXT,
    PER_MILLION,
    PROMPT,
    REPLY,
    TOTAL,
)
from hwfront.apps.assistant.quantities import DAY, PER, YEAR, Quantity
from hwfront.apps.assistant.sentence import ACCELERATOR, USED, Sentence, Span
from hwfront.inputs.fields import Data

TOKEN_RATE, ITEM_RATE, STREAMS, EPOCHS = "tokens a second", "items a second", "streams", "epochs"
"""No key holds these figures as they are said, so the draft turns them into keys."""
MODEL = "workload.model"


@dataclass
class ReadSentence:
    kind: str = "stream"
    example: str = ""
    names_work: bool = False
    """This says whether the sentence names its kind of work."""
    stated: Data = field(default_factory=dict)
    """These are the values by dotted key, in base units."""
    words: dict[str, str] = field(default_factory=dict)
    """This maps each key to the words that gave it."""
    guesses: list[str] = field(default_factory=list)
    """These are the readings that the words did not settle."""
    objective: str | None = None
    maximise: str | None = None
    unused: list[str] = field(default_factory=list)


class NumberReader:
    def __init__(self, text: str) -> None:
        self.sentence, self.reading = Sentence(text), ReadSentence()
        self.found: list[Quantity] = []
        self.cues: list[Span] = []
        """These words told what the current number means. They count as used only if it does."""

    def state(self, key: str, value: object, span: Span) -> bool:
        """Set a key, and return whether it was new. A key takes its first value only, and a second stays unused."""
        if is_new := key not in self.reading.stated:
            self.reading.stated[key], self.reading.words[key] = value, self.sentence[span]
            self.sentence.use(span)
        return is_new

    def cue(self, q: Quantity, *patterns: str) -> str:
        """Return the pattern that is nearest to a number, within its clause and short of the numbers on either side."""
        start, end = self.sentence.clause(q.span)
        start = max([start, *(other.span[1] for other in self.found if other.span[1] <= q.span[0])])
        end = min([end, *(other.span[0] for other in self.found if other.span[0] >= q.span[1])])
        near = []
        for pattern in patterns:
            for span in ((start, q.span[0]), (q.span[0], end)):
                if match := self.sentence.find(pattern, span):
                    gap = max(q.span[0] - match.end(), match.start() - q.span[1])
                    near.append((gap, match.span(), pattern))
        if near:
            self.cues.append(min(near)[1])
        return min(near)[2] if near else ""

    def has_rate(self) -> bool:
        return any(q.is_rate and q.unit != "usd" for q in self.found)

    def limit(self, q: Quantity) -> tuple[str, object] | None:
        """Read a number as one of the budgets and counts that every kind of work has."""
        kind = self.reading.kind
        if q.unit == "watts":
            rack, site = r"(?:per|each|an?)[ -]rack", r"facility|site|data ?cent(?:re|er)"
            card = (
                CARD
                if re.match(r"(?i) (?:card|gpu|slot)s?\b", self.sentence.text[q.span[1] :]) is None
                else "cards?|gpus?|slots?"
            )
            self.cue(q, r"power|draw(?:s|ing)?|consum\w+|envelope")
            keys = {card: "accelerator_power", rack: "rack_power", site: "facility_power"}
            return "limits." + keys.get(self.cue(q, *keys), "power"), q.value
        if q.unit == "mm2":
            self.cue(q, "silicon|area")
            return "limits.die_area" if self.cue(q, "die") else "limits.area", q.value
        if q.unit == "usd":
            if kind != "stream" and self.cue(q, PER_MILLION):
                return "limits.unit_cost", q.value
            if re.match(rf"(?i){PER}| each\b", self.sentence.text[q.span[1] :]):
                return None  # the price of something
            if q.is_rate and self.sentence.text[: q.span[0]].lower().endswith((" at ", " costs ", " cost ")):
                return None  # likewise
            if q.is_rate:
                return "limits.cost", float(f"{q.value * YEAR:.10g}")
            if self.cue(q, "annual(?:ly)?|yearly"):
                return "limits.cost", q.value
            if self.cue(q, "monthly"):
                return "limits.cost", 12 * q.value
            is_capital = self.cue(q, "capex|capital|up ?front|to buy") or kind != "training"
            return "limits.capital" if is_capital else "limits.run_cost", q.value
        after = self.sentence.left[q.span[1] :]
        if re.match(rf"(?i){PER}(?:node|server|rack|host|replica)", after):
            return None
        if q.unit == "racks":
            return "limits.racks", q.value
        if q.unit != "accelerators" and not (q.unit in ("", "times") and after.lstrip(" ").startswith(ACCELERATOR)):
            return None
        for nodes in (other for other in self.found if other.unit == "nodes"):
            if re.fullmatch(r",? (?:of|with|each with) ", self.sentence.text[nodes.span[1] : q.span[0]]):
                self.cues.append(nodes.span)
                self.reading.guesses.append(f'each of "{self.sentence[nodes.span]}" has {q.value:g} accelerators')
                return "limits.accelerators", q.value * nodes.value
        return "limits.accelerators", q.value

    def of_serving(self, q: Quantity) -> tuple[str, object] | None:
        if q.unit == "seconds":
            keys = {FIRST: "requirements.first_token", NEXT: "requirements.time_per_token"}
            if key := keys.get(self.cue(q, *keys)):
                self.cue(q, "latency")
                return key, q.value
            if self.cue(
                q, r"end[- ]to[- ]end(?: latency)?|(?:per|an?|each|whole) (?:request|reply|answer)|replies|answers"
            ):
                return "limits.latency", q.value
            if q.value > 30 or not (self.cue(q, LATENCY) or self.cue(q, "under|within|below|than")):
                return None
            key, what = (keys[NEXT], "each token") if q.value < 0.2 else (keys[FIRST], "the first token")
            self.reading.guesses += (
                [f'"{self.sentence[q.span]}" is the time to {what}'] if key not in self.reading.stated else []
            )
            return key, q.value
        if q.unit == "tokens" and q.is_rate:
            return self._token_rate(q)
        if q.unit == "requests" and q.is_rate:
            users = next((other.value for other in self.found if other.unit == "users"), None)
            if self.cue(q, EACH):
                return None if users is None else ("requests a user", q.value)
            return "workload.requests_per_s", q.value
        is_at_once = q.unit in ("requests", "streams") and re.search(
            "(?i)concurrent|simultaneous", self.sentence[q.span]
        )
        if q.unit == "users" or is_at_once or (not q.unit and self.cue(q, "team of|concurrency")):
            return (
                None
                if re.match(rf"(?i){PER}(?:day|month|hour)", self.sentence.text[q.span[1] :])
                else ("workload.users", q.value)
            )
        if q.unit in ("tokens", "") and not q.is_rate:
            keys = {PROMPT: "workload.prompt", REPLY: "workload.reply"}
            if way := re.match(r"(?i) (in|out)\b(?= ?(?:[,./;]|and\b|$|\d))", self.sentence.left[q.span[1] :]):
                self.cues.append((q.span[1], q.span[1] + way.end()))
                return keys[PROMPT if way[1].lower() == "in" else REPLY], q.value
            if (key := keys.get(self.cue(q, *keys))) and (q.unit or self._stands_alone(q)):
                self.cue(q, "length|window|long")
                return key, q.value
        return None

    def _stands_alone(self, q: Quantity) -> bool:
        """Return whether a bare number is not a count of something unknown, as it is in `prompts of 500 words`."""
        word = re.match(r"[ -]([A-Za-z]+)", self.sentence.left[q.span[1] :])
        known = rf"{PROMPT}|{REPLY}|and|with|on|in|at|for|under|within|using|seq\w*|batch|global"
        return word is None or bool(re.fullmatch(known, word[1], re.IGNORECASE))

    def _token_rate(self, q: Quantity) -> tuple[str, object] | None:
        """Read a rate of tokens as that of one user, or of all together."""
        users = next((other.value for other in self.found if other.unit == "users"), None)
        if re.search("(?i)input|prompt", self.sentence[q.span]) or self.cue(q, CARD) or not q.value:
            return None
        said = self.cue(q, EACH, TOTAL)
        is_each = said == EACH if said else users is not None and (q.value <= 200 or q.value < 2 * users)
        if not said:
            whose = "what each user gets" if is_each else "the reply tokens of all users together"
            self.reading.guesses.append(f'"{self.sentence[q.span]}" is {whose}')
        return ("requirements.time_per_token", 1 / q.value) if is_each else (TOKEN_RATE, q.value)

    def of_training(self, q: Quantity) -> tuple[str, object] | None:
        if q.unit == "seconds" and q.value >= 60 and not self.cue(q, r"checkpoint\w*|every|mtbf|fail\w*|restart\w*"):
            return "requirements.days", q.value / DAY
        if q.unit == "tokens" and q.is_rate:
            return None if self.cue(q, CARD) else ("requirements.tokens_per_s", q.value)
        if q.unit in ("tokens", ""):
            length, batch = r"(?:sequences?|seq|context)(?:[ _-](?:length|len|window))?", r"(?:global )?batch(?: size)?"
            said = self.cue(q, length, batch)
            if said == batch:
                return None if q.unit or q.value >= 1e5 else ("workload.global_batch", q.value)
            if said == length and q.value < 1e7 and (q.unit or self._stands_alone(q)):
                return "workload.sequence", q.value
            self.cues.clear()
        return {"tokens": ("workload.tokens", q.value), "epochs": (EPOCHS, q.value)}.get(q.unit)

    def of_stream(self, q: Quantity) -> tuple[str, object] | None:
        is_network = MODEL in self.reading.stated
        if q.unit == "seconds":
            self.cue(q, LATENCY)
            is_other = self.cue(q, r"every|lasting|bursts?|jitter|for(?= \d)") or q.value > 600
            return None if is_other else ("requirements.latency", q.value)
        if q.is_rate and q.unit in ("items", "requests"):
            return ITEM_RATE, q.value
        if q.unit == "times" and self.cue(q, r"bursts?|bursty|peaks?"):
            return "requirements.peak_to_average", q.value
        of_data = re.match(r" ?[\d.]+ ?[kMGT](?:i?B|b)", self.sentence.text[q.span[1] :])
        if q.unit == "streams" or (q.unit == "times" and of_data):
            rate = next((other for other in self.found if other.is_rate and other.unit != "usd"), None)
            is_each = rate and (q.unit == "times" or self.cue(rate, EACH) or rate.unit == "items")
            return (STREAMS, q.value) if rate and is_each and not self.cue(rate, TOTAL) else None
        if q.unit == "nm":
            self.cue(q, "process|node")
            return "technology.node", f"{q.value:g} nm"
        if is_network:
            keys = {r"batch(?:es)?(?: size)?": "workload.batch", r"sequences?(?: length)?": "workload.sequence"}
            key = keys.get(self.cue(q, *keys)) if q.unit in ("", "tokens") else None
            return (key, q.value) if key else None
        if q.unit == "bytes" and q.is_rate:
            return "workload.rate", q.value
        if not q.unit and re.fullmatch(r"(?:10|25|40|50|[1248]00)G", self.sentence[q.span]) and not self.has_rate():
            self.reading.guesses.append(f'"{self.sentence[q.span]}" is gigabits a second')
            return "workload.rate", q.value / 8
        if q.unit == "bytes":
            block = r"blocks?|frames?|packets?|events?|chunks?|messages?|records?|images?|requests?|each|buffers?"
            held = r"memory|dram|index|tables?|grid|state|resident|working set|weights|hold(?:s|ing)?|capacity"
            if self.cue(q, "sram|cache|on-chip") or (re.search("(?i)bit", self.sentence[q.span]) and q.value <= 8):
                return None
            if self.reading.stated.get("search.dram.part") and self.sentence.left[q.span[1] :].startswith(
                f" of {USED}"
            ):
                return "workload.resident", q.value
            key = {block: "workload.block", held: "workload.resident"}.get(self.cue(q, block, held))
            return (key, q.value) if key else None
        return ("workload.ops_per_byte", q.value) if q.unit == "ops_per_byte" else None

    def numbers(self) -> None:
        s, kind = self.sentence, self.reading.kind
        per_million = [match.span() for match in re.finditer(PER_MILLION, s.left, re.IGNORECASE)]
        self.found = [q for q in quantities.scan(s) if not any(a <= q.span[0] < b for a, b in per_million)]
        own = {"serving": self.of_serving, "training": self.of_training, "stream": self.of_stream}[kind]
        for q in self.found:
            for meaning in (self.limit, own, self.percentile):
                self.cues = []
                if (given := meaning(q)) is None:
                    continue
                key, value = given
                if re.search(AT_LEAST, s.text[: q.span[0]], re.IGNORECASE) and _is_upper_bound(key, q):
                    if not key.startswith("limits."):
                        break
                    value = {"min": value}
                if self.state(key, value, q.span):
                    for cue in self.cues:
                        s.use(cue)
                break

    def percentile(self, q: Quantity) -> tuple[str, object] | None:
        is_one = q.unit == "percentile" and self.reading.kind == "stream"
        return ("requirements.percentile", q.value) if is_one else None


def _is_upper_bound(key: str, q: Quantity) -> bool:
    return key.startswith("limits.") or q.unit == "seconds"
