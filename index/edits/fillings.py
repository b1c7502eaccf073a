"""Chooses the names and literals that fill an abstracted edit's holes."""

import heapq
import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from rapidfuzz.distance import Indel

from index.edits.gaps import Gap
from index.edits.spans import Line, Span

Options = list[tuple[str, float]]
"""Fillings with their chances, best first."""

# The chance that a hole's real filling is in scope at all.
_IN_SCOPE = {"N": 0.5, "A": 0.5, "S": 0.1, "D": 0.4}
# An inserted line usually brings names that the file has never had.
_IN_SCOPE_AT_A_GAP = 0.25
_NEAR_MISS = 300
_MOST = 60


@dataclass(frozen=True)
class Scope:
    """What a fix could mention, as source text, with weights: higher is likelier."""

    names: Mapping[str, float] = field(default_factory=dict)
    attributes: Mapping[str, float] = field(default_factory=dict)
    strings: Mapping[str, float] = field(default_factory=dict)
    numbers: Mapping[str, float] = field(default_factory=dict)

    def __contains__(self, text: str) -> bool:
        return text in self.names or text in self.attributes or text in self.strings or text in self.numbers

    def pools(self, taken: Container[str]) -> dict[str, Mapping[str, float]]:
        """By kind of hole, without the names that another kind stands for."""
        others = {name: weight for name, weight in self.names.items() if name not in taken}
        return {"N": others, "A": self.attributes, "S": self.strings, "D": self.numbers}


def likeliest(
    edits: Sequence[tuple[float, str]], options_for: Callable[[int, str], Options]
) -> Iterator[tuple[int, dict[str, str], float]]:
    """A best-first walk over right sides, each given with its chance, and the fillings of their holes.

    `options_for` is given an edit's position and a kind of hole. Yields that position, the fillings and their chance.
    """
    queue: list[tuple[float, int, tuple[int, ...] | None]] = [(-edit[0], n, None) for n, edit in enumerate(edits)]
    heapq.heapify(queue)
    options: dict[int, list[Options]] = {}
    while queue:
        negated, number, ranks = heapq.heappop(queue)
        holes = _holes(edits[number][1])
        if not holes:
            yield number, {}, -negated
        elif ranks is None:
            options[number] = [options_for(number, hole[1]) for hole in holes]
            if all(options[number]):
                best = math.prod([option[0][1] for option in options[number]])
                heapq.heappush(queue, (negated * best, number, (0,) * len(holes)))
        else:
            # Advancing only up to the first hole that has moved reaches each combination once.
            for i, (option, rank) in enumerate(zip(options[number], ranks, strict=True)):
                if rank + 1 < len(option):
                    following = (*ranks[:i], rank + 1, *ranks[i + 1 :])
                    heapq.heappush(queue, (negated * option[rank + 1][1] / option[rank][1], number, following))
                if rank:
                    break
            filled = {hole: option[rank][0] for hole, option, rank in zip(holes, options[number], ranks, strict=True)}
            if len(set(filled.values())) == len(filled):
                yield number, filled, -negated


@lru_cache(1 << 15)
def _holes(right: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word in right.split() if word[0] == "?"))


def _ranked(kind: str, weights: Mapping[str, float], share: float = 1) -> Options:
    positive = {text: weight for text, weight in weights.items() if text and weight > 0}
    scale = share * _IN_SCOPE.get(kind, 1) / (sum(positive.values()) or 1)
    return [(text, positive[text] * scale) for text in sorted(positive, key=positive.__getitem__, reverse=True)[:_MOST]]


def gap_fillings(gap: Gap, scope: Scope) -> dict[str, Options]:
    own = {kind: _ranked(kind, dict.fromkeys(names, 1.0)) for kind, names in gap.variables.items()}
    pools = scope.pools({name for names in gap.variables.values() for name in names})
    return own | {kind: _ranked(kind, weights, _IN_SCOPE_AT_A_GAP) for kind, weights in pools.items()}


class Fillings:
    def __init__(self, line: Line, scope: Scope) -> None:
        self._line = line
        own = {text: 1.0 for text, label in zip(line.texts, line.labels, strict=True) if label == "$N"}
        self._pools = scope.pools(own) | {"L": own}
        self._known: dict[tuple[str, int | None], Options] = {}

    def of(self, kind: str, span: Span, right: str) -> Options:
        key = kind, self._dropped(kind, span, right)
        if key not in self._known:
            weights = self._pools[kind]
            self._known[key] = _ranked(kind, weights if key[1] is None else self._in_place_of(key[1], weights))
        return self._known[key]

    def _dropped(self, kind: str, span: Span, right: str) -> int | None:
        """Where the token of this kind is that the edit drops, if it drops one."""
        wanted = "$N" if kind == "L" else f"${kind}"
        for number, (_, start, end) in enumerate(span.slots):
            if end == start + 1 and self._line.labels[start] == wanted and f"${number}" not in right:
                return start
        return None

    def _in_place_of(self, position: int, weights: Mapping[str, float]) -> dict[str, float]:
        """A wrong name is usually a near miss for the right one."""
        wrong = self._line.texts[position]
        return {
            text: weight * (1 + _NEAR_MISS * Indel.normalized_similarity(text, wrong) ** 4)
            for text, weight in weights.items()
            if text != wrong
        }
