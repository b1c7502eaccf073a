"""SANAR's baselines: the same transformer writing left to right, and SANAR without syntax-aware glancing."""

import torch
from torch import Tensor

from worker.models.completer.sanar import Sanar
from worker.models.network.scene import BEGIN, END, LONGEST_LINE, PAD, RESERVED
from worker.models.network.transformer import Batch, Memory, Transformer, surprise


class RandomGlancing(Sanar):
    guided_share = 0.0


class Twin(Transformer):
    def forward(self, batch: Batch) -> dict[str, Tensor]:
        memory, target = self.encode(batch), batch["target"]
        inputs = torch.nn.functional.pad(target, (1, 0), value=BEGIN)[:, : LONGEST_LINE + 2]
        wanted = torch.nn.functional.pad(target, (0, 1))[:, : LONGEST_LINE + 2]
        wanted = wanted.scatter(1, (target != PAD).sum(1, keepdim=True), END)
        causal = torch.ones(inputs.shape[1], inputs.shape[1], dtype=torch.bool, device=self.device).tril()
        states = self.decode(self.embed(inputs, memory.slots), causal, memory)
        return {"tokens": (surprise(self.distribution(states, memory), wanted) * (wanted != PAD)).sum() / len(target)}

    def greedy(self, memory: Memory) -> list[int]:
        """One scene's line, a token at a time over a preallocated key-value cache."""
        heads = self.shape.heads
        cache = memory.states.new_empty(len(self.decoder), 2, 1, heads, LONGEST_LINE, self.shape.width // heads)
        caches = [(keys, values) for keys, values in cache]
        table = torch.cat([self.words.weight[: len(self.vocabulary)], memory.slots[0]])
        line: list[int] = []
        symbol = BEGIN
        for position in range(LONGEST_LINE):
            x = (table[symbol] + self.columns.weight[position])[None, None]
            for layer, (keys, values), scene in zip(self.decoder, caches, memory.layers, strict=True):
                query, keys[:, :, position : position + 1], values[:, :, position : position + 1] = layer.project(x)
                x = layer.attend(x, query, keys[:, :, : position + 1], values[:, :, : position + 1])
                x = layer.feed(layer.consult(x, *scene))
            probabilities = self.distribution(self.decoder_norm(x), memory)[0, 0]
            probabilities[:END] = probabilities[END + 1 : len(RESERVED)] = 0
            symbol = int(probabilities.argmax())
            if symbol == END:
                break
            line.append(symbol)
        return line
