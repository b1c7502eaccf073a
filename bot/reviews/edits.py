"""A fix as edits to lines, and how those lines fare in other versions of the file."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import Indel

from worker.contract.patch import Change

Fate = Literal["offered", "applied", "changed"]


@dataclass(frozen=True)
class Edit:
    """The old lines at `old` become the new lines at `new`. Lines count from 0, and either range may be empty."""

    old: range
    new: range


def lines_of(content: bytes) -> list[bytes]:
    """Split as git splits: at line feeds alone."""
    return io.BytesIO(content).readlines()


def edits_between(before: bytes, after: bytes) -> list[Edit]:
    edits, old, new = [], 0, 0
    for same in Indel.opcodes(lines_of(before), lines_of(after)).as_matching_blocks():
        if (same.a, same.b) != (old, new):
            edits.append(Edit(range(old, same.a), range(new, same.b)))
        old, new = same.a + same.size, same.b + same.size
    return edits


def follow(span: range, before: bytes, after: bytes) -> range | None:
    """Where some lines of `before`, or a gap between two, stand in `after`. None if they have been touched."""
    shift = 0
    for edit in edits_between(before, after):
        overlaps = edit.old.start < span.stop and span.start < edit.old.stop
        if overlaps or (not span and edit.old.start <= span.start <= edit.old.stop):
            return None
        if edit.old.stop <= span.start:
            shift += len(edit.new) - len(edit.old)
    return range(span.start + shift, span.stop + shift)


def replay(change: Change, other: bytes) -> bytes | None:
    """The same edits on another version of the file, or None where that differs in the lines that they touch."""
    lines, fixed = lines_of(other), lines_of(change.after)
    for edit in reversed(edits_between(change.before, change.after)):
        span = follow(edit.old, change.before, other)
        if span is None:
            return None
        lines[span.start : span.stop] = fixed[edit.new.start : edit.new.stop]
    return b"".join(lines)


def fate(changes: Iterable[Change], now: dict[str, bytes]) -> Fate:
    """GitHub has no event for an applied suggestion, so the files' present bytes must tell."""
    parts = [(change, edit) for change in changes for edit in edits_between(change.before, change.after)]
    if all(follow(edit.old, change.before, now[change.path]) is not None for change, edit in parts):
        return "offered"
    if all(follow(edit.new, change.after, now[change.path]) is not None for change, edit in parts):
        return "applied"
    return "changed"


def fingerprint(changes: Iterable[Change]) -> str:
    """The same for the same edits wherever their lines have moved."""
    parts = []
    for change in sorted(changes, key=lambda change: change.path):
        before, after = lines_of(change.before), lines_of(change.after)
        for edit in edits_between(change.before, change.after):
            # An insertion has no old lines to tell one place from another, so the line above stands in.
            start = edit.old.start if edit.old else max(edit.old.start - 1, 0)
            parts.append((change.path, before[start : edit.old.stop], after[edit.new.start : edit.new.stop]))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
