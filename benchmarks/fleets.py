"""Time of the searches for LLM fleets and for chips, after imports: the median of three runs.

python benchmarks/fleets.py
"""

import statistics
import time

import hwfront

EITHER = {"search.prefill": None}
CASES = {
    "70B serving, every part, one pool or two": lambda: hwfront.optimise(hwfront.load("llama-70b-serving", EITHER)),
    "70B serving, front": lambda: hwfront.frontier("llama-70b-serving"),
    "70B serving in two pools, front": lambda: hwfront.frontier("llama-70b-two-pools"),
    "70B serving, sweep": lambda: hwfront.sweep("llama-70b-serving"),
    "70B training, up to 16,384 accelerators": lambda: hwfront.optimise(
        hwfront.load(
            "llama-70b-training", {"limits.accelerators": 16384, "workload.tokens": 15e12, "requirements.days": 60}
        )
    ),
    "70B training, front": lambda: hwfront.frontier("llama-70b-training"),
    "an array for decoding, every shape": lambda: hwfront.optimise(
        hwfront.load("decode-chip", {"search.compute": None, "search.keep": None})
    ),
    "the chip front of `chiplet-rack`": lambda: hwfront.frontier("chiplet-rack"),
    "a custom inference chip": lambda: hwfront.optimise("inference-chip"),
}


def seconds(call):
    start = time.process_time()
    status = call().status
    assert status in ("optimal", "complete"), status
    return time.process_time() - start


if __name__ == "__main__":
    print("| Search | CPU time |\n|---|---|")
    for name, call in CASES.items():
        print(f"| {name} | {statistics.median(seconds(call) for _ in range(3)):.2g} s |", flush=True)
