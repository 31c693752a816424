"""The metrics that limits and objectives name."""

from dataclasses import dataclass
from typing import Literal

from hwfront.inputs import names, units
from hwfront.inputs.fields import Number


@dataclass(frozen=True)
class Metric:
    name: str
    key: str
    """Under `metrics` in a result."""
    label: str
    dimension: units.Dimension
    trend: Literal["rises", "falls"]
    """How it moves as accelerators are added to do the same work."""
    more_is_better: bool = False
    suffix: str = ""

    @property
    def kind(self) -> Number:
        if self.name in ("accelerators", "racks"):
            return Number(low=0.5, high=1e9)
        return Number(self.dimension, 1e-12, 1 if self.dimension == "share" else 1e21)

    def show(self, value: float | None, digits: int = 3) -> str:
        return units.show(value, self.dimension, digits) + self.suffix


METRICS = {
    metric.name: metric
    for metric in (
        Metric("power", "power_w", "power", "watts", "rises"),
        Metric("full_load", "full_load_w", "full load", "watts", "rises"),
        Metric("area", "area_mm2", "area", "mm2", "rises"),
        Metric("die_area", "die_area_mm2", "die area", "mm2", "falls"),
        Metric("cost", "cost_usd_per_year", "cost", "usd", "rises", suffix="/yr"),
        Metric("capital", "capital_usd", "capital", "usd", "rises"),
        Metric("latency", "latency_s", "latency", "seconds", "falls"),
        Metric("utilisation", "utilisation", "utilisation", "share", "falls"),
        Metric("accelerators", "accelerators", "accelerators", "plain", "rises"),
        Metric("racks", "racks", "racks", "plain", "rises"),
        Metric("accelerator_power", "accelerator_power_w", "accelerator power", "watts", "falls"),
        Metric("rack_power", "rack_power_w", "rack power", "watts", "rises"),
        Metric("facility_power", "facility_power_w", "facility power", "watts", "rises"),
        Metric("max_rate", "max_rate", "maximum rate", "rate", "falls", more_is_better=True),
        Metric("unit_cost", "unit_cost_usd", "unit cost", "usd", "rises", suffix="/PB"),
        Metric("unit_energy", "unit_energy_j", "unit energy", "joules", "rises", suffix="/PB"),
    )
}

_SPELLINGS = {"utilization": "utilisation"} | {m.key: m.name for m in METRICS.values() if m.key != m.name}


def find(name: object) -> Metric:
    """The metric with this name or result key. Raises ValueError with the nearest names."""
    return METRICS[names.find(_SPELLINGS.get(str(name), name), METRICS, "metric")]
