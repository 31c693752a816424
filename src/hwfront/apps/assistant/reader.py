"""The rule-based reader: which key each name and number of a sentence gives.

A number is used only where its unit, and any words beside it, leave one meaning. Every other is reported as unused.
"""

import re
from dataclasses import dataclass, field

from hwfront.apps.assistant import quantities, vocabulary
from hwfront.apps.assistant.phrases import (
    AT_LEAST,
    CARD,
    EACH,
    FIRST,
    FRAME_PIXELS,
    LATENCY,
    MOST,
    MOST_RATE,
    NEXT,
    NOT,
    OBJECTIVES,
    PER_MILLION,
    PROMPT,
    REPLY,
    SERVING,
    SETTINGS,
    TOTAL,
    TRAINING,
)
from hwfront.apps.assistant.quantities import DAY, PER, YEAR, Quantity
from hwfront.apps.assistant.sentence import ACCELERATOR, USED, Sentence, Span
from hwfront.inputs import layers, names
from hwfront.inputs.errors import listing
from hwfront.inputs.fields import Data
from hwfront.inputs.models.shape import PRECISIONS

TOKEN_RATE, ITEM_RATE, STREAMS, EPOCHS = "tokens a second", "items a second", "streams", "epochs"
"""Figures that no key holds as they are said. The draft turns them into keys."""
MODEL = "workload.model"


@dataclass
class ReadSentence:
    kind: str = "stream"
    example: str = ""
    names_work: bool = False
    """Whether the sentence says what kind of work it is."""
    stated: Data = field(default_factory=dict)
    """By dotted key, in base units."""
    words: dict[str, str] = field(default_factory=dict)
    """What gave each key."""
    guesses: list[str] = field(default_factory=list)
    """Readings that the words did not settle."""
    objective: str | None = None
    maximise: str | None = None
    unused: list[str] = field(default_factory=list)


