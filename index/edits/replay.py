"""Replays a concrete past edit on another line, with its names mapped to that line's."""

import math
import re
from dataclasses import dataclass

from rapidfuzz.distance import Indel, Levenshtein

from index.edits.fillings import Scope
from index.edits.render import Piece, ends_operand
from index.edits.spans import Line

_KINDS = {**dict.fromkeys("([{", "("), **dict.fromkeys(")]}", ")"), **{text: text for text in ",.:="}}
_KINDS |= dict.fromkeys(("if", "elif", "while", "for", "def", "class", "with", "except"), "b")
_FLAW = re.compile(r"[x)]x|[(,=.bk][,=]|[=.][):]|[(,=]\.|^b.*[^:(,]$")


@dataclass(frozen=True)
class Replay:
    pieces: tuple[Piece, ...]
    likeness: float
    """How alike the two lines are, from 0 to 1."""
    fit: float
    """How alike they are at the edit and just around it."""
    foreign: tuple[str, ...]
    """Names, attributes and literals that the edit brings from the past."""

    def chance(self, scope: Scope) -> float:
        """That this is the real edit: a logistic fit, rounded, to replays in the histories of networkx and pytest."""
        pools = (scope.names, scope.attributes, scope.strings, scope.numbers)
        strangers = sum(not any(text in pool for pool in pools) for text in self.foreign)
        strings = any(text[-1] in "'\"" for text in self.foreign)
        doubt = 0.6 * min(strangers, 2) + 0.9 * min(len(self.foreign), 3) + 1.8 * strings
        return 1 / (1 + math.exp(6.7 - 1.3 * self.likeness - 3.7 * self.fit + doubt))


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
    texts = [line.texts[piece] if isinstance(piece, int) else piece for piece in pieces]
    if not pieces or not compared or _flaws(texts) - _flaws(line.texts) > _flaws(after.texts) - _flaws(before.texts):
        return None
    likeness = Indel.normalized_similarity(_doubled(before), _doubled(line))
    return Replay(tuple(pieces), likeness, same / compared, tuple(foreign))


def _flaws(texts: list[str]) -> int:
    """Counts signs that a line cannot parse. A replay in the wrong place adds some that the past edit did not."""
    kinds = "".join([_KINDS.get(text) or ("x" if ends_operand(text) else "k") for text in texts])
    return len(_FLAW.findall(kinds)) + abs(kinds.count("(") - kinds.count(")"))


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
