"""This module lists what to order for a fleet."""

import math
from collections.abc import Iterator, Sequence

from hwfront.core.arrays import number
from hwfront.core.bill import BillLine
from hwfront.core.design import Entry
from hwfront.core.formulas import Values


def lines(suffix: str, part: str, pools: Sequence[Values], nics: Entry | None) -> Iterator[BillLine]:
    """Yield the lines of the pools of one part. Hardware that is rented or already owned is listed at no price."""

    def total(name: str, each: str = "") -> float:
        return sum(number(pool[name] * (pool[each] if each else 1)) for pool in pools)

    chip, count, is_bought = pools[0]["chip"], total("accelerators"), pools[0]["economics"].basis == "purchase"
    added, nic_w = total("added") * is_bought, total("accelerators", "overhead") * number(pools[0]["nic_w"])
    for units, used, is_paid in ((total("bought") * is_bought, added, True), (count - added, count - added, False)):
        how, share = "" if is_paid else ", rented or owned", used / count
        usd, hosts_usd = (units * number(each) if is_paid else 0.0 for each in (chip.price, chip.host_usd))
        if units:
            hosts = math.ceil(units / number(chip.per_node))
            yield BillLine.of(f"accelerator{suffix}", part + how, units, usd, total("cards_w", "overhead") * share)
            yield BillLine.of(
                f"host{suffix}", f"for {part}{how}", hosts, hosts_usd, total("hosts_w", "overhead") * share
            )
        if used and nics:
            usd = used * number(pools[0]["nic_usd"]) * is_paid
            yield BillLine.of(f"scale_out{suffix}", nics["part"] + how, used * nics["count"], usd, nic_w * share)
    if (usd := total("tiers_usd")) or (nic_w and not nics):
        fittings = "memory and drives for prefixes" if nics or not nic_w else "NICs, and any memory for prefixes"
        nodes = sum(number(pool["whole_nodes"]) for pool in pools if not usd or number(pool["tiers_usd"]))
        yield BillLine.of(f"fittings{suffix}", fittings, nodes, usd, 0.0 if nics else nic_w)
