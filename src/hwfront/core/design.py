"""A design says what fills each slot of a system."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from hwfront.inputs.fields import Data

LAYOUT, PACKAGE, COOLING, PLACEMENT, PROCESS = "layout", "package", "cooling", "placement", "process"
LEVELS = "levels"
ACCELERATOR, COMPUTE, SRAM, FABRIC, DRAM = "accelerator", "compute", "sram", "interconnect", "dram"

Entry = Mapping[str, Any]
"""An entry gives the fields of one slot and their values, such as `{"part": "HBM3", "count": 4}`."""


class Design(Mapping[str, Entry]):
    """A design maps each slot to its entry, as [design] does. Neither it nor its entries can be changed."""

    __slots__ = ("_entries",)

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = {slot: MappingProxyType(dict(entry)) for slot, entry in entries.items()}

    def __getitem__(self, slot: str) -> Entry:
        return self._entries[slot]

    def __contains__(self, slot: object) -> bool:
        return slot in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        fields = ((slot, name, value) for slot, entry in self.items() for name, value in entry.items())
        return hash(frozenset(each for each in fields if not isinstance(each[2], dict)))

    def __or__(self, entries: Mapping[str, Entry]) -> "Design":
        return Design({**self._entries, **entries})

    def __reduce__(self) -> tuple[object, ...]:
        return Design, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"Design({self.to_dict()})"

    def changed(self, slot: str, **fields: object) -> "Design":
        """Return the design with other values for some fields of one slot."""
        return self | {slot: {**self[slot], **fields}}

    def to_dict(self) -> dict[str, Data]:
        """Return a copy in plain dicts."""
        return {slot: dict(entry) for slot, entry in self._entries.items()}