class _Reader:
    def __init__(self, text: str) -> None:
        self.sentence, self.reading = Sentence(text), ReadSentence()
        self.found: list[Quantity] = []
        self.cues: list[Span] = []
        """The words that told what the current number means. They are used only if it is."""

    def state(self, key: str, value: object, span: Span) -> bool:
        """A key takes its first value only. A second stays unused."""
        if is_new := key not in self.reading.stated:
            self.reading.stated[key], self.reading.words[key] = value, self.sentence[span]
            self.sentence.use(span)
        return is_new

    def cue(self, q: Quantity, *patterns: str) -> str:
        """The pattern that is nearest to a number, within its clause and short of the numbers on either side."""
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

    def parts(self) -> None:
        s, stated, was_banned = self.sentence, self.reading.stated, -1
        for part in list(vocabulary.parts(s)):
            (slot, listed), (start, end) = part.value, part.span
            if self.reading.kind != "stream" and slot != "accelerator":
                continue
            ban = re.search(NOT, s.text[:start], re.IGNORECASE)
            if ban or (was_banned >= 0 and re.fullmatch(r",? (?:n?or |and )?", s.text[was_banned:start])):
                key = f"rules.not-{names.plain(listed[0]).strip('*').replace('.', '-')}.exclude.{slot}.part"
                was_banned = end
                self.state(key, listed, (ban.start() if ban else start, end))
                continue
            if not self.state(key := f"search.{slot}.part", list(listed), part.span):
                stated[key] += [name for name in listed if name not in stated[key]]
                self.reading.words[key] += f", {s[part.span]}"
                s.use(part.span)
            maker = re.search(r"(?i)(?:nvidia|amd|intel|google|aws) $", s.left[:start])
            s.use((start := maker.start() if maker else start, end))
            if slot == "accelerator":
                s.left = s.left[:start] + ACCELERATOR + s.left[start + 1 :]

    def work(self) -> None:
        """The kind of work, and its model."""
        s, reading = self.sentence, self.reading
        early = list(quantities.scan(s))
        has_data_rate = any(q.unit == "bytes" and q.is_rate for q in early)
        of_tokens = any(q.unit in ("tokens", "users") for q in early) or s.find(r"llms?|chat ?bots?|language models?")
        model = vocabulary.model(s, by_size=bool(of_tokens or s.find(f"{TRAINING}|{SERVING}")) and not has_data_rate)
        is_network = model and (model.value in vocabulary.networks() or str(model.value).endswith(".onnx"))
        if model:
            self.state(MODEL, model.value, model.span)
            if not model.is_exact:
                name = model.value if isinstance(model.value, str) else "a dense model of that size and a usual shape"
                reading.guesses.append(f'"{s[model.span]}" is taken as {name}')
        if not is_network and (model or (of_tokens and not has_data_rate)):
            trains = s.find(TRAINING) and not (s.find(r"serv(?:e|ing)|host|deploy") or self._has_load(early))
            reading.kind = "training" if trains else "serving"
            reading.names_work = bool(s.take_all(TRAINING if trains else SERVING) or model)
            s.take_all(r"llms?|language models?|instruct")
        elif is_network:
            reading.names_work = True
            s.take_all(SERVING)

    @staticmethod
    def _has_load(found: list[Quantity]) -> bool:
        return any(q.unit in ("users", "requests") for q in found)

    def settings(self) -> None:
        """What words give without a number, and the names that have digits in them."""
        s, reading = self.sentence, self.reading
        for name, pattern in OBJECTIVES.items():
            if not reading.objective and s.take_all(pattern):
                by_kind = {("training", "cost"): "run_cost", ("training", "latency"): "days"}
                reading.objective = (by_kind | {("serving", "latency"): "time_per_token"}).get(
                    (reading.kind, name), name
                )
        if reading.kind == "serving" and s.take(MOST):
            reading.maximise = "workload.users"
        elif reading.kind != "training" and s.take(MOST_RATE):
            reading.maximise = "workload.rate" if reading.kind == "stream" else "workload.requests_per_s"
        for _ in range(2 * (MODEL in reading.stated or reading.kind != "stream")):
            precision = rf"({'|'.join(PRECISIONS)}|(?:4|8|16)[- ]bit)(?: (kv(?:[- ]cache)?|cache|weights|precision))?"
            if match := s.find(rf"(kv(?:[- ]cache)? (?:in |at )?)?{precision}"):
                name = {"4": "int4", "8": "fp8", "1": "bf16"}.get(match[2][0], match[2].lower())
                of_cache = match[1] or (match[3] or "").lower().startswith(("kv", "cache"))
                key = ("kv" if of_cache else "weights") if reading.kind == "serving" else "precision"
                self.state(f"workload.{key}", name, match.span())
        for key, value, pattern in SETTINGS[reading.kind]:
            if (match := s.find(pattern)) and not re.search(NOT, s.text[: match.start()], re.IGNORECASE):
                self.state(key, value, match.span())
        if "workload.frozen_precision" in reading.stated or (reading.kind == "training" and s.take("lora")):
            reading.stated["workload.lora_rank"], reading.words["workload.lora_rank"] = 16, "LoRA"
            reading.guesses.append("LoRA's rank is 16")
        s.take_all(r"not(?= (?:more|over|above|exceed))")
        if reading.kind == "stream" and (match := s.find(r"p(50|[6-9]\d)\.?(\d*)")):
            self.state("requirements.percentile", float(f"{match[1]}.{match[2]}0"), match.span())

    def frame_size(self) -> None:
        s = self.sentence
        if self.reading.kind == "stream" and MODEL not in self.reading.stated and ITEM_RATE in self.reading.stated:
            match = s.find(rf"({'|'.join(FRAME_PIXELS)})|(\d{{3,5}}) ?x ?(\d{{3,5}})")
            pixels = match and (FRAME_PIXELS[match[1].lower()] if match[1] else int(match[2]) * int(match[3]))
            if match and pixels and self.state("workload.block", 1.5 * pixels, match.span()):
                self.reading.guesses.append(f'a frame of "{match[0]}" has 1.5 bytes a pixel, as in 8-bit 4:2:0 video')

    def limit(self, q: Quantity) -> tuple[str, object] | None:
        """Budgets and counts, which every kind of work has."""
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
        """Whether a bare number is not a count of something unknown, as in `prompts of 500 words`."""
        word = re.match(r"[ -]([A-Za-z]+)", self.sentence.left[q.span[1] :])
        known = rf"{PROMPT}|{REPLY}|and|with|on|in|at|for|under|within|using|seq\w*|batch|global"
        return word is None or bool(re.fullmatch(known, word[1], re.IGNORECASE))

    def _token_rate(self, q: Quantity) -> tuple[str, object] | None:
        """Of one user, or of all together."""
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

    def ports(self) -> None:
        """Named ports are where the data comes from. Their line rate is the load, if the sentence gives no other."""
        stated, words, key = self.reading.stated, self.reading.words, "search.ingress.part"
        if key in stated:
            speed = re.fullmatch(r"(\d+)GbE", stated[key][0])
            stated["workload.source"] = "network-direct" if speed else "ssd-direct"
            words["workload.source"] = words[key]
            if speed and not self.has_rate():
                stated["workload.rate"], words["workload.rate"] = int(speed[1]) * 1e9 / 8, words[key]
                self.reading.guesses.append(f'the load is the line rate of one "{words[key]}" port')

    def one_load(self) -> None:
        """Serving takes users or requests, not both."""
        stated, words = self.reading.stated, self.reading.words
        if "requests a user" in stated:
            stated["workload.requests_per_s"] = stated.pop("requests a user") * stated.pop("workload.users", 1)
            words["workload.requests_per_s"] = listing(
                filter(None, (words.pop("workload.users", ""), words.pop("requests a user")))
            )
        elif "workload.requests_per_s" in stated and "workload.users" in stated:
            del stated["workload.users"]
            self.reading.unused.append(words.pop("workload.users"))


def _is_upper_bound(key: str, q: Quantity) -> bool:
    return key.startswith("limits.") or q.unit == "seconds"


def read(text: str) -> ReadSentence:
    reader = _Reader(text)
    reader.work()
    reader.parts()
    reader.settings()
    reading, sentence = reader.reading, reader.sentence
    reader.numbers()
    reader.frame_size()
    reader.ports()
    reader.one_load()
    sentence.left = sentence.left.replace(ACCELERATOR, USED)
    if reading.kind == "stream" and MODEL not in reading.stated:
        named = " ".join(
            words for key, words in reading.words.items() if key.startswith(("search", "rules", "platform"))
        )
        has_data_rate = "workload.rate" in reading.stated
        reading.example, reading.names_work = vocabulary.stream_example(sentence, has_data_rate, named)
        on_card = layers.get(vocabulary.examples().get(reading.example, {}), "workload.source") == "on-card"
        if on_card and reading.stated.get("workload.source") == "network-direct":  # the example's ports are its own
            reading.stated["workload.source"] = "on-card"
    reading.unused += sentence.unused()
    return reading
