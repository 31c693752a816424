"""This module tells from a column's name what it holds, and in which unit."""

import re
from collections.abc import Collection, Mapping, Sequence

from hwfront.inputs import units
from hwfront.inputs.errors import listing, quote, suggest
from hwfront.inputs.logs.decoding import BadLog

ROLES = {
    "time": "arrival time",
    "gap": "gap since the last arrival",
    "bytes": "size in bytes",
    "prompt": "prompt tokens",
    "reply": "reply tokens",
}
TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}

_TIME_WORDS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "us|usecs?|micros|microseconds?",
    "ns": "ns|nsecs?|nanos?|nanoseconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "days",
}
_IN, _OUT = "prompts?|context|ctx|inputs?|prefill", "reply|generated|generation|gen|completions?|outputs?|decode"
_TOKENS = "tokens?|toks?"
_DATA = "[kmgt]i?b|(?:[kmgt]i?|kilo|mega|giga|tera|kibi|mebi|gibi|tebi)?(?:bytes?|bits?)|octets"
_NOT_A_COUNT = "id|ids|max|limit|cached?|details|time|ms|s|sec|per|rate|cost|price|text|chars|characters|words"
_NOT_AN_ARRIVAL = "end|ended|finish|finished|done|completed|completion|response|duration|latency|inter|gap|delta|delay"
_GAP = "gaps?|delta|iat|interarrivals?|inter"
_FORMATS = (
    ("a Mooncake trace", {"timestamp", "input_length", "output_length", "hash_ids"}, "ms"),
    ("a Qwen-Bailian trace", {"timestamp", "input_length", "output_length", "hash_ids", "chat_id"}, "s"),
    ("a BurstGPT trace", {"Timestamp", "Request tokens", "Response tokens"}, "s"),
    ("vllm bench serve", {"start_times", "input_lens", "output_lens"}, "s"),
    ("Wireshark", {"frame.time_delta"}, "s"),
    ("Wireshark", {"frame.time_relative"}, "s"),
)
"""These public formats state no unit of time. Each has its marking columns and its unit; the last match counts."""
_PREFIXES = {"kilo": "k", "mega": "M", "giga": "G", "tera": "T", "kibi": "Ki", "mebi": "Mi", "gibi": "Gi", "tebi": "Ti"}
_RULES: dict[str, tuple[str, list[tuple[str, ...]]]] = {
    "time": (
        f"{_NOT_AN_ARRIVAL}|{_TOKENS}|{_IN}|{_OUT}|{_DATA}|zone|service|wait|queue|processing|taken|total|id|rate|count",
        [
            ("arrivals?|arrived?",),
            ("timestamp|stamp|ts|datetime|epoch|unix|unixtime",),
            ("start|started|starttime|received|created|submitted|submit|sent|requested",),
            ("time|t|when|offset|seconds",),
            ("date",),
        ],
    ),
    "gap": (f"{_TOKENS}|{_DATA}|token|latency|id", [(_GAP,)]),
    "prompt": (f"{_NOT_A_COUNT}|{_DATA}", [(f"{_IN}|in|request|req", _TOKENS), (f"{_IN}|isl",)]),
    "reply": (f"{_NOT_A_COUNT}|{_DATA}", [(f"{_OUT}|out|response|resp|new", _TOKENS), (f"{_OUT}|response|osl",)]),
    "bytes": (
        f"{_TOKENS}|batch|per|rate|s|max|id",
        [(_DATA, "request|req|in|input"), (f"{_DATA}|nbytes",), ("size|length|len|payload",)],
    ),
}
"""Each role has the words that rule a name out, and then, best first, sets of words that a name must all have."""


def _words(name: str) -> list[str]:
    name = re.sub(r"[µμ\ufffd](?=s)", "u", name)  # a µ from a Windows code page arrives as U+FFFD
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?<![KMG]i)(?<!\bk)(?<!_k)(?=[A-Z])", " ", name).lower())


def _has(name: str, pattern: str) -> bool:
    words = _words(name)
    if len(words) == 1:  # contexttokens
        words = re.split(r"(?<=..)(?=(?:tokens|bytes|time|length|size)$)", words[0]) + words
    return any(re.fullmatch(pattern, word) for word in words)


def _matches(role: str, names: Sequence[str]) -> list[list[str]]:
    """Return the names that could be a role's, by rank."""
    never, ranks = _RULES[role]
    possible = [name for name in names if not _has(name, never)]
    found = ([name for name in possible if all(_has(name, words) for words in rank)] for rank in ranks)
    return [rank for rank in found if rank]


def likeness(names: Sequence[str], stated: Mapping[str, str]) -> int:
    """Return how many roles these could be the names of: a header has most."""
    ranked = [[[stated[role]]] if role in stated else _matches(role, names) for role in ROLES]
    return len({ranks[0][0] for ranks in ranked if ranks} & set(names))


