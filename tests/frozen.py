"""Scenarios for the tests that work figures out by hand. They have no platform, and never follow the shipped ones.

Their inputs come from Brendan Lynskey's Hardware System Design Explorer (October 2026).
"""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent / "scenarios"

CHIPLET_RACK = str(FOLDER / "chiplet-rack.toml")
DECODE_SERVER = str(FOLDER / "decode-server.toml")
EDGE_DECODE = str(FOLDER / "edge-decode.toml")
RACK_INFERENCE = str(FOLDER / "rack-inference.toml")
RADAR = str(FOLDER / "radar.toml")
SMARTNIC = str(FOLDER / "smartnic.toml")
SSD_SCAN = str(FOLDER / "ssd-scan.toml")
TELESCOPE_CORRELATOR = str(FOLDER / "telescope-correlator.toml")
TERABYTE_STREAM = str(FOLDER / "terabyte-stream.toml")
TLS_OFFLOAD = str(FOLDER / "tls-offload.toml")
TRAINING_CLUSTER = str(FOLDER / "training-cluster.toml")
