"""A network is a list of layers, each a batch of matrix multiplies. Sizes are in values, for one item."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

Family = Literal["vision", "encoder", "encoder-decoder", "graph"]
SMALL = "norms_and_biases"


@dataclass(frozen=True)
class NetworkLayer:
    """A layer is `groups` multiplies of M × K by K × N. One that only moves data, as pooling does, has K = 0."""

    category: str
    m: int
    k: int
    n: int
    inputs: int
    outputs: int
    groups: int = 1
    has_weights: bool = True
    """This is false where both operands are activations, as in attention."""
    steps: int = 1
    """A decoder makes its M tokens one at a time, and so passes the layer once for each."""
    cache_reads: int = 0
    """These are its reads of the keys and values that earlier steps left."""
    stream: Literal["source", "target"] = "source"
    """This says whose tokens it works on."""
    has_silu: bool = False
    """A SiLU follows it. Unlike a ReLU, that often runs as a pass of its own."""

    @property
    def macs(self) -> int:
        return self.groups * self.m * self.k * self.n

    @property
    def weights(self) -> int:
        return self.groups * self.k * self.n * self.has_weights


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    family: Family
    layers: tuple[NetworkLayer, ...]
    categories: dict[str, int]
    """This counts the parameters in each category. Tied weights count once."""
    input_bytes: int
    """A host sends this much for an item: a byte for each colour of a pixel, 4 for a token, 2 for another value."""
    output_values: int
    sizes: dict[str, int] = field(default_factory=dict)
    """These are the sizes that it was counted at: `resolution`, `sequence` and `source_sequence`."""
    self_cache: int = 0
    """A decoder keeps this many values of its own tokens, and `cross_cache` of the source's."""
    cross_cache: int = 0
    uncounted: dict[str, int] = field(default_factory=dict)
    """This says how often each operator occurs whose arithmetic is in none of the counts."""
    doubt: str = ""
    """This says what had to be assumed about its file, if anything."""

    @cached_property
    def parameters(self) -> int:
        return sum(self.categories.values())

    @cached_property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    @cached_property
    def activations(self) -> int:
        """This counts the outputs of all multiplies."""
        return sum(layer.outputs for layer in self.layers if layer.macs)

    @cached_property
    def distinct(self) -> dict[NetworkLayer, int]:
        """This maps each distinct layer to how often it occurs."""
        return Counter(self.layers)

    @cached_property
    def working_set(self) -> int:
        """This is the most values in use at once: one layer's inputs and outputs, and any cache."""
        largest = max((layer.inputs + layer.outputs) // layer.steps for layer in self.layers)
        return largest + self.self_cache + self.cross_cache

    def in_one_pass(self) -> "Network":
        """Return the network as in training, where a decoder is given all its tokens at once."""
        layers = tuple(replace(each, steps=1, cache_reads=each.cache_reads // each.steps) for each in self.layers)
        return replace(self, layers=layers, self_cache=0, cross_cache=0)


class Builder:
    """A builder gathers layers and parameters."""

    def __init__(self) -> None:
        self.layers: list[NetworkLayer] = []
        self.categories: Counter[str] = Counter()

    def add(self, layer: NetworkLayer, small: int = 0, is_tied: bool = False) -> None:
        """Add a layer. `small` counts the parameters of its bias and of any norm that goes with it."""
        self.layers.append(layer)
        self.categories[layer.category] += layer.weights * (not is_tied)
        self.categories[SMALL] += small

    def parameters(self) -> dict[str, int]:
        return {category: count for category, count in self.categories.items() if count}
