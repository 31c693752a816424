"""Small scenarios of each kind for the report's tests. Their searches are narrow, so that they are quick."""

from functools import cache

import hwfront
from hwfront.core.documents.blocks import Table
from hwfront.studies.review.sheet import sheet_of

HOSTILE = "</script><b>"
NARROW = {
    "keep": ["layout", "sram", "interconnect", "host_link", "host_dram", "host_cpu", "ingress", "package"],
    "dram": {"part": ["LPDDR5X-8533", "GDDR6-20000", "HBM2E-3600"]},
    "compute": {"tops": [60, 120]},
}
STREAM = {"extends": "telescope-correlator", "name": "stream", "search": NARROW}
SCENARIOS = {
    "stream": STREAM,
    "serving": {
        "extends": "llama-70b-two-pools",
        "search": {
            "keep": ["scale_out", "cooling"],
            "accelerator": {"part": ["h200-sxm", "b200"]},
            "parallel": {"tensor": 2, "pipeline": 1, "attention_data": 1, "replicas": {"max": 16}},
            "prefill": {"accelerator": "h100-sxm", "tensor": 2, "replicas": 18},
        },
    },
    "training": {
        "extends": "fine-tune",
        "search": {
            "accelerator": {"part": ["h100-sxm", "b200"]},
            "parallel": {"tensor": 1, "pipeline": 1, "context": 1, "zero": 3, "micro_batch": 1},
        },
    },
    "chip": {
        "extends": "chiplet-rack",
        "search": {
            "keep": [*NARROW["keep"][:-2], "dram", "scale_up", "scale_out", "cooling"],
            "compute": {"cores": [512, 1024], "rows": 32, "columns": 32, "volts": [0.55, 0.75]},
            "package": {"dies": [2, 6]},
        },
    },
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


def on_the_sheet(subject, caption):
    return next(block for block in sheet_of(subject) if isinstance(block, Table) and block.caption == caption)


def results_on_the_sheet(subject):
    return {line.label: line.value for line in sheet_of(subject)[0].lines}


def headlines(subject):
    return [each.value for each in subject.evaluation.words.headlines(subject.most_load)]
