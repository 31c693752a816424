"""This module counts a kernel's FLOPs and least traffic, with each operand read and each result written once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class KernelWork:
    flops: int
    values: dict[str, int]
    """These move to or from memory, and are named by what they are."""


def matmul(shape: Sequence[int]) -> KernelWork:
    """An m × k matrix by a k × n one takes 2mkn FLOPs, and mk + kn + mn values."""
    m, k, n = shape
    return KernelWork(2 * m * k * n, {"inputs": m * k + k * n, "output": m * n})


def elementwise(shape: Sequence[int]) -> KernelWork:
    """Adding two arrays of n values takes n FLOPs, and 3n values."""
    n = math.prod(shape)
    return KernelWork(n, {"inputs": 2 * n, "output": n})


def softmax(shape: Sequence[int]) -> KernelWork:
    """A softmax over n values takes 2n values and 5n FLOPs: a maximum, difference, exponential, sum and division."""
    n = math.prod(shape)
    return KernelWork(5 * n, {"inputs": n, "output": n})


def attention(shape: Sequence[int]) -> KernelWork:
    """Naive, unmasked attention of s tokens and head size d takes 4s²d FLOPs a head, and 4sd + 2s² values.

    The s² scores are written once and read once.
    """
    tokens, head_dim, heads = (*shape, 1)[:3]
    each = heads * tokens * head_dim
    return KernelWork(4 * tokens * each, {"inputs": 3 * each, "scores": 2 * heads * tokens**2, "output": each})


@dataclass(frozen=True)
class Kernel:
    work: Callable[[Sequence[int]], KernelWork]
    ranks: range
    """This says how many sizes its shape may have."""
    form: str
    """This describes its shape, for a message."""


KERNELS = {
    "matmul": Kernel(matmul, range(3, 4), "m x k x n, such as 4096x4096x4096"),
    "elementwise": Kernel(elementwise, range(1, 9), "up to 8 sizes, such as 4096x4096"),
    "softmax": Kernel(softmax, range(1, 9), "up to 8 sizes, such as 4096x4096"),
    "attention": Kernel(attention, range(2, 4), "tokens x head_dim, and perhaps x heads, such as 8192x128"),
}
