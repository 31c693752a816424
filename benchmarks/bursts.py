"""Sizing for an hour of real requests.

python benchmarks/bursts.py FOLDER-WITH-THE-AZURE-LOGS
"""

import sys
import time
from pathlib import Path

import hwfront


def timed(path, more):
    start = time.process_time()
    result = hwfront.optimise(hwfront.load("llama-70b-serving", {"workload.trace": str(path)} | more))
    assert result.status == "optimal", result.status
    return result, time.process_time() - start


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.csv")):
        for words, budget in (("", None), (", and 50 ms a token", "50 ms")):
            needs = {"requirements.time_per_token": budget}
            _, every_part = timed(path, needs)
            result, _ = timed(path, needs | {"search.accelerator.part": "h200-sxm"})
            best, average = result.best, result.at_average
            ratio = best.metrics["cost_usd_per_year"] / average.metrics["cost_usd_per_year"]
            name = path.stem.rpartition("_")[2].replace("conv", "conversation") + words
            print(
                f"| {name} | {average.fleet.used} | {best.fleet.used} | × {ratio:.2f} | {every_part:.0f} s |",
                flush=True,
            )
