"""Chooses the names and literals that fill an abstracted edit's holes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rapidfuzz.distance import Indel

from index.edits.spans import Line, Span

# The chance that a hole's real filling is in scope at all.
_IN_SCOPE = {"N": 0.5, "L": 1.0, "A": 0.5, "S": 0.1, "D": 0.4}
_NEAR_MISS = 300
_MOST = 60


@dataclass(frozen=True)
class Scope:
    """What a fix could mention, as source text, with weights: higher is likelier."""

    names: Mapping[str, float] = field(default_factory=dict)
    attributes: Mapping[str, float] = field(default_factory=dict)
    strings: Mapping[str, float] = field(default_factory=dict)
    numbers: Mapping[str, float] = field(default_factory=dict)


class Fillings:
    def __init__(self, line: Line, scope: Scope) -> None:
        self._line = line
        own = {text: 1.0 for text, label in zip(line.texts, line.labels, strict=True) if label == "$N"}
        others = {name: weight for name, weight in scope.names.items() if name not in own}
        self._pools = {"L": own, "N": others, "A": scope.attributes, "S": scope.strings, "D": scope.numbers}
        self._known: dict[tuple[str, int | None], list[tuple[str, float]]] = {}

    def of(self, kind: str, span: Span, right: str) -> list[tuple[str, float]]:
        """The chance of each filling for a hole of this kind, best first."""
        key = kind, self._dropped(kind, span, right)
        if key not in self._known:
            weights = {text: weight for text, weight in self._pools[kind].items() if weight > 0}
            if key[1] is not None:
                weights = self._in_place_of(key[1], weights)
            scale = _IN_SCOPE[kind] / (sum(weights.values()) or 1)
            best = sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST]
            self._known[key] = [(text, weights[text] * scale) for text in best]
        return self._known[key]

    def _dropped(self, kind: str, span: Span, right: str) -> int | None:
        """Where the token of this kind is that the edit drops, if it drops one."""
        wanted = "$N" if kind == "L" else f"${kind}"
        for number, (_, start, end) in enumerate(span.slots):
            if end == start + 1 and self._line.labels[start] == wanted and f"${number}" not in right:
                return start
        return None

    def _in_place_of(self, position: int, weights: dict[str, float]) -> dict[str, float]:
        """A wrong name is usually a near miss for the right one."""
        wrong = self._line.texts[position]
        weights.pop(wrong, None)
        for text in weights:
            weights[text] *= 1 + _NEAR_MISS * Indel.normalized_similarity(text, wrong) ** 4
        return weights
