"""Small scenarios of each kind for the report's tests. Their searches are narrow, so that they are quick."""

from functools import cache

import hwfront

HOSTILE = "</script><b>"
NARROW = {
    "keep": ["layout", "sram", "interconnect", "host_link", "host_dram", "host_cpu", "ingress", "package"],
    "dram": {"part": ["LPDDR5X-8533", "GDDR6-20000", "HBM2E-3600"]},
    "compute": {"tops": [60, 120]},
}
STREAM = {"extends": "telescope-correlator", "name": "stream", "search": NARROW}
SCENARIOS = {
    "stream": STREAM,
    "impossible": STREAM | {"name": "impossible", "limits": {"power": "100 W"}},
    "hostile": {
        "extends": "telescope-correlator",
        "name": HOSTILE,
        "description": f"<!-- {HOSTILE} {{{{ 7 * 7 }}}} \x07 {'long' * 40}",
        "catalog": {"dram": {HOSTILE: {"like": "GDDR6-20000", "type": HOSTILE, "source": HOSTILE}}},
        "design": {"dram": {"part": HOSTILE, "count": 8}},
        "search": NARROW | {"dram": {"part": [HOSTILE, "HBM2E-3600"]}},
    },
}


@cache
def report(kind):
    return hwfront.report(SCENARIOS[kind])
