"""Proposes new versions of one line, from counted edits and from replays of past patches."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rapidfuzz.distance import Indel

from index.edits.abstract import abstract
from index.edits.counts import Counts, edit_key
from index.edits.render import Piece, render
from index.edits.replay import replay
from index.edits.spans import Line, Span
from index.languages import Language
from index.patch import Patch

_STARTER_DOUBT = 6.0
_TEAM_DOUBT = 3.0
# The team's share of a left side's estimate reaches half of its greatest once they have edited it this often.
_TEAM_EVIDENCE = 2.0
_TEAM_SHARE = 0.5
# The chance that a hole's real filling is in scope at all.
_IN_SCOPE = {"N": 0.6, "L": 1.0, "A": 0.55, "S": 0.2, "D": 0.4}


@dataclass(frozen=True)
class Scope:
    """What a fix could mention, as source text, with weights: higher is likelier."""

    names: Mapping[str, float] = field(default_factory=dict)
    attributes: Mapping[str, float] = field(default_factory=dict)
    strings: Mapping[str, float] = field(default_factory=dict)
    numbers: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Adaptation:
    text: str
    probability: float
    """That this is the fix, given that this line is the one to change."""
    edit: str
    patch: Patch | None = None


def starter_path(language: Language) -> Path:
    return Path(__file__).parent / "starter" / f"{language.name}.xz"


@cache
def starter_set(language: Language) -> Counts:
    return Counts.load(starter_path(language))


def adapt(
    line: Line, scope: Scope, language: Language, starter: Counts, team: Counts, nearest: Sequence[Patch], limit: int
) -> list[Adaptation]:
    found = _from_counts(line, scope, starter, team, limit)
    for text, replayed in _from_patches(line, scope, language, nearest).items():
        counted = found[text].probability if text in found else 0.0
        found[text] = Adaptation(text, 1 - (1 - counted) * (1 - replayed.probability), replayed.edit, replayed.patch)
    found.pop(line.text, None)
    best = sorted(found.values(), key=lambda adaptation: -adaptation.probability)
    total = max(1.0, sum(adaptation.probability for adaptation in best))
    return [Adaptation(a.text, a.probability / total, a.edit, a.patch) for a in best[:limit]]


def _from_counts(line: Line, scope: Scope, starter: Counts, team: Counts, limit: int) -> dict[str, Adaptation]:
    """A best-first walk over edits and the fillings of their holes."""
    fillings = _Fillings(line, scope)
    queue: list[tuple[float, int, Span, str, tuple[int, ...] | None]] = []
    chances = []
    for span in line.spans():
        evidence = team.evidence(span.left)
        share = _TEAM_SHARE * evidence / (evidence + _TEAM_EVIDENCE)
        mixed = {right: (1 - share) * p for right, p in starter.predict(line, span, _STARTER_DOUBT).items()}
        for right, p in team.predict(line, span, _TEAM_DOUBT).items():
            mixed[right] = mixed.get(right, 0.0) + share * p
        for right, p in mixed.items():
            queue.append((-p, len(chances), span, right, None))
            chances.append(p)
    heapq.heapify(queue)
    found: dict[tuple[str, ...], tuple[list[float], list[Piece], str]] = {}
    while queue and len(found) <= limit:
        negated, number, span, right, ranks = heapq.heappop(queue)
        holes = _holes(right)
        options = [fillings.of(hole[1], span, right) for hole in holes]
        for following in _next_ranks(ranks, len(holes)):
            if all(rank < len(option) for rank, option in zip(following, options, strict=True)):
                p = math.prod((option[rank][1] for rank, option in zip(following, options, strict=True)), start=1.0)
                heapq.heappush(queue, (-chances[number] * p, number, span, right, following))
        if ranks is None:
            continue
        filled = {hole: option[rank][0] for hole, option, rank in zip(holes, options, ranks, strict=True)}
        pieces = _apply(line, span, right, filled)
        key = tuple([line.texts[piece] if isinstance(piece, int) else piece for piece in pieces])
        if pieces and len(set(filled.values())) == len(filled) and list(key) != line.texts:
            found.setdefault(key, ([0.0] * 4, pieces, edit_key(span.left, right)))[0][span.level] -= negated
    # Each view is another estimate of the same chance, and the finer ones often have none to give.
    rendered = ((render(line, pieces), views, edit) for views, pieces, edit in found.values())
    return {text: Adaptation(text, 0.5 * max(views) + 0.125 * sum(views), edit) for text, views, edit in rendered}


@cache
def _holes(right: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word in right.split() if word[0] == "?"))


def _next_ranks(ranks: tuple[int, ...] | None, holes: int) -> Iterator[tuple[int, ...]]:
    """Reaches each combination of fillings once, and only after every better one on its path."""
    if ranks is None:
        yield (0,) * holes
        return
    for i, rank in enumerate(ranks):
        yield (*ranks[:i], rank + 1, *ranks[i + 1 :])
        if rank:
            return


def _apply(line: Line, span: Span, right: str, filled: Mapping[str, str]) -> list[Piece]:
    pieces: list[Piece] = list(range(span.start))
    for word in right.split():
        if word[0] == "$":
            pieces += range(*span.slots[int(word[1:])][1:])
        elif word[-1] == '"' and "'" in line.text and '"' not in line.text:
            pieces.append(word.replace('"', "'"))
        else:
            pieces.append(filled.get(word, word))
    pieces += range(span.end, len(line.tokens))
    return pieces


class _Fillings:
    """The chance of each filling for a hole, best first."""

    def __init__(self, line: Line, scope: Scope) -> None:
        self._line = line
        own = {text: 1.0 for text, label in zip(line.texts, line.labels, strict=True) if label == "$N"}
        others = {name: weight for name, weight in scope.names.items() if name not in own}
        self._pools = {"L": own, "N": others, "A": scope.attributes, "S": scope.strings, "D": scope.numbers}
        self._known: dict[tuple[str, str], list[tuple[str, float]]] = {}

    def of(self, kind: str, span: Span, right: str) -> list[tuple[str, float]]:
        key = kind, self._replaced(kind, span, right)
        if key not in self._known:
            weights = {text: w for text, w in self._pools[kind].items() if text != key[1] and w > 0}
            if key[1]:
                # A wrong name is usually a near miss for the right one.
                weights = {t: w * (1 + 60 * Indel.normalized_similarity(t, key[1]) ** 4) for t, w in weights.items()}
            scale = _IN_SCOPE[kind] / (sum(weights.values()) or 1)
            self._known[key] = sorted(((text, w * scale) for text, w in weights.items()), key=lambda item: -item[1])
        return self._known[key]

    def _replaced(self, kind: str, span: Span, right: str) -> str:
        """The token of this kind that the edit drops, if any."""
        wanted = "$N" if kind == "L" else f"${kind}"
        for number, (_, start, end) in enumerate(span.slots):
            if end == start + 1 and self._line.labels[start] == wanted and f"${number}" not in right:
                return self._line.texts[start]
        return ""


def _from_patches(line: Line, scope: Scope, language: Language, nearest: Sequence[Patch]) -> dict[str, Adaptation]:
    found: dict[str, Adaptation] = {}
    for patch in nearest:
        if not (patch.before and patch.after) or "\n" in patch.before or "\n" in patch.after:
            continue
        before, after = Line(patch.before.strip(), language), Line(patch.after.strip(), language)
        if not (result := replay(before, after, line)) or not result.pieces:
            continue
        pools = (scope.names, scope.attributes, scope.strings, scope.numbers)
        strangers = sum(not any(text in pool for pool in pools) for text in result.foreign)
        p = 0.3 * result.likeness**3 * (0.05 + result.fit**3) * 0.5**strangers
        text = render(line, result.pieces)
        if text in found:
            found[text] = Adaptation(text, found[text].probability + p / 3, found[text].edit, found[text].patch)
        else:
            edit = next((edit_key(span.left, right) for span, right in abstract(before, after)), "")
            found[text] = Adaptation(text, p, edit, patch)
    return found
