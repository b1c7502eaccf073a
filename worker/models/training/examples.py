"""The examples that the models learn from."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from worker.models.network.context import LINES_ABOVE, LINES_BELOW, fits


@dataclass(frozen=True, slots=True)
class Line:
    """A line as its author meant it, in its place."""

    above: Sequence[str]
    text: str
    below: Sequence[str]


@dataclass(frozen=True, slots=True)
class Fix:
    """What stood there before, and the wrong candidates that other stages made of it."""

    line: Line
    bug: str
    mistakes: Sequence[str] = ()
    intent: str = ""


class Code:
    """Files to draw lines from. A long file counts for less than its length, because it tends to repeat itself."""

    def __init__(self, files: Sequence[Sequence[str]]) -> None:
        self.files = [lines for lines in files if any(map(fits, lines))]
        self._weights = list(accumulate(len(lines) ** 0.8 for lines in self.files))

    def draw(self, rng: random.Random) -> Line:
        while True:
            (lines,) = rng.choices(self.files, cum_weights=self._weights)
            at = rng.randrange(len(lines))
            if fits(lines[at]):
                return Line(lines[max(0, at - LINES_ABOVE) : at], lines[at], lines[at + 1 : at + 1 + LINES_BELOW])
