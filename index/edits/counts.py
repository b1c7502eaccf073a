"""How often each abstracted edit was made, out of the times that its left side stood in a changed line."""

import lzma
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from index.edits.spans import Line, Span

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
    def load(cls, path: Path) -> Self:
        fields = lzma.decompress(path.read_bytes()).decode().split("\n")
        return cls(dict(zip(fields[::2], fields[1::2], strict=True)))

    def save(self, path: Path) -> None:
        path.write_bytes(lzma.compress("\n".join(chain.from_iterable(sorted(self._rows.items()))).encode()))

    def __len__(self) -> int:
        return sum(row.count("\t") // 2 for key, row in self._rows.items() if "\t" not in key)

    def predict(self, line: Line, span: Span, doubt: float) -> Prediction | None:
        """`doubt` is added to the occurrences, to temper left sides that were seldom seen."""
        if span.left not in self._rows:
            return None
        total, rights, counts = self._row(span.left)
        chances = overall = counts / (total + doubt)
        for tier, context in enumerate(line.contexts(span.start, span.end)):
            if (key := f"{span.left}\t{context}") not in self._rows:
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