def choose(names: Sequence[str], stated: Mapping[str, str], line: int, notes: list[str]) -> dict[str, str]:
    """Return the name of each role's column: the time, and the bytes or both token counts, and perhaps a `date`."""
    for role, name in stated.items():
        if name not in names:
            raise BadLog(line, f"has no column {quote(name)} for the {ROLES[role]}; {suggest(name, names)}")
    chosen, rivals = dict(stated), {}
    if _has(chosen.get("time", ""), _GAP):  # whatever it was named as, it holds gaps
        chosen["gap"] = chosen.pop("time")
    for role in _RULES:
        if role in ("time", "gap") and chosen.keys() & {"time", "gap"}:
            continue
        if role not in chosen and (ranks := _matches(role, [name for name in names if name not in chosen.values()])):
            chosen[role], rivals[role] = ranks[0][0], ranks
    tokens = [role for role in ("prompt", "reply") if role in chosen]
    if len(tokens) == 2 and "bytes" in rivals and (len(rivals["bytes"][0]) > 1 or not _has(chosen["bytes"], _DATA)):
        del chosen["bytes"]  # beside tokens, a vague size is not needed
    elif len(tokens) == 1 and "bytes" in chosen and tokens[0] not in stated and not _has(chosen[tokens[0]], _TOKENS):
        del chosen[tokens.pop()]
    for role in ("gap" if "gap" in chosen else "time", *(("prompt", "reply") if tokens else ("bytes",))):
        if role not in chosen:
            what = ROLES[role] + (", nor for prompt and reply tokens" if role == "bytes" else "")
            has = listing([*map(quote, names[:12]), *(["more"] if len(names) > 12 else [])])
            raise BadLog(
                line, f"has no column for the {what}, only {has}; head one `{role}`, or give --column {role}=NAME"
            )
    for role in [role for role in chosen if role in rivals]:
        if len(set(best := rivals[role][0])) > 1:
            fix = f"rename all but one, or give --column {role}=NAME"
            raise BadLog(line, f"{listing(map(quote, best), 'or')} could be the {ROLES[role]}; {fix}")
    dates = [name for name in names if _words(name) == ["date"] and name not in chosen.values()]
    chosen |= {"date": dates[0]} if dates else {}
    for role, name in chosen.items():
        if names.count(name) > 1:
            raise BadLog(line, f"has two columns named {quote(name)}; rename one")
        others = [other for rank in rivals.get(role, []) for other in rank if other not in chosen.values()]
        if others:
            notes.append(
                f"the {ROLES[role]} is from {quote(name)}, not {listing(map(quote, dict.fromkeys(others)), 'or')}"
            )
    return chosen


def unit_of_format(names: Collection[str], notes: list[str]) -> str | None:
    """Return the unit of time, if these are the columns of a public format."""
    for what, marks, unit in reversed(_FORMATS):
        if marks <= set(names):
            notes += [f"the columns are those of {what}, whose times are in {unit}"] if unit != "s" else []
            return unit
    return None


def _in_brackets(name: str) -> str:
    match = re.search(r"[(\[]\s*(?:in )?([^()\[\]]*?)\s*[)\]]\s*$", name)
    return match[1] if match else ""


def time_unit(name: str) -> str | None:
    """Return the unit that a name such as `time_ms` states."""
    stated = next((unit for unit, pattern in _TIME_WORDS.items() if _has(name, pattern)), None)
    if not stated and re.fullmatch(r"(?i)ticks?|cycles?|frames?|samples?|jiffies|weeks?|[pfcd]s", _in_brackets(name)):
        raise BadLog(0, "is in a unit that is not known; convert it, or give --time-unit", name)
    return stated or ("d" if _in_brackets(name) in ("d", "day") else None)


def size_unit(role: str, name: str, notes: list[str]) -> float:
    """Return the bytes or tokens in the unit that a name such as `size (MB)` states, or 1 if it states none."""
    bracketed = _in_brackets(name)
    if role != "bytes":
        factors = {"k": 1e3, "thousand": 1e3, "ktok": 1e3, "ktoken": 1e3, "m": 1e6, "million": 1e6}
        words = [word.removesuffix("s") for word in _words(bracketed or name)[0 if bracketed else -1 :]]
        return next((factors[word] for word in words if word in factors), 1.0)
    if match := re.search(r"(?<![A-Za-z])([KMGT]i?)b(?![A-Za-z])", name):  # as written: a small b is a bit
        return units.parse(f"1 {match[1]}bit", "bytes")
    for word in _words(name):
        if match := re.fullmatch(r"([kmgt]i?)b|([kmgt]i?|[a-z]{4})?(byte|bit|octet)s?", word):
            prefix = match[1] or match[2] or ""
            if len(prefix) < 4 or prefix in _PREFIXES:
                notes += [f"{quote(name)} is taken to be in bytes, not bits"] if match[1] and "B" not in name else []
                prefix = _PREFIXES.get(prefix, prefix.capitalize())
                return units.parse(f"1 {prefix}{'bit' if match[3] == 'bit' else 'B'}", "bytes")
    if re.fullmatch(r"(?i)b|[kmgt]i?|(sector|block|page|word|line|packet|flit)s?", bracketed) and bracketed != "B":
        raise BadLog(0, "is in a unit that could mean several sizes; head it (B), (kB), (MB) or (bit)", name)
    return 1.0
