"""An encoder-decoder transformer that writes a token either from its vocabulary or by pointing into the context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from worker.models.network.context import BUCKETS, COLUMNS, FEATURES, PAD, RESERVED, ROWS, Context, Vocabulary

Batch = dict[str, Tensor]
_SLOT_EMBEDDINGS = 96
_MANY = 4


@dataclass(frozen=True)
class Shape:
    width: int = 256
    heads: int = 4
    hidden: int = 896
    encoder_layers: int = 4
    decoder_layers: int = 3
    window: int = 256


class Memory(NamedTuple):
    """What the decoder needs of some encoded contexts."""

    source: Tensor
    states: Tensor
    slots: Tensor
    pointer_keys: Tensor
    layers: list[tuple[Tensor, Tensor]]

    def part(self, start: int, end: int) -> Memory:
        source, states, slots, pointer_keys = (tensor[start:end] for tensor in self[:4])
        return Memory(source, states, slots, pointer_keys, [(k[start:end], v[start:end]) for k, v in self.layers])


def padded(rows: Sequence[Sequence[int]], multiple: int = 1) -> Tensor:
    """The rows as one tensor. GPU kernels are planned once for each width, so training rounds that up."""
    array = np.zeros((len(rows), -(-max(1, *map(len, rows)) // multiple) * multiple), np.int64)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return torch.from_numpy(array)


def stack(contexts: Sequence[Context]) -> Batch:
    features = [
        [piece for word in context.slots for piece in context.vocabulary.features(word)] for context in contexts
    ]
    return {
        "source": padded([context.source for context in contexts]),
        "rows": padded([context.rows for context in contexts]),
        "columns": padded([context.columns for context in contexts]),
        "features": padded(features, FEATURES).unflatten(1, (-1, FEATURES)),
    }


def _attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    if queries.is_cuda or not queries.requires_grad:
        return F.scaled_dot_product_attention(queries, keys, values, mask)
    # On a CPU, and for sequences this short, the fused kernel's backward pass takes longer than the rest of a step.
    scores = queries * queries.shape[-1] ** -0.5 @ keys.mT
    weights: Tensor = (scores if mask is None else scores.masked_fill(~mask, -torch.inf)).softmax(-1)
    return weights @ values


class Layer(nn.Module):
    """Self-attention and a feed-forward block."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attention_norm = nn.LayerNorm(shape.width)
        self.attention_in = nn.Linear(shape.width, 3 * shape.width, bias=False)
        self.attention_out = nn.Linear(shape.width, shape.width, bias=False)
        self.feed_norm = nn.LayerNorm(shape.width)
        self.feed_in = nn.Linear(shape.width, shape.hidden, bias=False)
        self.feed_out = nn.Linear(shape.hidden, shape.width, bias=False)

    def split(self, x: Tensor, parts: int) -> tuple[Tensor, ...]:
        return x.view(*x.shape[:2], parts, self.heads, -1).permute(2, 0, 3, 1, 4).unbind()

    def project(self, x: Tensor) -> tuple[Tensor, ...]:
        return self.split(self.attention_in(self.attention_norm(x)), 3)

    def attend(self, x: Tensor, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
        attended = _attention(queries, keys, values, mask)
        change: Tensor = self.attention_out(attended.transpose(1, 2).flatten(2))
        return x + change

    def feed(self, x: Tensor) -> Tensor:
        change: Tensor = self.feed_out(F.gelu(self.feed_in(self.feed_norm(x))))
        return x + change


class EncoderLayer(Layer):
    def forward(self, x: Tensor) -> Tensor:
        return self.feed(self.attend(x, *self.project(x)))


class DecoderLayer(Layer):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.context_norm = nn.LayerNorm(shape.width)
        self.context_query = nn.Linear(shape.width, shape.width, bias=False)
        self.context_in = nn.Linear(shape.width, 2 * shape.width, bias=False)
        self.context_out = nn.Linear(shape.width, shape.width, bias=False)

    def forward(self, x: Tensor, mask: Tensor | None, keys: Tensor, values: Tensor) -> Tensor:
        queries, own_keys, own_values = self.project(x)
        return self.feed(self.cross_attend(self.attend(x, queries, own_keys, own_values, mask), keys, values))

    def cross_attend(self, x: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        # All the lines of one context query it together, so its keys and values are never copied.
        (queries,) = self.split(self.context_query(self.context_norm(x)).view(len(keys), -1, x.shape[-1]), 1)
        attended = _attention(queries, keys, values)
        change: Tensor = self.context_out(attended.transpose(1, 2).reshape(x.shape))
        return x + change


class Transformer(nn.Module):
    """The decoder takes the same number of lines for each context, one context's lines after another's."""

    def __init__(self, vocabulary: Vocabulary, shape: Shape) -> None:
        super().__init__()
        self.vocabulary, self.shape = vocabulary, shape
        self.words = self.embedding(len(vocabulary) + BUCKETS)
        self.slots = self.embedding(_SLOT_EMBEDDINGS)
        self.rows = self.embedding(ROWS)
        self.columns = self.embedding(COLUMNS)
        self.repeats = self.embedding(2 * _MANY)
        self.mentioned = nn.Parameter(torch.zeros(shape.width))
        self.spelling = nn.Linear(shape.width, shape.width, bias=False)
        self.neighbours = nn.Linear(2 * shape.width, shape.width, bias=False)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.decoder_norm = nn.LayerNorm(shape.width)
        self.pointer = nn.Linear(shape.width, shape.width, bias=False)

    def embedding(self, count: int) -> nn.Embedding:
        table = nn.Embedding(count, self.shape.width)
        nn.init.normal_(table.weight, std=0.3)
        return table

    @property
    def device(self) -> torch.device:
        return self.words.weight.device

    def context(
        self, above: Sequence[str], line: Sequence[str], below: Sequence[str], names: Sequence[str] = (), hint: str = ""
    ) -> Context:
        return Context(self.vocabulary, self.shape.window, above, line, below, names, hint)

    def encode(self, batch: Batch) -> Memory:
        return self.memory(*self.encoder_states(batch))

    def encoder_states(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's part: the contexts' symbols, their states, and the embeddings of their slots."""
        source, rows, columns, features = (
            batch[name].to(self.device) for name in ("source", "rows", "columns", "features")
        )
        identities = torch.arange(features.shape[1], device=self.device) % _SLOT_EMBEDDINGS
        slots = self.slots(identities) + self.spelling(self.words(features).sum(2))
        same = source[:, :, None] == source[:, None]
        is_mentioned = (same & ((rows == ROWS - 1) & (columns > 0))[:, None]).any(2, keepdim=True)
        x = self.embed(source, slots) + self.repeats(_repeats(same)) + is_mentioned * self.mentioned
        # Knowing its neighbours from the start lets one layer find where a phrase occurred before.
        x = x + self.neighbours(torch.cat([x.roll(1, 1), x.roll(-1, 1)], -1)) + self.rows(rows) + self.columns(columns)
        for layer in self.encoder:
            x = layer(x)
        return source, self.encoder_norm(x), slots

    def memory(self, source: Tensor, states: Tensor, slots: Tensor) -> Memory:
        layers = [layer.split(layer.context_in(states), 2) for layer in self.decoder]  # type: ignore[operator]
        return Memory(source, states, slots, self.pointer(states), layers)

    def embed(self, symbols: Tensor, slots: Tensor) -> Tensor:
        fixed = len(self.vocabulary)
        index = (symbols - fixed).clamp(min=0).view(len(slots), -1, 1).expand(-1, -1, slots.shape[-1])
        pointed = slots.gather(1, index).view(*symbols.shape, -1)
        return torch.where((symbols < fixed)[..., None], self.words(symbols.clamp(max=fixed - 1)), pointed)

    def decode(self, x: Tensor, mask: Tensor | None, memory: Memory) -> Tensor:
        x = x + self.columns.weight[: x.shape[1]]
        for layer, (keys, values) in zip(self.decoder, memory.layers, strict=True):
            x = layer(x, mask, keys, values)
        states: Tensor = self.decoder_norm(x)
        return states

    def distribution(self, states: Tensor, memory: Memory) -> Tensor:
        """Each symbol's probability: that of its vocabulary entry plus those of the places where it occurs."""
        fixed = len(self.vocabulary)
        queries = states.reshape(len(memory.source), -1, self.shape.width) * self.shape.width**-0.5
        logits = torch.cat([F.linear(queries * 3, self.words.weight[:fixed]), queries @ memory.pointer_keys.mT], -1)
        written, pointed = logits.float().softmax(-1).split([fixed, self.shape.window], -1)
        places = memory.source[:, None].expand_as(pointed)
        merged = F.pad(written, (0, memory.slots.shape[1])).scatter_add(2, places, pointed)
        return merged.view(*states.shape[:-1], -1)

    def writable(self, states: Tensor, memory: Memory) -> Tensor:
        """The distribution without the symbols that are not code. Their share is lost, so doubt stays visible."""
        probabilities = self.distribution(states, memory)
        probabilities[..., : len(RESERVED)] = 0
        return probabilities


def _repeats(same: Tensor) -> Tensor:
    """How often each symbol occurs, and whether it ever follows the same one again. Typos are rare by both measures."""
    same_pair = same & same.roll((1, 1), (1, 2))
    return same.sum(2).clamp(max=_MANY) - 1 + _MANY * (same_pair.sum(2) > 1)


def visible(symbols: Tensor) -> Tensor:
    """The attention mask that hides padding."""
    return (symbols != PAD)[:, None, None]


def cross_entropy(probabilities: Tensor, targets: Tensor) -> Tensor:
    return -(probabilities.gather(-1, targets[..., None])[..., 0] + 1e-9).log()
