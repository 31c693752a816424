"""What a bought accelerator offers a workload at a precision."""

from collections.abc import Mapping

from hwfront.inputs.parts import Accelerator
from hwfront.workloads.hardware import Device

_PEAKS = {"fp4": "fp4_tflops", "fp8": "fp8_tflops", "int8": "int8_tops", "bf16": "bf16_tflops"}
_PEAKS |= {"tf32": "tf32_tflops", "fp32": "fp32_tflops"}
_SAME_UNITS = {"fp16": "bf16", "mxfp4": "fp4"}
_WIDER = {"fp4": "fp8", "fp8": "bf16", "int4": "int8", "int8": "bf16", "tf32": "fp32"}


def peak(part: Accelerator, precision: str) -> tuple[float | None, str]:
    """(dense FLOP/s, the precision that it is of): the one asked for, else the next wider one that the part has."""
    asked = name = _SAME_UNITS.get(precision, precision)
    while not getattr(part, _PEAKS.get(name, ""), None) and name in _WIDER:
        name = _WIDER[name]
    tflops = getattr(part, _PEAKS[name])
    return tflops and tflops * 1e12, precision if name == asked else name


def memory_bytes(part: Accelerator, constants: Mapping[str, float]) -> float:
    return part.memory_mib * 2**20 if part.memory_mib else part.memory_gb * 2**30 * constants["memory_label_share"]


def device(part: Accelerator, precision: str, network: float, constants: Mapping[str, float]) -> Device:
    """`network` is the B/s of its NICs. A part with no known fabric reaches its peers through those."""
    share = part.matmul_share or constants["matmul_share"]
    return Device(
        flops=(peak(part, precision)[0] or part.bf16_tflops * 1e12) * share,
        flops16=part.bf16_tflops * 1e12 * share,
        bandwidth=part.memory_gb_per_s * 1e9,
        memory=memory_bytes(part, constants),
        fabric=(part.fabric_gb_per_s or 1) * 1e9,
        domain=part.domain if part.fabric_gb_per_s else 1,
        network=network,
    )
