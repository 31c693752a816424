"""`workload.reuse` is the share of a prompt that was sent before. Each conversation keeps it as a prefix."""

import math
from collections.abc import Mapping

from hwfront.inputs import fields
from hwfront.inputs.errors import Mistake, listing
from hwfront.inputs.llm_keys import TRAFFIC, Serving, Training

Reuse = float | str | dict[str, float]
_SHARE, _KIND = fields.Number("share", 1e-6, 1, zero=True), fields.Word(TRAFFIC)


def read(value: object, key: str, problems: list[Mistake]) -> Reuse | None:
    if isinstance(value, dict):
        before, known = len(problems), fields.known_keys(value, list(TRAFFIC), key, problems)
        shares = {kind: fields.read_value(_SHARE, share, f"{key}.{kind}", problems) for kind, share in known.items()}
        if len(problems) == before and not math.isclose(total := sum(shares.values()), 1, abs_tol=1e-6):
            problems.append(Mistake(key, f"the shares of the kinds add up to {total:g}; they must add up to 1", value))
        return shares if len(problems) == before else None
    try:
        return _KIND.read(value) if isinstance(value, str) and value.strip().isalpha() else _SHARE.read(value)
    except ValueError:
        fix = f"must be a share from 0 to 1, or {listing(TRAFFIC, 'or')}, or a table of shares by those kinds"
        problems.append(Mistake(key, fix, value))
        return None


def share(reuse: Reuse, constants: Mapping[str, float]) -> float:
    """The share reused = Σ a kind's share of the prompt tokens × its reuse."""
    if isinstance(reuse, dict):
        return sum(weight * share(kind, constants) for kind, weight in reuse.items())
    return constants[f"reuse_share.{reuse}"] if isinstance(reuse, str) else reuse


def conversations(w: Serving, constants: Mapping[str, float]) -> int:
    """Count the caches to keep: one for each user, or by Little's law requests a second × the pause between turns."""
    return w.users or max(math.ceil(w.load * (w.think_time or constants["conversation_pause_s"])), 1)


def as_prefixes(w: Serving | Training, constants: Mapping[str, float]) -> Serving | Training:
    """An engine reuses whole blocks only: prefix = ⌊reuse × prompt / block⌋ × block tokens."""
    if not isinstance(w, Serving) or w.reuse is None:
        return w
    blocks = math.floor(share(w.reuse, constants) * w.prompt / w.cache_block + 1e-9)
    count = w.prefixes if "prefixes" in w.model_fields_set else conversations(w, constants)
    return w.model_copy(update={"prefix": float(blocks * w.cache_block), "prefixes": count})
