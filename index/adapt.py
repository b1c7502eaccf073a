"""Proposes new versions of a line, or lines to insert, from counted edits and from replays of past patches."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from index.edits.abstract import abstract
from index.edits.counts import Counts, edit_key
from index.edits.fillings import Fillings, Scope, gap_fillings, likeliest
from index.edits.gaps import LEFT, Gap, Layout
from index.edits.render import Piece, render
from index.edits.replay import replay, replay_insertion
from index.edits.spans import Line, Span
from index.languages import Language
from index.patch import Patch

__all__ = ["Adaptation", "Scope", "adapt", "insertions", "starter_path", "starter_set"]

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
    """That this is the fix, given that this line is the one to change, or this gap the one to fill."""
    edit: str
    patch: Patch | None = None


def starter_path(language: Language) -> Path:
    return Path(__file__).parent / "starter" / f"{language.name}.xz"


@cache
def starter_set(language: Language) -> Counts:
    path = starter_path(language)
    return Counts.unpack(path.read_bytes()) if path.exists() else Counts({})


def adapt(
    line: Line, scope: Scope, language: Language, starter: Counts, team: Counts, nearest: Sequence[Patch], limit: int
) -> list[Adaptation]:
    if len(line.tokens) > MAX_TOKENS:
        return []
    counted = _from_counts(line, Fillings(line, scope), starter, team, limit)
    return _merged(counted, _from_patches(line, scope, language, nearest), {line.text}, limit)


def insertions(
    gap: Gap, scope: Scope, starter: Counts, team: Counts, nearest: Sequence[Patch], limit: int
) -> list[Adaptation]:
    if max(len(gap.above.tokens), len(gap.below.tokens)) > MAX_TOKENS:
        return []
    fillings = gap_fillings(gap, scope)
    edits = [(p, right) for p, _, right in _likely_edits([(LEFT, gap.contexts())], starter, team, 200 + 3 * limit)]
    counted: dict[str, Adaptation] = {}
    for number, filled, chance in likeliest(edits, lambda _, kind: fillings[kind]):
        text = gap.write(edits[number][1], filled)
        first = counted.get(text, Adaptation(text, 0, edit_key(LEFT, edits[number][1])))
        counted[text] = replace(first, probability=first.probability + chance)
        if len(counted) > limit + 2:
            break
    replayed = []
    for patch in nearest:
        past, layout, edit = _read_insertion(patch.above, patch.after, patch.below, gap.language)
        if layout:
            replayed.append(Adaptation(*replay_insertion(past, layout, gap, scope), edit, patch))
    return _merged(counted, replayed, gap.around, limit)


def _merged(
    found: dict[str, Adaptation], replays: Iterable[Adaptation], idle: Container[str], limit: int
) -> list[Adaptation]:
    """Counted edits and replays as one list, best first, without the `idle` texts that the code has already."""
    agreed: dict[str, Adaptation] = {}
    for replayed in replays:
        if first := agreed.get(replayed.text):
            # Patches that agree are seldom independent: most are one sweeping change.
            low, high = sorted((first.probability, replayed.probability))
            replayed = replace(first, probability=min(0.6, high + low / 6))
        agreed[replayed.text] = replayed
    for text, replayed in agreed.items():
        if counted := found.get(text):
            either = 1 - (1 - counted.probability) * (1 - replayed.probability)
            replayed = Adaptation(text, either, counted.edit, replayed.patch)
        found[text] = replayed
    best = sorted((found[text] for text in found if text not in idle), key=lambda each: -each.probability)[:limit]
    total = max(1.0, sum(adaptation.probability for adaptation in best))
    return [Adaptation(a.text, a.probability / total, a.edit, a.patch) for a in best]


def _from_counts(line: Line, fillings: Fillings, starter: Counts, team: Counts, limit: int) -> dict[str, Adaptation]:
    spans = [span for span in line.spans() if span.left in starter or span.left in team]
    places = [(span.left, line.contexts(span.start, span.end)) for span in spans]
    likely = _likely_edits(places, starter, team, 200 + 3 * limit)
    edits = [(spans[place], right) for _, place, right in likely]
    found: dict[str, tuple[list[float], list[Piece], int]] = {}
    walk = likeliest([(p, right) for p, _, right in likely], lambda number, kind: fillings.of(kind, *edits[number]))
    for number, filled, chance in walk:
        span, right = edits[number]
        middle = _right_side(line, span, right, filled)
        texts = [line.texts[piece] if isinstance(piece, int) else piece for piece in middle]
        key = " ".join(line.texts[: span.start] + texts + line.texts[span.end :])
        if key not in found:
            if not key or texts == line.texts[span.start : span.end]:
                continue
            found[key] = ([0.0] * 4, [*range(span.start), *middle, *range(span.end, len(line.texts))], number)
        found[key][0][span.level] += chance
        if len(found) > limit:
            break
    adaptations = {}
    for views, pieces, number in found.values():
        text, (span, right) = render(line, pieces), edits[number]
        # Each view is another estimate of the same chance, and the finer ones often have none to give.
        adaptations[text] = Adaptation(text, 0.6 * max(views) + 0.1 * sum(views), edit_key(span.left, right))
    return adaptations


def _likely_edits(
    places: Sequence[tuple[str, Sequence[str]]], starter: Counts, team: Counts, count: int
) -> list[tuple[float, int, str]]:
    """The likeliest right sides for these left sides in their contexts: the chance, which place, and the side."""
    predicted: list[tuple[int, list[str]]] = []
    chances, positions = [], []
    for place, (left, contexts) in enumerate(places):
        public, own = starter.predict(left, contexts, _STARTER_DOUBT), team.predict(left, contexts, _TEAM_DOUBT)
        share = _TEAM_SHARE * own.evidence / (own.evidence + _TEAM_EVIDENCE) if own else 0.0
        for prediction, part in ((public, 1 - share), (own, share)):
            if prediction:
                predicted.append((place, prediction.rights))
                positions.append((prediction.chances > _RAREST).nonzero()[0])
                chances.append(prediction.chances[positions[-1]] * part)
    if not predicted:
        return []
    source = np.repeat(np.arange(len(predicted)), [len(each) for each in positions])
    position, chance = np.concatenate(positions), np.concatenate(chances)
    best = np.argsort(-chance, kind="stable")[:count]
    mixed: dict[tuple[int, str], float] = {}
    for i, j, p in zip(source[best].tolist(), position[best].tolist(), chance[best].tolist(), strict=True):
        place, rights = predicted[i]
        mixed[place, rights[j]] = mixed.get((place, rights[j]), 0.0) + p
    return [(p, place, right) for (place, right), p in mixed.items()]


def _right_side(line: Line, span: Span, right: str, filled: Mapping[str, str]) -> list[Piece]:
    pieces: list[Piece] = []
    for word in right.split():
        if word[0] == "$":
            pieces += range(*span.slots[int(word[1:])][1:])
        elif word[-1] == '"' and "'" in line.text and '"' not in line.text and not line.language.characters:
            pieces.append(word.replace('"', "'"))
        else:
            pieces.append(filled.get(word, word))
    return pieces


def _from_patches(line: Line, scope: Scope, language: Language, nearest: Sequence[Patch]) -> Iterator[Adaptation]:
    for patch in nearest:
        before, after, edit = _read(patch.before.strip(), patch.after.strip(), language)
        if result := replay(before, after, line):
            yield Adaptation(render(line, result.pieces), result.chance(scope), edit, patch)


@lru_cache(1024)
def _read_insertion(above: str, lines: str, below: str, language: Language) -> tuple[Gap, Layout | None, str]:
    gap = Gap(above, below, language)
    layout = gap.layout(lines)
    return gap, layout, edit_key(LEFT, right) if layout and (right := gap.abstract(layout)) else ""


@lru_cache(4096)
def _read(before: str, after: str, language: Language) -> tuple[Line, Line, str]:
    """The lines of one repair are alike, and so are their nearest patches."""
    old, new = Line(before, language), Line(after, language)
    return old, new, next((edit_key(span.left, right) for span, right in abstract(old, new)), "")
