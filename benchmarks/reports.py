"""CPU time and size of `hwfront report` for the shipped scenarios, each in a new process, with its start-up.

python benchmarks/reports.py [SCENARIO...]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import hwfront

MOST_SECONDS, MOST_MB = 10, 3


def measured(name, page):
    before = os.times()
    run = subprocess.run([sys.executable, "-m", "hwfront", "report", name, "-o", page], capture_output=True, text=True)
    if run.returncode not in (0, 3):
        sys.exit(f"{name}: exit status {run.returncode}\n{run.stderr}")
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, page.stat().st_size / 1e6


def cells(figures, unit):
    worst = max(figures, key=figures.get)
    return f"{statistics.median(figures.values()):.2g} {unit} | {figures[worst]:.2g} {unit} ({worst})"


if __name__ == "__main__":
    kinds, seconds, megabytes = {}, {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or [example.name for example in hwfront.examples().examples]:
            kinds.setdefault(hwfront.load(name).workload.kind, []).append(name)
            seconds[name], megabytes[name] = measured(name, Path(folder, "report.html"))
    print("| Workload | Scenarios | Median time | Longest | Median size | Largest |\n|---|---|---|---|---|---|")
    for kind, names in kinds.items():
        times, sizes = ({name: figures[name] for name in names} for figures in (seconds, megabytes))
        print(f"| {kind} | {len(names)} | {cells(times, 's')} | {cells(sizes, 'MB')} |")
    over = [name for name in seconds if seconds[name] > MOST_SECONDS or megabytes[name] > MOST_MB]
    print(f"\nOver {MOST_SECONDS} s or {MOST_MB} MB: {', '.join(over) or 'none'}")
    sys.exit(bool(over))
