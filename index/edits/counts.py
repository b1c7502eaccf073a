"""How often each abstracted edit was made, out of the times that its left side stood in a changed line."""

import lzma
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Chances = NDArray[np.float32]

# An edit must be expected about this often in a context before its count there outweighs the expectation.
_PATIENCE = 0.25
_INDEPENDENT = 2


class Prediction(NamedTuple):
    rights: list[str]
    chances: Chances
    evidence: float
    """How often the left side was edited at all."""


class Counts:
    """Rows of text, parsed when a line first needs them: most never are.

    A left side's row holds its occurrences, then each right side and its count. Under "left side, tab, context" is the
    same for that context, with each right side's position in place of its text.
    """

    def __init__(self, rows: dict[str, str]) -> None:
        self._rows = rows
        self._parsed: dict[str, tuple[float, Any, Chances]] = {}

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        fields = lzma.decompress(packed).decode().split("\n")
        return cls(dict(zip(fields[::2], fields[1::2], strict=False)))

    def pack(self, quickly: bool = False) -> bytes:
        text = "\n".join(chain.from_iterable(sorted(self._rows.items())))
        return lzma.compress(text.encode(), preset=0 if quickly else 6)

    def __contains__(self, left: str) -> bool:
        return left in self._rows

    def __len__(self) -> int:
        return sum(row.count("\t") // 2 for key, row in self._rows.items() if "\t" not in key)

    def predict(self, left: str, contexts: Sequence[str], doubt: float) -> Prediction | None:
        """`doubt` is added to the occurrences, to temper left sides that were seldom seen."""
        if left not in self._rows:
            return None
        total, rights, counts = self._row(left)
        chances = overall = counts / (total + doubt)
        for tier, context in enumerate(contexts):
            if (key := f"{left}\t{context}") not in self._rows:
                continue
            seen, positions, made = self._row(key)
            # Each context scales an edit's chance by how much more often than expected it was made there. The left
            # and the right are taken as independent; each later one corrects what the earlier ones gave.
            chances = chances / (seen * (overall if tier < _INDEPENDENT else chances) / _PATIENCE + 1)
            chances[positions] *= made / _PATIENCE + 1
        return Prediction(rights, np.minimum(chances, 1), float(counts.sum()))

    def _row(self, key: str) -> tuple[float, Any, Chances]:
        if key not in self._parsed:
            total, *fields = self._rows[key].split("\t")
            rights = np.array(fields[::2], np.intp) if "\t" in key else fields[::2]
            self._parsed[key] = (float(total), rights, np.array(fields[1::2], np.float32))
        return self._parsed[key]


def edit_key(left: str, right: str) -> str:
    return f"{left} => {right}".strip()
