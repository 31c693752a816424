"""This module describes a bought accelerator as a language model's engine runs on it."""

from collections.abc import Mapping

from hwfront.inputs.parts import Accelerator
from hwfront.systems import precision
from hwfront.systems.fleet.llm.hardware import Device
from hwfront.systems.precision import memory_bytes

FOUR_BITS = ("fp4", "mxfp4", "int4")


def arithmetic(part: Accelerator, weights: str) -> str:
    """Return the precision of the multiplies. AWQ, GPTQ, and FP4 without units for it are widened to 16 bits."""
    is_widened = weights == "int4" or (weights in FOUR_BITS and not part.fp4_tflops)
    return "bf16" if is_widened else weights


def speed(part: Accelerator, kind: str, constants: Mapping[str, float]) -> float:
    """Return a part's measured factor. The fit is to NVIDIA's software, so others' unmeasured parts are slower."""
    measured = part.serving_speed if kind == "serving" else part.training_speed
    return measured or (constants["unmeasured_vendor_share"] if part.vendor not in ("", "NVIDIA") else 1.0)


def device(part: Accelerator, kind: str, weights: str, network: float, constants: Mapping[str, float]) -> Device:
    """Return a part as `serving` or `training` sees it, with NICs of `network` B/s.

    A part with no known fabric reaches its peers through its NICs.
    """
    share, runs_at = part.matmul_share or constants["matmul_share"], arithmetic(part, weights)
    return Device(
        flops=(precision.peak(part, runs_at)[0] or part.bf16_tflops * 1e12) * share,
        flops16=part.bf16_tflops * 1e12 * share,
        bandwidth=part.memory_gb_per_s * 1e9,
        memory=memory_bytes(part, constants),
        fabric=(part.fabric_gb_per_s or 1) * 1e9,
        domain=part.domain if part.fabric_gb_per_s else 1,
        network=network,
        most_network=part.network_gb_per_s * 1e9 if part.network_gb_per_s else Device.most_network,
        mesh=float(part.mesh),
        in_fp4=float(runs_at in FOUR_BITS),
        speed=speed(part, kind, constants),
    ).with_nics(network)
