"""SANAR's one pass and its baselines: the same transformer writing left to right, and random glancing."""

from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from worker.models.completer.sanar import Sanar
from worker.models.network.context import BEGIN, END, LONGEST_LINE, PAD, RESERVED
from worker.models.network.transformer import Batch, Memory, Transformer, cross_entropy


class OnePass:
    """The paper's decoding: one length, and the likeliest token at each position.

    With `hedged`, the length is the one that is closest to the true one on average, rather than the likeliest.
    With `merged`, a token that is written several times in a row counts once, unless it is a bracket.
    """

    def __init__(self, network: Sanar, hedged: bool = False, merged: bool = False) -> None:
        self._network, self._merged = network, merged
        lengths = torch.arange(1, LONGEST_LINE + 1, device=network.device)
        closeness = lengths.minimum(lengths[:, None]) / lengths.maximum(lengths[:, None])
        self._worth = (closeness if hedged else closeness.floor()).cpu().numpy()
        self._length = [parameter.detach().cpu().numpy() for parameter in (network.length.weight, network.length.bias)]
        self._brackets = {network.vocabulary.symbols.get(bracket) for bracket in "()[]{}"}
        # Whatever depends on the length alone is worked out once.
        self._inputs = [
            (network.copying[None, n - 1, :n], network.remaining.weight[1 : n + 1].flip(0)) for n in lengths.tolist()
        ]

    def __call__(self, memory: Memory) -> list[int]:
        network = self._network
        # For so few numbers NumPy is several times faster than torch, here and in finding the largest of each row.
        logits = self._length[0] @ memory.states[0, 0].cpu().numpy() + self._length[1]
        copying, remaining = self._inputs[(np.exp(logits - logits.max()) @ self._worth).argmax()]
        states = network.decode(torch.baddbmm(remaining, copying, memory.states), None, memory)
        line = (network.distribution(states, memory).cpu().numpy()[0, :, len(RESERVED) :].argmax(-1)).tolist()
        line = [symbol + len(RESERVED) for symbol in line]
        if self._merged:
            return [each for symbol, run in groupby(line) for each in (run if symbol in self._brackets else [symbol])]
        return line


class RandomGlancing(Sanar):
    guided_share = 0.0


class Twin(Transformer):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses(self.encode(batch), batch["target"], batch["syntax"])

    def losses(self, memory: Memory, target: Tensor, syntax: Tensor) -> dict[str, Tensor]:
        inputs = torch.nn.functional.pad(target, (1, 0), value=BEGIN)[:, : LONGEST_LINE + 2]
        wanted = torch.nn.functional.pad(target, (0, 1))[:, : LONGEST_LINE + 2]
        wanted = wanted.scatter(1, (target != PAD).sum(1, keepdim=True), END)
        causal = torch.ones(inputs.shape[1], inputs.shape[1], dtype=torch.bool, device=self.device).tril()
        states = self.decode(self.embed(inputs, memory.slots), causal, memory)
        return {
            "tokens": (cross_entropy(self.distribution(states, memory), wanted) * (wanted != PAD)).sum() / len(target)
        }

    def greedy(self, memory: Memory, ending: float = 1.0) -> list[int]:
        """One context's line, a token at a time over a preallocated key-value cache. `ending` scales the
        chance of stopping, and so tunes the length."""
        heads = self.shape.heads
        cache = memory.states.new_empty(len(self.decoder), 2, 1, heads, LONGEST_LINE, self.shape.width // heads)
        caches = [(keys, values) for keys, values in cache]
        table = torch.cat([self.words.weight[: len(self.vocabulary)], memory.slots[0]])
        line: list[int] = []
        symbol = BEGIN
        for position in range(LONGEST_LINE):
            x = (table[symbol] + self.columns.weight[position])[None, None]
            for layer, (keys, values), context in zip(self.decoder, caches, memory.layers, strict=True):
                query, keys[:, :, position : position + 1], values[:, :, position : position + 1] = layer.project(x)
                x = layer.attend(x, query, keys[:, :, : position + 1], values[:, :, : position + 1])
                x = layer.feed(layer.cross_attend(x, *context))
            probabilities = self.distribution(self.decoder_norm(x), memory).cpu().numpy()[0, 0]
            probabilities[:END] = probabilities[END + 1 : len(RESERVED)] = 0
            probabilities[END] *= ending
            symbol = int(probabilities.argmax())
            if symbol == END:
                break
            line.append(symbol)
        return line
