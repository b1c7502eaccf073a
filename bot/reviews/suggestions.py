"""Turns a fix into suggestions that GitHub accepts and applies byte for byte, or finds that it cannot be done."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.reviews.edits import Edit, edits_between, lines_of, only_edits
from bot.reviews.markdown import UNPRINTABLE, fence
from worker.contract.patch import Change

HUNK = re.compile(r"@@ -\S+ \+(\d+)")
NEARBY = 3
"""Edits this close share a suggestion, so that one click applies both."""
LONGEST = 10_000
MOST = 10


@dataclass(frozen=True)
class Suggestion:
    path: str
    lines: range
    """What it replaces, counted from 0."""
    text: str

    @property
    def markdown(self) -> str:
        return fence(self.text, "suggestion")

    def as_comment(self, preface: str = "") -> dict[str, Any]:
        comment = {"path": self.path, "line": self.lines.stop, "side": "RIGHT", "body": preface + self.markdown}
        start = {"start_line": self.lines.start + 1, "start_side": "RIGHT"}
        return comment | start if len(self.lines) > 1 else comment


def in_diff(changes: Sequence[Change], patches: Mapping[str, str]) -> list[Suggestion]:
    """Empty unless the whole fix can be suggested, since a part of it was never tested."""
    suggestions = []
    for change in changes:
        left = list(edits_between(change.before, change.after))
        for span in _suggestable(patches.get(change.path, "")):
            inside, left = _split(left, span)
            suggestions += [_suggestion(change, _anchored(change, edit, span)) for edit in _joined(inside)]
        if left or not only_edits(change):
            return []
    usable = [suggestion for suggestion in suggestions if suggestion]
    return usable if len(usable) == len(suggestions) <= MOST else []


def in_thread(changes: Sequence[Change], path: str, lines: range, patch: str) -> Suggestion | None:
    """A suggestion in a reply replaces the thread's lines, all of them and no others."""
    if [change.path for change in changes] != [path] or not only_edits(changes[0]):
        return None
    if len(lines) > 1 and not any(_within(lines, span) for span in _suggestable(patch)):
        return None
    before, after = lines_of(changes[0].before), lines_of(changes[0].after)
    new = range(lines.start, lines.stop + len(after) - len(before))
    if new.stop < new.start or (before[: lines.start], before[lines.stop :]) != (after[: new.start], after[new.stop :]):
        return None
    return _suggestion(changes[0], Edit(lines, new))


def _suggestable(patch: str) -> list[range]:
    """The runs of lines that a suggestion may cover. GitHub will not commit one whose range holds a deleted line."""
    spans: list[range] = []
    for line in patch.split("\n"):
        if hunk := HUNK.match(line):
            spans.append(range(start := int(hunk[1]) - 1, start))
        elif line.startswith("-"):
            spans.append(range(spans[-1].stop, spans[-1].stop))
        elif line.startswith((" ", "+")):
            spans[-1] = range(spans[-1].start, spans[-1].stop + 1)
    return list(filter(None, spans))


def _split(edits: list[Edit], span: range) -> tuple[list[Edit], list[Edit]]:
    """The edits within the span, and the rest. One that runs past its end is cut there, line for line."""
    inside, rest = [], []
    for edit in edits:
        if _within(edit.old, span):
            inside.append(edit)
        elif edit.old.start in span:
            cut = span.stop - edit.old.start
            inside.append(Edit(edit.old[:cut], edit.new[:cut]))
            rest.append(Edit(edit.old[cut:], edit.new[cut:]))
        else:
            rest.append(edit)
    return inside, rest


def _within(inner: range, outer: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


def _joined(edits: list[Edit]) -> list[Edit]:
    joined: list[Edit] = []
    for edit in edits:
        if joined and edit.old.start - joined[-1].old.stop <= NEARBY:
            first = joined.pop()
            edit = Edit(range(first.old.start, edit.old.stop), range(first.new.start, edit.new.stop))
        joined.append(edit)
    return joined


def _anchored(change: Change, edit: Edit, span: range) -> Edit:
    """Takes in a neighbouring line where there is no line to hang on, or a blank one could be read as a deletion."""
    old, new = edit.old, edit.new
    if old and not _is_blank(lines_of(change.after)[new.start : new.stop]):
        return edit
    if old.start > span.start:
        return Edit(range(old.start - 1, old.stop), range(new.start - 1, new.stop))
    if old.stop < span.stop:
        return Edit(range(old.start, old.stop + 1), range(new.start, new.stop + 1))
    return edit


def _is_blank(lines: list[bytes]) -> bool:
    return bool(lines) and not b"".join(lines).strip()


def _suggestion(change: Change, edit: Edit) -> Suggestion | None:
    old = lines_of(change.before)[edit.old.start : edit.old.stop]
    new = lines_of(change.after)[edit.new.start : edit.new.stop]
    text = b"".join(new).decode(errors="replace")
    # What GitHub's button does to line endings, other encodings and an unterminated last line is not known.
    before = change.before or b""
    plain = b"\r" not in before and before.decode(errors="replace").encode() == before
    whole_lines = all(line.endswith(b"\n") and b"\xef\xbb\xbf" not in line for line in old + new)
    survives = text.encode() == b"".join(new) and not UNPRINTABLE.search(text) and len(text) <= LONGEST
    if old and change.after and plain and whole_lines and survives and not _is_blank(new):
        return Suggestion(change.path, edit.old, text)
    return None
