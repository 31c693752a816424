"""These regular expressions match the ways in which people say what a number or a request means."""

TRAINING = r"(?:pre-?|re-?)?train(?:s|ed|ing)?|fine[- ]?tun(?:e|es|ed|ing)"
SERVING = r"serv(?:e|es|ed|ing)|host(?:ing)?|inference|chat ?(?:bot)?s?|llms?|language models?"
_LEAST = r"(?:lowest|least|minimum|minimal|minimi[sz](?:e|ing)|smallest|optimi[sz]e for|as little)(?: the| possible)?"
OBJECTIVES = {
    "cost": rf"cheap(?:est|ly)?|{_LEAST} (?:cost|price|money|tco|expensive)|low[- ]cost",
    "power": rf"{_LEAST}[ -](?:power|energy|watts)|low[- ]power|most (?:power|energy)[- ]efficient",
    "die_area": rf"{_LEAST} die(?: area| size)?",
    "area": rf"{_LEAST} (?:area|silicon|chip)",
    "accelerators": r"(?:fewest|as few|(?:minimum|smallest) number of) (?:gpus|accelerators|cards|chips)|fewest",
    "latency": rf"fastest|quickest|as (?:fast|quickly) as possible|{_LEAST} (?:latency|time)",
}
MOST = r"(?:how many|most|maximi[sz]e(?: the)?|maximum number of)(?: concurrent)? (?:users|people)"
MOST_RATE = r"(?:maximi[sz]e(?: the)?|highest) (?:throughput|rate)"
AT_LEAST = r"(?<!no )(?<!not )\b(?:at least|more than|above|minimum of|no (?:less|fewer) than|>=?|≥) ?$"
NOT = (
    r"\b(?:not|no|without|except|exclud(?:e|ing)|avoid(?:ing)?|never|anything but|(?:other|rather) than"
    r"|instead of|\w+n't)(?: (?:on|with|using|use|get|want|an?|any|the))* $"
)
FIRST = r"ttft|(?:time[ -]to[ -])?(?:the )?first[ -]token(?: latency)?"
NEXT = (
    r"tpot|itl|tbt|(?:time )?(?:per|an?|each|every|between|inter)[ -](?:output )?tokens?(?: latency)?|(?<=/)tok(?:en)?"
)
PROMPT = r"prompts?|inputs?|contexts?|isl"
REPLY = r"repl(?:y|ies)|outputs?|responses?|answers?|completions?|generated|osl"
EACH = r"each|apiece|(?:(?:per|an?)[ -]|(?<=/))(?:user|person|stream|request|session|camera|channel|link)"
TOTAL = r"(?:in )?(?:total|aggregate|all)|overall|combined|altogether"
CARD = r"(?:per|each|an?)[ -](?:card|gpu|accelerator|chip|device)|tdp|slot"
LATENCY = r"(?:tail |end[- ]to[- ]end )?(?:latency|deadline|delay|response time)"
_SHIPPING = "limits.availability", "shipping", r"shipping(?: parts)?|available (?:today|now)"
_RENTED = "economics.basis", "rental", r"rent(?:s|ed|ing|al)?"
SETTINGS = {
    "stream": [
        _SHIPPING,
        ("requirements.deadline", "hard", r"hard(?: real[- ]time)?"),
        ("platform", "embedded", "embedded"),
        ("platform", "server", "servers?"),
    ],
    "serving": [_SHIPPING, _RENTED, *(("workload.engine", name, name) for name in ("vllm", "sglang", "trtllm"))],
    "training": [_SHIPPING, _RENTED, ("workload.frozen_precision", "nf4", "qlora")],
}
"""Each setting is a key, its value, and the words that ask for it."""
FRAME_PIXELS = {"8k": 7680 * 4320, "4k": 3840 * 2160, "2160p": 3840 * 2160, "1080p": 1920 * 1080, "720p": 1280 * 720}
PER_MILLION = r"(?:per |an? |(?<=/))(?:1 ?)?(?:million|m) ?(?:output )?tok(?:en)?s?"
