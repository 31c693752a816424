"""Fit the five constants of a network's speed on a bought part, and measure the error with each device held out.

    python benchmarks/fit_networks.py DATA

DATA is the folder that holds networks/inference.csv. MLPerf's runs count as tuned and 8-bit, at a batch of 256 when
offline and of 1 in a single stream. timm's count as a framework's. Power-capped runs are left out, and so is YOLO26,
whose layers are not shipped. Whisper is not fitted, since its rows do not give the length of a transcript.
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
}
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


class Row(NamedTuple):
    group: str
    device: str
    run: Run
    items_per_s: float


def read(path):
    with path.open(newline="") as stream:
        for row in csv.DictReader(stream):
            name, _, side = row["network"].rpartition("/")[2].partition("@")
            if "MaxQ" in row["note"] or name.startswith("yolo26"):
                continue
            is_single, sizes = row["mode"] == "single stream", {"resolution": int(side)} if side else {}
            rate = 1000 / float(row["latency_ms"]) if is_single else float(row["samples_per_s_per_device"] or 0)
            part, is_timm = SHIPPED.parts["accelerator"][row["device"]], row["dataset"] == "timm"
            group = "timm" if is_timm else "small NPUs" if part.form == "npu" else f"MLPerf {row['mode']}"
            if name.startswith("bert"):
                sizes = {"sequence": 384 if is_single else SQUAD_TOKENS}
            if name.startswith("whisper"):
                group, sizes = "Whisper", {"sequence": TRANSCRIPT_TOKENS}
                rate = float(row["tokens_per_s_per_device"]) / TRANSCRIPT_TOKENS
                if not row["software"].startswith("TensorRT"):
                    continue
            group = "Cloud AI 100" if part.vendor == "Qualcomm" else group
            network = lookup.find(NAMES.get(name, re.sub("_patch.*", "", name)), Path(), sizes)
            precision = "fp16" if is_timm or group == "Whisper" else "int8"
            batch = int(row["batch"] or (1 if is_single else OFFLINE_BATCH))
            yield Row(group, row["device"], Run(network, precision, batch, "framework" if is_timm else "tuned"), rate)


def ratios(values, rows):
    """Predicted over measured speed."""
    constants, parts = SHIPPED.constants | dict(zip(CONSTANTS, values, strict=True)), SHIPPED.parts["accelerator"]
    return np.array([1 / (device_speed.seconds(r.run, parts[r.device], constants) * r.items_per_s) for r in rows])


def fit(rows):
    rows = [row for row in rows if row.group not in ("Whisper", "Cloud AI 100")]
    start, low, high = zip(*CONSTANTS.values(), strict=True)
    return least_squares(lambda x: np.log(ratios(x, rows)), start, bounds=(low, high), loss="soft_l1", f_scale=0.2).x


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    rows = list(read(parser.parse_args().data / "networks" / "inference.csv"))
    for name, value in zip(CONSTANTS, fit(rows), strict=True):
        print(f"{name} = {value:.3g}")
    found = defaultdict(list)
    for device in dict.fromkeys(row.device for row in rows):
        held = [row for row in rows if row.device == device]
        for row, ratio in zip(held, ratios(fit([row for row in rows if row.device != device]), held), strict=True):
            is_gpu = row.group.startswith(("MLPerf", "timm"))
            for key in (row.group, *["GPUs and modules", f"- {device}", f"- {row.run.network.name}"] * is_gpu):
                found[key].append(ratio)
    print(f"\n{'held out':28} rows  median    p90  predicted / measured")
    for key, each in sorted(found.items(), reverse=True):
        median, p90 = np.percentile(np.abs(np.array(each) - 1), [50, 90])
        print(f"{key:28} {len(each):4} {median:7.0%} {p90:6.0%}  {min(each):.2f} to {max(each):.2f}")


if __name__ == "__main__":
    main()
