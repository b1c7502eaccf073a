"""Proposes new versions of one line, from counted edits and from replays of past patches."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from index.edits.abstract import abstract
from index.edits.counts import Counts, edit_key
from index.edits.fillings import Fillings, Scope
from index.edits.render import Piece, render
from index.edits.replay import replay
from index.edits.spans import Line, Span
from index.languages import Language
from index.patch import Patch

__all__ = ["Adaptation", "Scope", "adapt", "starter_path", "starter_set"]

MAX_TOKENS = 150
_RAREST = 6e-5
_STARTER_DOUBT = 6.0
_TEAM_DOUBT = 3.0
# The team's share of a left side's estimate reaches half of its greatest once they have edited it this often.
_TEAM_EVIDENCE = 2.0
_TEAM_SHARE = 0.4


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
    if len(line.tokens) > MAX_TOKENS:
        return []
    found = _from_counts(line, Fillings(line, scope), starter, team, limit)
    for text, replayed in _from_patches(line, scope, language, nearest).items():
        if counted := found.get(text):
            either = 1 - (1 - counted.probability) * (1 - replayed.probability)
            found[text] = Adaptation(text, either, counted.edit, replayed.patch)
        else:
            found[text] = replayed
    found.pop(line.text, None)
    best = sorted(found.values(), key=lambda adaptation: -adaptation.probability)[:limit]
    total = max(1.0, sum(adaptation.probability for adaptation in best))
    return [Adaptation(a.text, a.probability / total, a.edit, a.patch) for a in best]


def _from_counts(line: Line, fillings: Fillings, starter: Counts, team: Counts, limit: int) -> dict[str, Adaptation]:
    """A best-first walk over edits and the fillings of their holes."""
    edits = _likely_edits(line, starter, team, 200 + 3 * limit)
    queue: list[tuple[float, int, tuple[int, ...] | None]] = [(-edit[0], n, None) for n, edit in enumerate(edits)]
    heapq.heapify(queue)
    options: dict[int, list[list[tuple[str, float]]]] = {}
    found: dict[str, tuple[list[float], list[Piece], int]] = {}
    while queue and len(found) <= limit:
        negated, number, ranks = heapq.heappop(queue)
        _, span, right = edits[number]
        holes = _holes(right)
        filled = {}
        if holes and ranks is None:
            options[number] = [fillings.of(hole[1], span, right) for hole in holes]
            if all(options[number]):
                best = math.prod([option[0][1] for option in options[number]])
                heapq.heappush(queue, (negated * best, number, (0,) * len(holes)))
            continue
        if ranks:
            filled = {hole: option[rank][0] for hole, option, rank in zip(holes, options[number], ranks, strict=True)}
            # Advancing only up to the first hole that has moved reaches each combination once.
            for i, (option, rank) in enumerate(zip(options[number], ranks, strict=True)):
                if rank + 1 < len(option):
                    following = (*ranks[:i], rank + 1, *ranks[i + 1 :])
                    heapq.heappush(queue, (negated * option[rank + 1][1] / option[rank][1], number, following))
                if rank:
                    break
        middle = _right_side(line, span, right, filled)
        texts = [line.texts[piece] if isinstance(piece, int) else piece for piece in middle]
        key = " ".join(line.texts[: span.start] + texts + line.texts[span.end :])
        if key not in found:
            if not key or texts == line.texts[span.start : span.end] or len(set(filled.values())) < len(filled):
                continue
            found[key] = ([0.0] * 4, [*range(span.start), *middle, *range(span.end, len(line.texts))], number)
        found[key][0][span.level] -= negated
    adaptations = {}
    for views, pieces, number in found.values():
        text, (_, span, right) = render(line, pieces), edits[number]
        # Each view is another estimate of the same chance, and the finer ones often have none to give.
        adaptations[text] = Adaptation(text, 0.6 * max(views) + 0.1 * sum(views), edit_key(span.left, right))
    return adaptations


def _likely_edits(line: Line, starter: Counts, team: Counts, count: int) -> list[tuple[float, Span, str]]:
    places: list[tuple[Span, list[str]]] = []
    chances, positions = [], []
    for span in line.spans():
        public, own = starter.predict(line, span, _STARTER_DOUBT), team.predict(line, span, _TEAM_DOUBT)
        share = _TEAM_SHARE * own.evidence / (own.evidence + _TEAM_EVIDENCE) if own else 0.0
        for prediction, part in ((public, 1 - share), (own, share)):
            if prediction:
                places.append((span, prediction.rights))
                positions.append((prediction.chances > _RAREST).nonzero()[0])
                chances.append(prediction.chances[positions[-1]] * part)
    if not places:
        return []
    place = np.repeat(np.arange(len(places)), [len(each) for each in positions])
    position, chance = np.concatenate(positions), np.concatenate(chances)
    best = np.argsort(-chance, kind="stable")[:count]
    mixed: dict[tuple[Span, str], float] = {}
    for i, j, p in zip(place[best].tolist(), position[best].tolist(), chance[best].tolist(), strict=True):
        span, rights = places[i]
        mixed[span, rights[j]] = mixed.get((span, rights[j]), 0.0) + p
    return [(p, span, right) for (span, right), p in mixed.items()]


@cache
def _holes(right: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word in right.split() if word[0] == "?"))


def _right_side(line: Line, span: Span, right: str, filled: Mapping[str, str]) -> list[Piece]:
    pieces: list[Piece] = []
    for word in right.split():
        if word[0] == "$":
            pieces += range(*span.slots[int(word[1:])][1:])
        elif word[-1] == '"' and "'" in line.text and '"' not in line.text:
            pieces.append(word.replace('"', "'"))
        else:
            pieces.append(filled.get(word, word))
    return pieces


def _from_patches(line: Line, scope: Scope, language: Language, nearest: Sequence[Patch]) -> dict[str, Adaptation]:
    found: dict[str, Adaptation] = {}
    for patch in nearest:
        before, after, edit = _read(patch.before.strip(), patch.after.strip(), language)
        if not (result := replay(before, after, line)):
            continue
        text, chance = render(line, result.pieces), result.chance(scope)
        if first := found.get(text):
            # Patches that agree are seldom independent: most are one sweeping change.
            low, high = sorted((first.probability, chance))
            found[text] = replace(first, probability=min(0.6, high + low / 6))
        else:
            found[text] = Adaptation(text, chance, edit, patch)
    return found


@lru_cache(4096)
def _read(before: str, after: str, language: Language) -> tuple[Line, Line, str]:
    """The lines of one repair are alike, and so are their nearest patches."""
    old, new = Line(before, language), Line(after, language)
    return old, new, next((edit_key(span.left, right) for span, right in abstract(old, new)), "")
