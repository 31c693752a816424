"""The rule-based reader finds the kind of work, the names and the settings in a sentence, and then its numbers."""

from __future__ import annotations

import re

from hwfront.apps.assistant import quantities, vocabulary
from hwfront.apps.assistant.meanings import ITEM_RATE, MODEL, NumberReader, ReadSentence
from hwfront.apps.assistant.phrases import (
    FRAME_PIXELS,
    MOST,
    MOST_RATE,
    NOT,
    OBJECTIVES,
    SERVING,
    SETTINGS,
    TRAINING,
)
from hwfront.apps.assistant.quantities import Quantity
from hwfront.apps.assistant.sentence import ACCELERATOR, USED
from hwfront.inputs import layers, names
from hwfront.inputs.errors import listing
from hwfront.inputs.models.shape import PRECISIONS


class _Reader(NumberReader):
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
        """Read the kind of work, and its model."""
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
        """Read what words give without a number, and the names that have digits in them."""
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
        for _ in range(2 if MODEL in reading.stated or reading.kind != "stream" else 0):  # weights, and the cache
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

    def ports(self) -> None:
        """Take named ports as the data's source. Their line rate is the load, if the sentence gives no other."""
        stated, words, key = self.reading.stated, self.reading.words, "search.ingress.part"
        if key in stated:
            speed = re.fullmatch(r"(\d+)GbE", stated[key][0])
            stated["workload.source"] = "network-direct" if speed else "ssd-direct"
            words["workload.source"] = words[key]
            if speed and not self.has_rate():
                stated["workload.rate"], words["workload.rate"] = int(speed[1]) * 1e9 / 8, words[key]
                self.reading.guesses.append(f'the load is the line rate of one "{words[key]}" port')

    def one_load(self) -> None:
        """Keep one load, since serving takes users or requests but not both."""
        stated, words = self.reading.stated, self.reading.words
        if "requests a user" in stated:
            stated["workload.requests_per_s"] = stated.pop("requests a user") * stated.pop("workload.users", 1)
            words["workload.requests_per_s"] = listing(
                filter(None, (words.pop("workload.users", ""), words.pop("requests a user")))
            )
        elif "workload.requests_per_s" in stated and "workload.users" in stated:
            del stated["workload.users"]
            self.reading.unused.append(words.pop("workload.users"))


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
