"""CPU time of the simulator against SimPy on the same line, and time and memory of reading a large log.

python benchmarks/simulation.py [blocks] [log]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hwfront
from hwfront.systems.graph.simulation import one_stream as blocks

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import simpy_models

ROWS, PIECE = 10_000_000, 100_000


def cpu_seconds(call, *arguments):
    """The least of three."""

    def once():
        start = time.process_time()
        call(*arguments)
        return time.process_time() - start

    return min(once() for _ in range(3))


def against_simpy():
    """SimPy is handed its draws, and works out no statistics. `simulate` is timed whole, warm-up and all."""
    print("| Scenario | `simulate`, blocks/s | SimPy | Ratio |\n|---|---|---|---|")
    for name in ("radar", "ssd-scan", "tls-offload", "training-cluster"):
        scenario = hwfront.load(name)
        a, needs = scenario.system.assess(scenario.design), scenario.requirements
        draws = blocks.Draws(10_000, needs.arrival_cv, needs.correlation, seed=1)
        stages = [(draws.times(s.service, s.service_cv), draws.times(s.fixed, s.fixed_cv)) for s in blocks.stations(a)]
        slow = draws.count / cpu_seconds(simpy_models.line, draws.arrivals(blocks.mean_gap(a)), stages)
        fast = 200_000 / cpu_seconds(hwfront.simulate, scenario)
        print(f"| {name} | {fast:,.0f} | {slow:,.0f} | {fast / slow:.0f} |", flush=True)


def write_log(path, header, row, clock):
    generator = np.random.default_rng(1)
    with path.open("w") as stream:
        stream.write(header)
        for first in range(0, ROWS, PIECE):  # each piece is out of order
            micros = 1_700_000_000_000_000 + 1000 * first + generator.integers(0, 1000 * PIECE, PIECE)
            prompt, reply = generator.integers(1, 8000, (2, PIECE)).tolist()
            stream.writelines(map(row.format, clock(micros).tolist(), prompt, reply))


def large_logs():
    def iso(micros):
        return np.datetime_as_string(micros.astype("datetime64[us]"))

    forms = {
        "CSV, ISO times": ("TIMESTAMP,ContextTokens,GeneratedTokens\n", "{},{},{}\n", iso),
        "CSV, Unix seconds": ("time,prompt,reply\n", "{:.6f},{},{}\n", lambda micros: micros / 1e6),
        "JSON Lines, ISO times": ("", '{{"time": "{}Z", "prompt_tokens": {}, "completion_tokens": {}}}\n', iso),
    }
    print(f"\n| `trace` on {ROWS:,} rows | CPU time | Peak memory |\n|---|---|---|")
    for name, form in forms.items():
        with tempfile.TemporaryDirectory() as folder:
            write_log(path := Path(folder, "log"), *form)
            child = subprocess.Popen([sys.executable, "-m", "hwfront", "trace", path], stdout=subprocess.PIPE)
            output, (_, status, used) = child.stdout.read(), os.wait4(child.pid, 0)
        assert status == 0 and output.decode().startswith(f"{ROWS:,} requests")
        print(f"| {name} | {used.ru_utime + used.ru_stime:.1f} s | {used.ru_maxrss * 1024 / 1e9:.2f} GB |", flush=True)


if __name__ == "__main__":
    for name, part in (("blocks", against_simpy), ("log", large_logs)):
        if name in sys.argv or len(sys.argv) == 1:
            part()
