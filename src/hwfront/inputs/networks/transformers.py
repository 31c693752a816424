"""This module builds the layers of encoders, vision transformers and encoder-decoders."""

from dataclasses import dataclass
from typing import Literal

from hwfront.inputs.networks.network import SMALL, Builder, Family, Network, NetworkLayer

TOKEN_BYTES = 4


@dataclass(frozen=True)
class Stack:
    layers: int
    hidden: int
    heads: int
    ffn: int
    inner: int
    """This is the number of heads × the size of one."""
    is_gated: bool = False
    has_biases: bool = True
    """Without biases, a norm has only its scale."""
    unbiased: int = 0
    """This says how many of the query, key and value projections lack a bias all the same."""

    @property
    def norm(self) -> int:
        return self.hidden * (1 + self.has_biases)


class Blocks(Builder):
    stream: Literal["source", "target"] = "source"
    steps = 1

    def dense(self, category: str, tokens: int, k: int, n: int, small: int = 0, is_tied: bool = False) -> None:
        self.add(
            NetworkLayer(category, tokens, k, n, tokens * k, tokens * n, steps=self.steps, stream=self.stream),
            small,
            is_tied,
        )

    def embedding(self, tokens: int, hidden: int, rows: int) -> None:
        """Add an embedding. A look-up reads only the rows that it needs."""
        values = tokens * hidden
        self.add(NetworkLayer("embedding", tokens, 0, 0, values, values, steps=self.steps, stream=self.stream))
        self.categories["embedding"] += rows * hidden

    def attention(self, s: Stack, category: str, tokens: int, in_view: int, projected: int) -> None:
        """Add the `projected` projections of queries, keys and values, then Q·Kᵀ and its product with V, and the
        output.

        The two products are one fused pass, so their scores never leave the chip.
        """
        biases, values = (3 - s.unbiased) * s.inner * s.has_biases, tokens * s.inner
        self.dense(category, tokens, s.hidden, projected * s.inner, biases)
        keys, is_cached = 2 * in_view * s.inner, self.stream == "target"
        self.add(
            NetworkLayer(
                f"{category}_scores",
                tokens,
                s.inner // s.heads,
                2 * in_view,
                values + keys * (not is_cached),
                values,
                s.heads,
                has_weights=False,
                steps=self.steps,
                cache_reads=keys * tokens * is_cached,
                stream=self.stream,
            )
        )
        self.dense(category, tokens, s.inner, s.hidden, s.hidden * s.has_biases + s.norm)

    def mlp(self, s: Stack, tokens: int) -> None:
        self.dense("mlp", tokens, s.hidden, s.ffn * (1 + s.is_gated), s.ffn * s.has_biases)
        self.dense("mlp", tokens, s.ffn, s.hidden, s.hidden * s.has_biases + s.norm)

    def encoder(self, s: Stack, tokens: int) -> None:
        for _ in range(s.layers):
            self.attention(s, "attention", tokens, tokens, 3)
            self.mlp(s, tokens)

    def decoder(self, s: Stack, source: int, target: int, vocab: int, rows: int, is_tied: bool) -> None:
        """Add a decoder. The source's keys and values are projected once. A token sees half the target on average."""
        for _ in range(s.layers):
            self.dense("cross_attention", source, s.hidden, 2 * s.inner)
        self.stream, self.steps = "target", target
        self.embedding(target, s.hidden, rows)
        for _ in range(s.layers):
            self.attention(s, "attention", target, target // 2 + 1, 3)
            self.attention(s, "cross_attention", target, source, 1)
            self.mlp(s, target)
        self.dense("output", target, s.hidden, vocab, is_tied=is_tied)

    def network(self, name: str, family: Family, input_bytes: int, outputs: int, **sizes: int) -> Network:
        return Network(name, family, tuple(self.layers), self.parameters(), input_bytes, outputs, sizes)

    def two_streams(self, name: str, s: Stack, input_bytes: int, source: int, target: int) -> Network:
        sizes, kept = {"source_sequence": source, "sequence": target}, 2 * s.layers * s.inner
        layers, counts = tuple(self.layers), self.parameters()
        return Network(
            name, "encoder-decoder", layers, counts, input_bytes, target, sizes, kept * target, kept * source
        )


def vit(name: str, s: Stack, side: int, patch: int, classes: int, has_pooler: bool) -> Network:
    """Build the network of Dosovitskiy et al. (2021): patches and a class token, each with a learned position."""
    b, patches = Blocks(), (side // patch) ** 2
    b.dense("convolution", patches, 3 * patch**2, s.hidden, s.hidden + s.norm)
    b.categories["embedding"] += (patches + 2) * s.hidden
    b.encoder(s, patches + 1)
    if outputs := classes or s.hidden * has_pooler:
        b.dense("output", 1, s.hidden, outputs, outputs)
    return b.network(name, "vision", 3 * side**2, classes or s.hidden, resolution=side)


def bert(name: str, s: Stack, tokens: int, vocab: int, other_rows: int, head: str, labels: int) -> Network:
    """Build the network of Devlin et al. (2019). `head` is `pooler`, `sequence`, `tokens`, `masked` or empty."""
    b, outputs = Blocks(), s.hidden
    b.embedding(tokens, s.hidden, vocab + other_rows)
    b.categories[SMALL] += s.norm
    b.encoder(s, tokens)
    if head in ("pooler", "sequence"):
        b.dense("output", 1, s.hidden, s.hidden, s.hidden)
    if head in ("sequence", "tokens"):
        b.dense("output", 1 if head == "sequence" else tokens, s.hidden, labels, labels)
        outputs = b.layers[-1].outputs
    if head == "masked":
        b.dense("output", tokens, s.hidden, s.hidden, s.hidden + s.norm)
        b.dense("output", tokens, s.hidden, vocab, vocab, is_tied=True)
    return b.network(name, "encoder", TOKEN_BYTES * tokens, outputs, sequence=tokens)


def text_to_text(
    name: str,
    stacks: tuple[Stack, Stack | None],
    source: int,
    target: int,
    vocab: int,
    rows: int,
    small: int,
    is_tied: bool,
) -> Network:
    """Build T5 (Raffel et al., 2020) or BART. Each stack has `rows` learned positions and `small` other parameters."""
    b, (encoder, decoder) = Blocks(), stacks
    b.embedding(source, encoder.hidden, vocab + rows)
    b.encoder(encoder, source)
    b.categories[SMALL] += small * (2 if decoder else 1)
    if not decoder:
        return b.network(name, "encoder", TOKEN_BYTES * source, source * encoder.hidden, sequence=source)
    b.decoder(decoder, source, target, vocab, rows, is_tied)
    return b.two_streams(name, decoder, TOKEN_BYTES * source, source, target)


def whisper(
    name: str, stacks: tuple[Stack, Stack], source: int, target: int, vocab: int, mels: int, positions: tuple[int, int]
) -> Network:
    """Build Whisper (Radford et al., 2023). Two convolutions turn two frames of the spectrogram into each token."""
    b, (encoder, decoder), width = Blocks(), stacks, stacks[0].hidden
    b.add(NetworkLayer("convolution", 2 * source, 3 * mels, width, 2 * source * mels, 2 * source * width), width)
    b.add(NetworkLayer("convolution", source, 3 * width, width, 2 * source * width, source * width), width)
    b.categories["embedding"] += positions[0] * width
    b.categories[SMALL] += encoder.norm + decoder.norm
    b.encoder(encoder, source)
    b.decoder(decoder, source, target, vocab, vocab + positions[1], is_tied=True)
    return b.two_streams(name, decoder, 2 * 2 * source * mels, source, target)
