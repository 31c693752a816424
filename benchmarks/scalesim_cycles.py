"""Set the mapping's cycle counts beside SCALE-Sim's, an independent simulator of one systolic array.

    python benchmarks/scalesim_cycles.py [--environment FOLDER] [--record]

SCALE-Sim needs an older NumPy, so it gets an environment of its own, which the first run makes. There this file runs
again, with --simulate. --record also writes the counts that tests/systems/graph/test_mapping.py reads.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "benchmarks" / "scalesim_cycles.csv"
REQUIREMENTS = ["scalesim==3.0.0", "numpy==1.26.4"]
SHAPES = [  # M, K, N, rows, columns
    (1, 512, 512, 32, 32),
    (4, 512, 256, 32, 32),
    (8, 512, 512, 32, 32),
    (16, 768, 256, 16, 64),
    (32, 512, 512, 128, 128),
    (64, 256, 256, 32, 32),
    (100, 300, 70, 32, 32),
    (128, 64, 128, 64, 16),
    (256, 256, 256, 32, 32),
    (512, 128, 128, 32, 32),
    (1000, 100, 50, 16, 16),
    (2048, 256, 128, 128, 128),
    (4096, 64, 64, 32, 32),
]
CASES = [(dataflow, *shape) for dataflow in ("ws", "os") for shape in SHAPES]


def simulate(dataflow, m, k, n, rows, columns):
    """Cycles from the first operand to the last result, with memory that never stalls the array."""
    from scalesim.layout_utils import layouts
    from scalesim.scale_config import scale_config
    from scalesim.single_layer_sim import single_layer_sim
    from scalesim.topology_utils import topologies

    config, topology, layer = scale_config(), topologies(), single_layer_sim()
    config.array_rows, config.array_cols, config.df, config.valid_conf_flag = rows, columns, dataflow, True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "multiply.csv"
        path.write_text(f"Layer,M,N,K,\nmultiply,{m},{n},{k},\n")
        topology.load_arrays(str(path), mnk_inputs=True)
    layer.set_params(0, config, topology, layouts(), verbose=False)
    layer.run()
    assert layer.memory_system.get_stall_cycles() == 0
    return int(layer.memory_system.get_total_compute_cycles())


def simulated(environment):
    python = environment / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    if not environment.exists():
        venv.create(environment, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True, stdout=sys.stderr)
    run = subprocess.run([python, __file__, "--simulate"], check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(run.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--environment", type=Path, default=ROOT / ".venv" / "scalesim")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--simulate", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.simulate:
        print(json.dumps([simulate(*case) for case in CASES]))
        return
    from hwfront.systems.work.mapping import on_array

    counts = dict(zip(CASES, simulated(arguments.environment), strict=True))
    print("| M × K × N | Array | WS: ours | SCALE-Sim | Difference | OS: ours | SCALE-Sim | Difference |")
    print("|---|---|" + "--:|" * 6)
    for m, k, n, rows, columns in SHAPES:
        cells = [f"{m} × {k} × {n}", f"{rows} × {columns}"]
        for dataflow in ("ws", "os"):
            ours = int(on_array(m, k, n, 1, rows, columns, dataflow == "os").cycles)
            theirs = counts[dataflow, m, k, n, rows, columns]
            cells += [f"{ours:,}", f"{theirs:,}", f"{100 * (ours / theirs - 1):+.1f} %"]
        print("| " + " | ".join(cells) + " |")
    if arguments.record:
        lines = [("dataflow", "m", "k", "n", "rows", "columns", "cycles"), *((*c, n) for c, n in counts.items())]
        RECORD.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


if __name__ == "__main__":
    main()
