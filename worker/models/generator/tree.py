"""Continuations of one prompt, held as one sequence in which a mask shows each token only the prompt and its ancestors.

The prompt, and any start that two continuations share, is therefore encoded once and held once.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from worker.models.generator.decoder import Decoder, Past

Path = tuple[int, ...]
"""The tokens that follow the prompt."""


class Tree:
    def __init__(self, decoder: Decoder, past: Past, last: int) -> None:
        """`past` encodes the prompt without its last token, which is the root."""
        self._decoder, self._past, self._last = decoder, past, last
        self._start = past[0][0].shape[2]
        self._lineages: dict[Path, list[int]] = {}

    def __contains__(self, path: Path) -> bool:
        return path in self._lineages

    def grow(self, paths: Iterable[Path]) -> tuple[list[Path], Tensor]:
        """Reads the paths in one pass. Gives their new nodes, parents first, and the log-odds of what follows each."""
        lineages, new = self._lineages, []
        for path in paths:
            for node in (path[:length] for length in range(len(path) + 1)):
                if node not in lineages:
                    lineages[node] = [*lineages.get(node[:-1], ()), self._start + len(lineages)]
                    new.append(node)
        visible = torch.zeros(len(new), self._start + len(lineages), dtype=torch.bool)
        visible[:, : self._start] = True
        rows = [row for row, node in enumerate(new) for _ in lineages[node]]
        visible[rows, [column for node in new for column in lineages[node]]] = True
        tokens = torch.tensor([node[-1] if node else self._last for node in new])
        positions = torch.tensor([self._start + len(node) for node in new])
        logits, self._past = self._decoder.run(self._past, tokens, positions, visible, len(new))
        return new, logits.log_softmax(-1, dtype=torch.float32)
