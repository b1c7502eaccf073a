"""Proposes the line that is missing between two others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from index.edits.render import render
from index.edits.spans import Line
from index.languages import PYTHON
from worker.models.completer.sanar import Sanar
from worker.models.network import storage
from worker.models.network.beam import Symbols, fill
from worker.models.network.context import HOLE, PAD, Context, loose_brackets, surroundings
from worker.models.network.transformer import Memory, padded, stack
from worker.models.weights import shipped

_GAPS_AT_ONCE = 16
_LOOSE = 0.2
_BLANK = Line("", PYTHON)


@dataclass(frozen=True)
class Gap:
    """The code above and below. Give the whole file: only what fits is read."""

    before: str
    after: str


class Completer:
    def __init__(self, network: Sanar) -> None:
        self.network = network

    @classmethod
    def load(cls, path: Path | None = None, device: str = "cpu") -> Self:
        """The shipped weights, or those at `path` (see `worker.models.weights`). Raises SargamError if damaged."""
        return cls(storage.load(Sanar, path or shipped("completer"), device))

    @torch.inference_mode()
    def complete(self, gaps: Sequence[Gap], alternatives: int = 4) -> list[list[tuple[str, float]]]:
        """For each gap, lines without indentation, likeliest first, each with its probability if a line is missing."""
        answers = []
        for start in range(0, len(gaps), _GAPS_AT_ONCE):
            around = (surroundings(gap.before, gap.after) for gap in gaps[start : start + _GAPS_AT_ONCE])
            contexts = [self.network.context(above, (), below) for above, below in around]
            memory = self.network.encode(stack(contexts))
            answers += [
                self._lines(context, memory.part(at, at + 1), alternatives) for at, context in enumerate(contexts)
            ]
        return answers

    def _lines(self, context: Context, memory: Memory, alternatives: int) -> list[tuple[str, float]]:
        network, width = self.network, alternatives + 4

        def predict(lines: list[Symbols]) -> Tensor:
            symbols = padded(lines).to(network.device)
            lengths = (symbols != PAD).sum(1)
            inputs = network.reveal(
                network.soft_copy(memory, lengths, symbols.shape[1]), symbols, symbols > HOLE, memory
            )
            return network.writable(network.write(inputs, lengths, memory), memory)

        chances = network.length_logits(memory)[0].softmax(-1).tolist()
        lengths = sorted(range(len(chances)), key=lambda length: -chances[length])[:width]
        (beam,) = fill([{((), (HOLE,) * (length + 1)): chances[length] for length in lengths}], predict, width)
        lines = [(context.decode(line), probability) for (_, line), probability in beam.items()]
        # A bracket without its partner is more often a slip of writing in parallel than a line that is wanted.
        lines = [(words, p * _LOOSE if loose_brackets(words) else p) for words, p in lines]
        return [(render(_BLANK, words), p) for words, p in sorted(lines, key=lambda line: -line[1])[:alternatives]]
