"""Replays a concrete past edit on another line, with its names mapped to that line's."""

from dataclasses import dataclass

from rapidfuzz.distance import Indel, Levenshtein

from index.edits.render import Piece
from index.edits.spans import Line


@dataclass(frozen=True)
class Replay:
    pieces: tuple[Piece, ...]
    likeness: float
    """How alike the two lines are, from 0 to 1."""
    fit: float
    """How alike they are at the edit and just around it."""
    foreign: tuple[str, ...]
    """Names, attributes and literals that the edit brings from the past."""


def replay(before: Line, after: Line, line: Line) -> Replay | None:
    """Nothing, where the line has no place that matches what the edit changed."""
    places = _align(before, line)
    renamed = {before.texts[i]: line.texts[j] for i, j in reversed(places.items()) if before.labels[i][0] == "$"}
    pieces: list[Piece] = []
    foreign = []
    done = same = compared = 0
    for change in Levenshtein.opcodes(before.texts, after.texts):
        first, last = change.src_start, change.src_end
        if change.tag == "equal":
            continue
        if first < last:
            start = places.get(first, -1)
            if any(places.get(i) != start + i - first for i in range(first, last)):
                return None
        else:
            start = places[first - 1] + 1 if first - 1 in places else places.get(first, -1)
        if start < done:
            return None
        pieces += range(done, start)
        for i in range(change.dest_start, change.dest_end):
            text = after.texts[i]
            pieces.append(renamed.get(text, text))
            if text not in renamed and after.labels[i][0] == "$":
                foreign.append(text)
        done = start + last - first
        for i in range(max(0, first - 2), min(len(before.texts), last + 2)):
            importance = 3 if first <= i < last else 1
            compared += importance
            same += importance * (i in places and before.texts[i] == line.texts[places[i]])
    pieces += range(done, len(line.texts))
    likeness = Indel.normalized_similarity(_doubled(before), _doubled(line))
    return Replay(tuple(pieces), likeness, same / max(compared, 1), tuple(foreign))


def _align(old: Line, new: Line) -> dict[int, int]:
    """Pairs tokens that have the same label, preferring those with the same text too."""
    places = {}
    for block in Indel.opcodes(_doubled(old), _doubled(new)):
        if block.tag == "equal":
            for i, j in zip(
                range(block.src_start, block.src_end), range(block.dest_start, block.dest_end), strict=True
            ):
                places[i // 2] = j // 2
    return places


def _doubled(line: Line) -> list[str]:
    return [word for label, text in zip(line.labels, line.texts, strict=True) for word in (label, " " + text)]
