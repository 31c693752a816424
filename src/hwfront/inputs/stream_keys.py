"""The plain tables of a scenario. A default here never changes once it is released."""

from dataclasses import dataclass
from typing import Annotated, Any

from hwfront.inputs.fields import (
    DELAY,
    POWER,
    PRICE,
    RATE,
    SHARE,
    SIZE,
    Amount,
    Count,
    Data,
    Flag,
    InputTable,
    Number,
    Share,
    ShareOrNone,
    Switch,
    ValueKind,
    Word,
    whole,
)

SOURCES = ("host", "network", "network-direct", "ssd", "ssd-direct", "on-card")
SIDE = whole(1e8)


@dataclass(frozen=True)
class Sides(ValueKind):
    """{ m, k, n }, each 4,096 unless it is given."""

    def read(self, value: object) -> dict[str, int]:
        if not isinstance(value, dict) or not value.keys() <= set("mkn"):
            raise ValueError("must be a table of m, k and n, such as { m = 8, k = 4096, n = 4096 }")
        try:
            return {name: int(SIDE.read(value.get(name, 4096))) for name in "mkn"}
        except ValueError as error:
            raise ValueError(f"each side {error}") from None

    def json_schema(self) -> Data:
        return {"type": "object", "properties": dict.fromkeys("mkn", SIDE.json_schema()), "additionalProperties": False}


@dataclass(frozen=True)
class ReadApart(ValueKind):
    """A value that needs the catalogue or other files, and so is read before its table."""

    types: tuple[str, ...]

    def read(self, value: object) -> Any:
        return value

    def json_schema(self) -> Data:
        return {"type": list(self.types)}


@dataclass(frozen=True)
class Ceilings(ValueKind):
    """A share for each of some slots."""

    def read(self, value: object) -> dict[str, float]:
        if not isinstance(value, dict):
            raise ValueError("must be a table by slot, such as { ingress = 1 }")
        try:
            return {slot: SHARE.read(share) for slot, share in value.items()}
        except ValueError as error:
            raise ValueError(f"each ceiling {error}") from None

    def json_schema(self) -> Data:
        return {"type": "object", "additionalProperties": SHARE.json_schema()}


Log = Annotated[Any, ReadApart(("string", "object"))]
SpellMultiple = Annotated[float, Number(low=1, high=1e6)]
SpellDuration = Annotated[float, Number("seconds", 1e-9, 1e9)]
Percentile = Annotated[float, Number("percentile", 50, 99.99999)]


class Stream(InputTable):
    """Blocks of data that pass through accelerators. Traffic is in bytes for each byte processed."""

    kind: Annotated[str, Word(("stream",))] = "stream"
    rate: Annotated[float, RATE]
    block: Annotated[float, Number("bytes", 1, 1e15)] = 4e6
    ops_per_byte: Amount = 2.0
    ops_per_block: Annotated[float, Number(low=1e-3, high=1e21, zero=True)] = 0.0
    link_in: Amount = 1.0
    link_out: Amount = 1.0
    dram_read: Amount = 1.0
    dram_write: Amount = 0.0
    stage_in: Flag = False
    stage_out: Flag = False
    resident: Annotated[float, SIZE] = 0.0
    resident_in: Annotated[str, Word(("dram", "sram", "either"))] = "dram"
    sharded: Annotated[float, SIZE] = 0.0
    host_resident: Annotated[float, SIZE] = 0.0
    access: Annotated[str, Word(("stream", "block", "random"))] = "stream"
    source: Annotated[str, Word(SOURCES)] = "host"
    sink: Annotated[str, Word(("host", "network", "none"))] = "host"
    mtu: Annotated[int, whole(65535, low=68)] = 1500
    framing: Annotated[str, Word(("udp", "ethernet"))] = "udp"
    source_ports: Annotated[int | None, whole(1e6)] = None
    """The most ports or drives that the source brings to a host or a card; `source_speed` is that of its fastest."""
    source_speed: Annotated[float | None, RATE] = None
    overlap: Flag = False
    unified_memory: Annotated[bool | None, Switch()] = None
    """The host's cores are on the chip and share its DRAM."""
    tile_traffic: Amount = 1.0
    tile_pattern: Annotated[str, Word(("local", "neighbour", "all-to-all"))] = "local"
    host_time_per_block: Annotated[float, DELAY] = 4e-6
    peer_up: Amount = 0.0
    peer_out: Amount = 0.0
    peer_group: Count = 1
    matmul: Annotated[dict[str, int], Sides()] = Sides().read({})
    """The multiply, M × K by K × N, that stands for the work on a compute array."""
    trace: Log = None
    spell_multiple: SpellMultiple = 1.0
    spell_duration: SpellDuration = 60.0

    @property
    def output(self) -> float:
        """Bytes that leave the accelerator for each byte processed."""
        return 0.0 if self.sink == "none" else self.link_out

    @property
    def staged(self) -> float:
        """s: bytes written to DRAM and read back on the way in or out, for each byte processed."""
        return self.link_in * self.stage_in + self.output * self.stage_out

    @property
    def has_peers(self) -> bool:
        return self.peer_up > 0 or self.peer_out > 0


