"""Beam search over partly written lines, for networks that predict every position at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import nlargest

from torch import Tensor

from worker.models.network.context import HOLE

Symbols = tuple[int, ...]
Beam = dict[tuple[Symbols, Symbols], float]
"""The probability of each line in progress, by the line that it started from and its present state."""
Step = Callable[[list[Symbols]], Iterable[Iterable[tuple[Symbols, float]]]]
"""Gives what each of some lines may become, and how likely that is."""

_CERTAIN = 0.9
_NEGLIGIBLE = 1e-3


def advance(
    beams: Sequence[Beam], step: Step, width: int, due: Callable[[Symbols], bool] = lambda _: True
) -> list[Beam]:
    """Takes one step in all the beams with one call. A line that is still as it started is never dropped."""
    lines = list(dict.fromkeys(line for beam in beams for _, line in beam if due(line)))
    outcomes = dict(zip(lines, map(list, step(lines)), strict=True)) if lines else {}
    advanced = []
    for beam in beams:
        reached: Beam = defaultdict(float)
        for (start, line), probability in beam.items():
            for outcome, chance in outcomes.get(line, [(line, 1.0)]):
                reached[start, outcome] += probability * chance
        changed = nlargest(width, (key for key in reached if key[0] != key[1]), key=reached.__getitem__)
        kept = [key for key in changed if reached[key] > reached[changed[0]] * _NEGLIGIBLE]
        advanced.append({key: reached[key] for key in (*kept, *(key for key in reached if key[0] == key[1]))})
    return advanced


def fill(beams: Sequence[Beam], predict: Callable[[list[Symbols]], Tensor], width: int) -> Sequence[Beam]:
    """Fills every hole. `predict` gives each line's distribution at each position.

    Guesses made side by side can contradict each other, so each pass settles the holes that are certain and branches
    on only the surest of the rest.
    """

    def step(lines: list[Symbols]) -> Iterable[list[tuple[Symbols, float]]]:
        distributions = predict(lines)
        places = [(row, at) for row, line in enumerate(lines) for at, symbol in enumerate(line) if symbol == HOLE]
        best = distributions[[row for row, _ in places], [at for _, at in places]].topk(width)
        guesses = iter(zip(best.values.tolist(), best.indices.tolist(), strict=True))
        for line in lines:
            holes = {at: next(guesses) for at, symbol in enumerate(line) if symbol == HOLE}
            doubtful = [at for at in holes if holes[at][0][0] < _CERTAIN]
            branch = (
                max(doubtful, key=lambda at: holes[at][0][0])
                if doubtful
                else min(holes, key=lambda at: holes[at][0][0])
            )
            settled, certainty = list(line), 1.0
            for at in holes.keys() - {*doubtful, branch}:
                settled[at], certainty = holes[at][1][0], certainty * holes[at][0][0]
            yield [
                ((*settled[:branch], symbol, *settled[branch + 1 :]), certainty * chance)
                for chance, symbol in zip(*holes[branch], strict=True)
                if chance
            ]

    while any(HOLE in line for beam in beams for _, line in beam):
        beams = advance(beams, step, width, lambda line: HOLE in line)
    return beams
