"""This kind is the user's own engine, such as a CPU cluster, an NPU or a codec: a rate of operations behind a port."""

import math
from typing import Annotated, ClassVar

import numpy as np

from hwfront.inputs.fields import RATE, Amount, Number
from hwfront.inputs.parts import OwnPart
from hwfront.systems.components.kind import OwnKind, at_rest
from hwfront.systems.components.table import JOULES_PER_BYTE, Channel, Options, OptionTable, Site, transfer


class EngineOption(OwnPart):
    tops: Annotated[float, Number(low=1e-12, high=1e8)]
    capacity: Annotated[float | None, RATE] = None
    """This is the rate of its port, for reads and writes together. By default it is unlimited."""
    pj_per_op: Amount = 0.0


class Engine(OwnKind):
    name, role, option = "engine", "engine", EngineOption
    limited_by: ClassVar = {"count": "most_engines"}

    def table(self, options: Options, site: Site) -> OptionTable:
        """Operations a second = count × tops × 10¹² × efficiency, and the port's B/s = count × capacity.

        The units share each task between them, so they serve as one engine that is `count` times as fast.
        """
        count, operations, pj_per_op = options["count"], site.visit.operations, options.figure("pj_per_op")
        ledger, latency = {"stated efficiency": options.figure("efficiency")}, options.figure("latency")
        work = Channel("operations", operations, count * options.figure("tops") * 1e12, ledger, "op/s")
        port = Channel(
            "its port", site.traffic(), count * np.nan_to_num(options.figure("capacity"), nan=math.inf, posinf=math.inf)
        )
        moving = transfer(f"{site.name} port", site, port, "link", index=1)
        working = transfer(site.name, site, work, "compute", latency, kind="compute")
        return OptionTable(
            channels=(work, port),
            stages=(*([moving] if site.visit.flows else []), *([working] if operations else [])),
            joules=operations * pj_per_op * 1e-12 + site.traffic() * options.figure("pj_per_bit") * JOULES_PER_BYTE,
            flat_out_w=work.capacity * pj_per_op * 1e-12,
            **at_rest(options),
        )
