"""Fit the constants of a network's speed on a bought part, and measure the error with each device held out.

    python benchmarks/fit_networks.py DATA

DATA is the folder that holds networks/inference.csv and edge.csv. MLPerf's runs count as tuned and 8-bit, at a batch of
256 when offline and of 1 in a single stream. timm's count as a framework's. Power-capped runs are left out, and so is
the Jetson Thor, whose peaks are not known. Whisper is not fitted, since its rows do not give a transcript's length.
"""

import argparse
import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from hwfront.inputs import catalog
from hwfront.inputs.networks import network_lookup as lookup
from hwfront.systems.work import device_speed
from hwfront.systems.work.inference import Run

CONSTANTS = {  # name: (start, lowest, highest)
    "network_peak_share": (0.7, 0.1, 1),
    "network_peak_exponent": (0.1, 1e-3, 1),
    "network_bandwidth_share": (0.8, 0.1, 1),
    "network_launch_us": (4, 0.1, 100),
    "network_npu_share": (0.4, 0.01, 1),
    "network_silu_launches": (2, 0, 20),
    "network_silu_moves": (2, 0, 20),
    "dataflow_share": (0.5, 0.01, 1),
    "dataflow_output_ops": (500, 0, 1e5),
    "dataflow_score_ops": (5000, 0, 1e6),
    "dataflow_unit_us": (20, 0, 1000),
}
UNITS_PER_TOPS = np.arange(2, 4.1, 0.2)
"""The model jumps where a network stops fitting, so dataflow_units_per_tops is the best of these."""
NAMES = {
    "resnet50": "resnet-50",
    "resnet_v1_50": "resnet-50",
    "bert-large-384": "bert-large",
    "retinanet-mlperf": "retinanet",
    "whisper-mlperf": "whisper-large-v3",
    "mobilenet_v2_1.0": "mobilenet-v2",
    "mobilenetv2_100": "mobilenet-v2",
}
OFFLINE_BATCH = 256
SQUAD_TOKENS = 177
"""The mean, without the 54 % of 384 that is padding. A single stream reports its slow samples, so it takes 384."""
TRANSCRIPT_TOKENS = 80
"""Assumed, for 30 s of speech."""
SHIPPED = catalog.shipped()
ROCKCHIPS = {"rk3588-one-core": (2, 33.8), "rk3576-one-core": (3, 16.9), "rk3568": (1, 12.5)}
"""These are the TOPS of what was measured, and estimates of the boards' GB/s."""
PARTS = SHIPPED.parts["accelerator"] | {
    name: SHIPPED.parts["accelerator"]["rk3588"].model_copy(
        update={"int8_tops": tops, "memory_gb_per_s": rate, "npu_cores": 1}
    )
    for name, (tops, rate) in ROCKCHIPS.items()
}


class Row(NamedTuple):
    group: str
    device: str
    run: Run
    items_per_s: float


def read(path):
    with path.open(newline="") as stream:
        for row in csv.DictReader(stream):
            name, _, side = row["network"].rpartition("/")[2].partition("@")
            if "MaxQ" in row["note"] or row["device"] not in PARTS:
                continue
            is_single, sizes = row["mode"] == "single stream", {"resolution": int(side)} if side else {}
            rate = 1000 / float(row["latency_ms"] or "inf") * is_single or float(row["samples_per_s_per_device"] or 0)
            part, is_timm = PARTS[row["device"]], row["dataset"] == "timm"
            group = "timm" if is_timm else f"MLPerf {row['mode']}" if "mlperf" in row["dataset"] else path.name
            if name.startswith("bert"):
                sizes = {"sequence": 384 if is_single else SQUAD_TOKENS}
            if name.startswith("whisper"):
                group, sizes = "Whisper", {"sequence": TRANSCRIPT_TOKENS}
                rate = float(row["tokens_per_s_per_device"]) / TRANSCRIPT_TOKENS
                if not row["software"].startswith("TensorRT"):
                    continue
            group = "Cloud AI 100" if part.vendor == "Qualcomm" else group
            network = lookup.find(NAMES.get(name, re.sub("_patch.*", "", name)), Path(), sizes)
            precision = "fp16" if is_timm or group == "Whisper" or row["precision"] == "fp16" else "int8"
            batch = int(row["batch"] or (1 if is_single else OFFLINE_BATCH))
            yield Row(group, row["device"], Run(network, precision, batch, "framework" if is_timm else "tuned"), rate)
            if also := re.search(r"(\d+) fps at batch 8", row["note"]):
                yield Row("edge.csv's notes", row["device"], Run(network, precision, 8), float(also[1]))


def ratios(constants, rows):
    """Modelled over measured speed."""
    return np.array([1 / (sum(device_speed.modelled(r.run, PARTS[r.device], constants)) * r.items_per_s) for r in rows])


def fit(rows):
    rows = [row for row in rows if row.group not in ("Whisper", "Cloud AI 100")]
    start, low, high = zip(*CONSTANTS.values(), strict=True)

    def constants(values, room):
        return SHIPPED.constants | dict(zip(CONSTANTS, values, strict=True)) | {"dataflow_units_per_tops": room}

    def best(room):
        loss = {"bounds": (low, high), "loss": "soft_l1", "f_scale": 0.2, "x_scale": start, "ftol": 1e-4}
        found = least_squares(lambda x: np.log(ratios(constants(x, room), rows)), start, **loss)
        return found.cost, constants(found.x, room)

    return min(map(best, UNITS_PER_TOPS), key=lambda each: each[0])[1]


def guessed(row, others):
    """The ratio of a constant guess: the median share of the peak that the other devices reach."""

    def share(r):
        return r.items_per_s * r.run.flops / device_speed.peak(PARTS[r.device], r.run.precision)

    return np.median([share(each) for each in others]) / share(row)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "networks"
    rows = [*read(folder / "inference.csv"), *read(folder / "edge.csv")]
    constants = fit(rows)
    print("\n".join(f"{name} = {constants[name]:.3g}" for name in (*CONSTANTS, "dataflow_units_per_tops")))
    found = defaultdict(list)
    for device in dict.fromkeys(row.device for row in rows):
        held, others = ([row for row in rows if (row.device == device) == is_held] for is_held in (True, False))
        for row, ratio in zip(held, ratios(fit(others), held), strict=True):
            for key in (f"network_error.{device_speed.checked_as(row.run, PARTS[device])}", row.group, f"- {device}"):
                found[key].append((ratio, guessed(row, others)))
    print(f"\n{'held out':28} rows  median    p90  predicted / measured; a constant share of the peak")
    for key, each in sorted(found.items(), reverse=True):
        (median, guess), (p90, guess_p90) = np.percentile(np.abs(np.array(each) - 1), [50, 90], axis=0)
        span = f"{min(each)[0]:.2f} to {max(each)[0]:.2f}"
        print(f"{key:28} {len(each):4} {median:7.0%} {p90:6.0%}  {span:20} {guess:5.0%} {guess_p90:5.0%}")


if __name__ == "__main__":
    main()
