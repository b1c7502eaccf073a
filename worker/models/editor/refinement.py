"""Edits drafts of one line over and over, until the network would leave them as they are."""

from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import chain
from operator import itemgetter

from torch import Tensor

from worker.models.editor.levenshtein import (
    DELETE,
    EDITED,
    FILL,
    JUST_EDITED,
    OPEN,
    UNTOUCHED,
    Levenshtein,
    stack_views,
    view,
)
from worker.models.network.beam import Beam, Symbols, advance, fill
from worker.models.network.context import HOLE, LONGEST_LINE, Context
from worker.models.network.transformer import stack

_ROUNDS = 4
_UNLIKELY = 1e-8
_CHANCE = itemgetter(0)


class Refinement:
    def __init__(self, network: Levenshtein, context: Context, width: int) -> None:
        """The context must already have encoded every draft."""
        self._network, self._context, self._width = network, context, width
        self._memory = network.encode(stack([context]))

    def run(self, drafts: Sequence[Symbols]) -> list[dict[Symbols, float]]:
        """For each draft, the lines that it may end as, with the probability of reaching each and stopping there."""
        moving = [{draft: 1.0} for draft in drafts]
        ends: list[dict[Symbols, float]] = [{} for _ in drafts]
        for _ in range(_ROUNDS):
            beams: Sequence[Beam] = [{(line, line): p for line, p in lines.items()} for lines in moving]
            beams = advance(beams, self._delete, self._width)
            beams = advance(beams, self._open, self._width)
            beams = fill(beams, self._predict, self._width)
            moving = [self._settle(beam, ended) for beam, ended in zip(beams, ends, strict=True)]
        return ends

    def _settle(self, beam: Beam, ended: dict[Symbols, float]) -> dict[Symbols, float]:
        """Records the lines that a round left alone, and returns those that could still matter."""
        moved: dict[Symbols, float] = {}
        for (start, line), probability in beam.items():
            tally = ended if line == start else moved
            tally[line] = tally.get(line, 0.0) + probability
        # Going back to the suspect line would only start the search again.
        moved.pop(tuple(self._context.line), None)
        floor = min(nlargest(self._width, chain(ended.values(), [0.0] * self._width)))
        return {line: probability for line, probability in moved.items() if probability > floor}

    def _read(self, lines: list[Symbols], head: int) -> Tensor:
        views = [view(self._context.line, self._context.line_start, line, head) for line in lines]
        return self._network.read(stack_views(views), self._memory)

    def _choices(self, lines: list[Symbols], head: int) -> Iterable[tuple[Symbols, list[list[list[float]]]]]:
        return zip(lines, self._network.choices(self._read(lines, head), head).exp().tolist(), strict=True)

    def _delete(self, lines: list[Symbols]) -> Iterable[list[tuple[Symbols, float]]]:
        for line, table in self._choices(lines, DELETE):
            edits = likeliest_edits(table[1 : len(line) + 1], self._width)
            yield [(tuple(symbol for at, symbol in enumerate(line) if at not in edit), p) for edit, p in edits]

    def _open(self, lines: list[Symbols]) -> Iterable[list[tuple[Symbols, float]]]:
        for line, table in self._choices(lines, OPEN):
            edits = likeliest_edits(table[: len(line) + 1], self._width)
            opened = ((_with_holes(line, edit), p) for edit, p in edits)
            yield [(holed, p) for holed, p in opened if 0 < len(holed) <= LONGEST_LINE]

    def _predict(self, lines: list[Symbols]) -> Tensor:
        return self._network.writable(self._read(lines, FILL)[:, 1:], self._memory)


def likeliest_edits(table: Sequence[Sequence[Sequence[float]]], count: int) -> list[tuple[dict[int, int], float]]:
    """The best paths through a head's choices, each as its non-zero choices by position, and the empty one."""
    untouched = 1.0
    paths: list[tuple[float, int, dict[int, int]]] = []
    for at, by_state in enumerate(table):
        longer = [(p * by_state[state][0], EDITED, edit) for p, state, edit in paths]
        floor = min(map(_CHANCE, longer)) if len(longer) >= 2 * count else _UNLIKELY
        likeliest = [max(chances[1:]) for chances in by_state]
        for p, state, edit in (*paths, (untouched, UNTOUCHED, {})):
            if p * likeliest[state] > floor:
                longer += [
                    (p * chance, JUST_EDITED, {**edit, at: choice})
                    for choice, chance in enumerate(by_state[state])
                    if choice and p * chance > floor
                ]
        paths = sorted(longer, key=_CHANCE, reverse=True)[: 2 * count]
        untouched *= by_state[UNTOUCHED][0]
    return [({}, untouched), *((edit, p) for p, _, edit in paths[:count])]


def _with_holes(line: Symbols, counts: dict[int, int]) -> Symbols:
    holed = list(line)
    for at in sorted(counts, reverse=True):
        holed[at:at] = [HOLE] * counts[at]
    return tuple(holed)
