"""These tables show how a figure comes about: its steps, its parts, and the overheads on a raw rate."""

from __future__ import annotations

from collections.abc import Sequence

from hwfront.core.documents.blocks import Cell, Table, Total, Words
from hwfront.core.steps import Breakdown, Ledger, Step, amount
from hwfront.inputs.units import capital, load_share, show, signed


def worked(steps: Sequence[Step]) -> Table:
    rows: list[Sequence[Words]] = []
    for step in steps:
        sign = "" if step is steps[0] else step.operation.replace("at least", "≥")
        row: list[Words] = [sign, Cell(step.label, under=step.working), signed(step.value, step.dimension, 4)]
        rows.append(Total(row) if step.operation == "=" else row)
    return Table("llr", rows, caption=capital(steps[-1].label))


def by_part(breakdown: Breakdown, noun: str = "Part") -> Table:
    """Return a table of a figure's parts with the largest first, unless each is a `Stage` of a path."""
    most = max(portion.share for portion in breakdown.portions)
    rows: list[Sequence[Words]] = [
        [p.label, Cell(bar=p.share / most), show(p.value, breakdown.dimension), load_share(p.share)]
        for p in sorted(breakdown.portions, key=lambda portion: 0 if noun == "Stage" else -portion.value)
    ]
    rows.append(Total(["total", "", show(breakdown.total, breakdown.dimension), ""]))
    return Table("lbrr", rows, [noun, "", "Amount", "Share"], capital(breakdown.label))


def raw_to_usable(ledger: Ledger) -> Table:
    usable = Cell("usable", under=f"{show(ledger.efficiency, 'share')} efficient")
    rows: list[Sequence[Words]] = [
        ["", "raw", amount(ledger.raw, ledger.unit)],
        *(["×", name, f"{share:.4f}"] for name, share in ledger.shares.items()),
        Total(["=", usable, amount(ledger.usable, ledger.unit)]),
    ]
    return Table("llr", rows, caption=", ".join(filter(None, [f"Raw to usable: {ledger.slot}", ledger.channel])))
