"""Replays a concrete past edit on another line, with its names mapped to that line's."""

import math
import re
from dataclasses import dataclass

from rapidfuzz.distance import Indel, Levenshtein

from index.edits.fillings import Scope
from index.edits.gaps import Gap, Layout
from index.edits.render import Piece, ends_operand
from index.edits.spans import Line
from index.languages import Language

_KINDS = {**dict.fromkeys("([{", "("), **dict.fromkeys(")]}", ")"), **{text: text for text in ",.:="}}
_KINDS |= dict.fromkeys(("if", "elif", "while", "for", "def", "class", "with", "except"), "b")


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
        strangers = sum(text not in scope for text in self.foreign)
        strings = any(text[-1] in "'\"" for text in self.foreign)
        doubt = 0.6 * min(strangers, 2) + 0.9 * min(len(self.foreign), 3) + 1.8 * strings
        return 1 / (1 + math.exp(6.7 - 1.3 * self.likeness - 3.7 * self.fit + doubt))


def replay(before: Line, after: Line, line: Line) -> Replay | None:
    """Nothing, where the line has no place that matches what the edit changed."""
    places = _align(before, line)
    renamed = _renamed(before, line, places)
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
    if not pieces or not compared:
        return None
    new, old, past_new, past_old = (
        _flaws(each, line.language) for each in (texts, line.texts, after.texts, before.texts)
    )
    if new - old > past_new - past_old:
        return None
    return Replay(tuple(pieces), _likeness(before, line), same / compared, tuple(foreign))


def replay_insertion(past: Gap, layout: Layout, gap: Gap, scope: Scope) -> tuple[str, float]:
    """The lines that were inserted at `past`, as they would stand at `gap`, and the chance that they belong there."""
    sides = (past.above, gap.above), (past.below, gap.below)
    renamed = {old: new for side in sides for old, new in _renamed(*side, _align(*side)).items()}
    lines, foreign = [], set()
    for word, line in layout:
        text = line.text[: line.tokens[-1].end]
        for token, label in zip(reversed(line.tokens), reversed(line.labels), strict=True):
            if token.text in renamed:
                text = text[: token.start] + renamed[token.text] + text[token.end :]
            elif label[0] == "$":
                foreign.add(token.text)
        lines.append((word, text))
    likeness = sum(_likeness(*side) for side in sides) / 2
    strangers = sum(text not in scope for text in foreign)
    doubt = 0.8 * min(strangers, 2) + 0.5 * min(len(foreign), 3)
    return gap.indent(lines), 1 / (1 + math.exp(7.5 - 5 * likeness + doubt))


def _renamed(old: Line, new: Line, places: dict[int, int]) -> dict[str, str]:
    return {old.texts[i]: new.texts[j] for i, j in reversed(places.items()) if old.labels[i][0] == "$"}


def _likeness(old: Line, new: Line) -> float:
    return Indel.normalized_similarity(_doubled(old), _doubled(new))


def _flaws(texts: list[str], language: Language) -> int:
    """Counts signs that a line cannot parse. A replay in the wrong place adds some that the past edit did not."""
    kinds = "".join([_KINDS.get(text) or ("x" if ends_operand(text, language) else "k") for text in texts])
    return len(re.findall(language.malformed, kinds)) + abs(kinds.count("(") - kinds.count(")"))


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