class Requirements(InputTable):
    latency: Annotated[float | None, Number("seconds", 1e-12, 1e9)] = None
    deadline: Annotated[str, Word(("soft", "hard"))] = "soft"
    percentile: Percentile = 99.0
    ceiling: Share = 0.8
    ceilings: Annotated[dict[str, float] | None, Ceilings()] = None
    peak_to_average: Annotated[float, Number(low=1, high=1e4)] = 1.0
    arrival_cv: Annotated[float, Number(low=0.001, high=30, zero=True)] = 1.0
    jitter: Annotated[str, Word(("low", "typical", "high"))] = "typical"
    correlation: ShareOrNone = 0.3
    confidence: Annotated[float | None, SHARE] = None
    """The least chance of staying under the ceiling, with the catalogue's capacities uncertain."""

    def ceiling_of(self, slot: str) -> float:
        return (self.ceilings or {}).get(slot, self.ceiling)


class Technology(InputTable):
    node: Annotated[str | None, ReadApart(("string", "number"))] = None
    compute_share: Share = 0.6
    pj_per_op: Annotated[float, Number(low=1e-6, high=1e6)] = 0.6
    tops_per_mm2: Annotated[float, Number(low=1e-6, high=1e6)] = 3.0
    leakage_w_per_mm2: Annotated[float, Number(low=1e-9, high=100, zero=True)] = 0.02
    host_core_w: Annotated[float, POWER] = 6.0
    host_base_w: Annotated[float, POWER] = 0.0
    hop_ns: Annotated[float, Number(low=1e-3, high=1e6, zero=True)] = 1.5
    junction_limit: Annotated[float, Number("celsius", 1, 250)] = 95.0
    memory_controller: Flag = False
    controller_request: Annotated[float, Number("bytes", 1, 1e6)] = 64.0
    controller_queue: Annotated[int, whole(1e5)] = 32
    """Requests on one channel; `controller_write_batch` likewise."""
    controller_write_batch: Annotated[int, whole(1e5)] = 16


class Economics(InputTable):
    years: Annotated[float, Number(low=0.01, high=100)] = 4.0
    facility_years: Annotated[float, Number(low=0.01, high=1000)] = 15.0
    usd_per_kwh: Annotated[float, Number("usd", 1e-6, 1000, zero=True)] = 0.08
    duty: Share = 1.0
    margin: Annotated[float, Number("share", 1e-6, 0.99, zero=True)] = 0.75
    host_usd: Annotated[float | None, PRICE] = None
    """In place of the catalogue's price, as is `core_usd`."""
    core_usd: Annotated[float | None, PRICE] = None
    volume: Annotated[int | None, whole(1e10)] = None
    """Accelerators made, over which the design and the masks are paid. By default those cost nothing."""
