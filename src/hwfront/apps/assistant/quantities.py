"""This module finds the numbers of a sentence, each with the unit or the noun that follows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hwfront.apps.assistant.sentence import ACCELERATOR, Sentence, Span
from hwfront.inputs import units

DAY, YEAR = 86400, 365 * 86400
_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NAMED: dict[str, float] = {word: n for n, word in enumerate(f"{_ONES} eighteen nineteen".split(), 1)}
_NAMED |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SUFFIXES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9, "g": 1e9, "t": 1e12}
_SECONDS = {
    "ns|nanosec(?:ond)?s?": 1e-9,
    "[uμ]s(?:ecs?)?|micro ?sec(?:ond)?s?": 1e-6,
    "ms(?:ecs?)?|milli ?sec(?:ond)?s?": 1e-3,
    "s|sec(?:ond)?s?": 1,
    "min(?:ute)?s?": 60,
    "h|hrs?|hours?|hourly": 3600,
    "d|days?|daily": DAY,
    "weeks?": 7 * DAY,
    "mo|months?|monthly": 30 * DAY,
    "yrs?|years?|yearly|annum|annually": YEAR,
}
_TIME = "|".join(_SECONDS)
PER = r"(?: ?/ ?| (?:per|an?|each|every|for each|for every)[ -]|-per-)"
_PERIOD = re.compile(rf"(?:{PER}(?P<several>[1-9]\d* ?)?| (?=[a-z]+ly\b))(?P<unit>{_TIME})(?!\w)", re.IGNORECASE)

_ONE, _SCALE = "|".join(_NAMED), "|".join(_SCALES)
_DIGITS = r"[1-9]\d{0,2}(?: \d{3})+(?![\w.,-])|(?:\d+(?:[,_]\d+)*(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3})?"
_NUMBER = re.compile(
    rf"(?<![\w.^⁄])(?<!\d[/,:])(?<!\s-)(?<!^-)(?P<usd>(?:US)?\$ ?|USD ?)?(?P<number>(?:(?:{_DIGITS})(?![\d^⁄]|[./:]\d)"
    rf"|(?:{_ONE})(?:(?:[ -]|(?<=hundred) and )(?:{_ONE}|{_SCALE}))*\b(?: and a half)?"
    rf"|(?:half|a quarter of) an?\b|(?:an?|single)(?= )|sub(?=-))(?:[ -]?(?:{_SCALE})\b)*)",
    re.IGNORECASE,
)
_SUFFIX = re.compile(rf"(?:{'|'.join(_SUFFIXES)})(?![a-z])|(?: [kMBT])(?= )", re.IGNORECASE)
_DATA = r"[kmgtp]i?b(?:it|yte)?s?|(?:kilo|mega|giga|tera|peta)? ?(?:bit|byte)s?|(?-i:B)"
_MEASURED: dict[str, tuple[units.Dimension, str]] = {
    "data_rate": ("rate", r"[kmgtp]i?bps"),
    "bytes": ("bytes", _DATA),
    "watts": ("watts", r"[kmg]?w|(?:milli|kilo|mega|giga)?watts?"),
    "mm2": ("mm2", r"[mc]m\^?2"),
}
_AHEAD = r"(?:(?:concurrent|simultaneous|active|parallel|live|total|video|camera|4k|8k|hd|\d{3,4}p|training)[ -])*"
_COUNTED = {
    "ops_per_byte": rf"(?:fl)?op(?:eration)?s?{PER}byte",
    "tokens": r"(?:(?:input|output|prompt|reply|completion|generated|context)[ -])?tok(?:en)?s?",
    "tokens/s": "tps",
    "requests": r"req(?:uest)?s?|quer(?:y|ies)|calls?|prompts|messages|chats|completions",
    "requests/s": "qps|rps",
    "requests/min": "rpm|qpm",
    "items": r"frames?|images?|packets?|events?|inferences?|items?|blocks?|sentences?|documents?|pictures?|photos?",
    "items/s": "[km]?(?:fps|pps|hz|iops)",
    "users": r"users?|people|persons?|developers?|engineers?|employees?|customers?|clients?|sessions?|seats?|students?",
    "streams": r"cameras?|streams?|channels?|feeds?|sensors?|antennas?|links?",
    "accelerators": r"gpus?|accelerators?|cards?|chips?|tpus?|devices?",
    "racks": "racks?",
    "nodes": "nodes?|servers?|machines?",
    "grand": "grand",
    "epochs": "epochs?",
    "usd": "dollars?|usd|bucks",
    "percentile": r"(?:th|%)? ?percentile",
    "percent": "%|per ?cent",
    "nm": "nm|nanomet(?:re|er)s?",
    "times": "x|times",
}


@dataclass(frozen=True)
class Quantity:
    unit: str
    """This is a key of `_MEASURED` or `_COUNTED`, `seconds`, or empty for a bare number."""
    value: float
    """This is in base units, and for each second if it `is_rate`."""
    span: Span
    is_rate: bool = False


def _number(words: str) -> float:
    """Read a number in digits or in words, or raise ValueError."""
    words = words.lower()
    if digits := re.match(_DIGITS, words):
        total, current, words = 0.0, units.parse(digits[0], "plain"), words[digits.end() :]
    else:
        total, current = 0.0, {"half": 0.5, "a qu": 0.25}.get(words[:4], 0.0)
    for word in re.findall(rf"and a half|\b(?:{_ONE})\b|{_SCALE}", words):
        if word in ("hundred", "dozen"):
            current = (current or 1) * _SCALES[word]
        elif word in _SCALES:
            total, current = (total + current * _SCALES[word] if current else (total or 1) * _SCALES[word]), 0.0
        else:
            current += _NAMED.get(word, 0.5)
    return total + current if digits or total or current else 1.0


def _seconds(word: str) -> float:
    return next(seconds for pattern, seconds in _SECONDS.items() if re.fullmatch(pattern, word, re.IGNORECASE))


def _following(pattern: str, text: str, at: int) -> re.Match[str] | None:
    return re.compile(rf"[ -]?({pattern})(?![\w^])", re.IGNORECASE).match(text, at)


def _with_unit(text: str, value: float, at: int, is_money: bool) -> tuple[str, float, int, bool]:
    """Return the unit, the value in it, where it ends, and whether it is a rate. An ambiguous unit is a ValueError."""
    suffix = _SUFFIX.match(text, at)
    scaled, after = (value * _SUFFIXES[suffix[0].strip().lower()], suffix.end()) if suffix else (value, at)
    if is_money:
        return "usd", scaled, after, False
    for name, pattern in _COUNTED.items():
        if found := _following(_AHEAD + f"(?:{pattern})", text, after):
            unit, _, period = name.partition("/")
            prefix = _SUFFIXES.get(found[1][0].lower(), 1) if name == "items/s" else 1
            if name == "grand":
                return "usd", 1e3 * scaled, found.end(), False
            return unit, scaled * prefix / (_seconds(period) if period else 1), found.end(), bool(period)
    for name, (dimension, pattern) in _MEASURED.items():
        if found := _following(pattern, text, at):
            symbol = re.sub(r"(?i)(?<=^[kmgtp]b)s$", "", found[1])
            if dimension == "rate" and symbol.islower():  # gbps is always said of bits
                symbol = symbol[0].upper() + symbol[1:]
            return (
                name.replace("data_rate", "bytes"),
                value * units.parse(f"1 {symbol}", dimension),
                found.end(),
                dimension == "rate",
            )
    if found := _following(_TIME, text, at):
        return "seconds", value * _seconds(found[1]), found.end(), False
    return "", scaled, after, False


def scan(sentence: Sentence) -> Iterator[Quantity]:
    """Yield the numbers among the unused words, from left to right. One that could mean two things stays unused."""
    text, at = sentence.left, 0
    while match := _NUMBER.search(text, at):
        at = match.end()
        try:
            unit, value, at, is_rate = _with_unit(text, _number(match["number"]), at, bool(match["usd"]))
        except ValueError:
            continue
        if match["number"].lower() in ("a", "an", "single", "sub") and not _means_one(match, unit, text):
            at = match.end()
            continue
        if not is_rate and unit in ("bytes", "tokens", "requests", "items", "usd") and (per := _PERIOD.match(text, at)):
            period = _seconds(per["unit"])
            period = YEAR / 12 if unit == "usd" and period == 30 * DAY else period
            value, at, is_rate = value / period / int(per["several"] or 1), per.end(), True
        if unit or not text[at : at + 1].isalnum():
            yield Quantity(unit, float(f"{value:.15g}"), (match.start(), at), is_rate)


def _means_one(match: re.Match[str], unit: str, text: str) -> bool:
    """Return whether a word means 1, as in `within a day` and `a single GPU`, but not in `tokens a second`."""
    if match["number"].lower() == "single":
        return unit in ("accelerators", "racks") or text[match.end() :].startswith(f" {ACCELERATOR}")
    before = text[: match.start()].lower()
    return unit == "seconds" and (
        match["number"].lower() == "sub" or before.endswith(("in ", "under ", "than ", "most "))
    )
