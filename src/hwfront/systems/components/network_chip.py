"""On a custom chip that runs a network, the array maps each layer, and the SRAM's size is a choice."""

from collections.abc import Sequence

from hwfront.core import grids
from hwfront.inputs.parts import Part
from hwfront.inputs.stream_keys import Stream
from hwfront.systems.components.array import ArrayCompute, Arrays
from hwfront.systems.components.kind import Ranging
from hwfront.systems.components.sram import Sram
from hwfront.systems.work import inference, mapping


class NetworkArray(ArrayCompute):
    def mapped(self, arrays: Arrays, stream: Stream) -> mapping.ArrayMapping:
        if not (run := inference.run_of(stream)):
            return super().mapped(arrays, stream)
        cores, rows, columns = (arrays.options[name] for name in ("cores", "rows", "columns"))
        return inference.on_array(run, cores, rows, columns, arrays.holds_outputs)


class NetworkSram(Sram):
    def default_values(self, field: str, part: Part | None, ranging: Ranging) -> Sequence[object] | None:
        if field != "mb":
            return super().default_values(field, part, ranging)
        sizes = grids.powers_of_two(1, ranging.practice["most_sram_mb"])
        return sorted({*map(float, sizes), *([ranging.given["mb"]] if ranging.has_design else [])})
