"""A fix as edits to lines, and where those lines are in other versions of the file."""

import hashlib
import io
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from rapidfuzz.distance import Indel

from worker.contract.patch import Change

type State = Literal["offered", "applied", "changed"]


@dataclass(frozen=True)
class Edit:
    """The old lines at `old` become the new lines at `new`. Lines count from 0, and either range may be empty."""

    old: range
    new: range


def lines_of(content: bytes | None) -> list[bytes]:
    """Split as git splits: at line feeds alone."""
    return io.BytesIO(content or b"").readlines()


@lru_cache(maxsize=4)
def edits_between(before: bytes | None, after: bytes | None) -> tuple[Edit, ...]:
    edits, old, new = [], 0, 0
    for same in Indel.opcodes(lines_of(before), lines_of(after)).as_matching_blocks():
        if (same.a, same.b) != (old, new):
            edits.append(Edit(range(old, same.a), range(new, same.b)))
        old, new = same.a + same.size, same.b + same.size
    return tuple(edits)


def follow(span: range, before: bytes | None, after: bytes | None) -> range | None:
    """Where some lines of `before`, or a gap between two, stand in `after`. None if they have been touched."""
    shift = 0
    for edit in edits_between(before, after):
        overlaps = edit.old.start < span.stop and span.start < edit.old.stop
        if overlaps or (not span and edit.old.start <= span.start <= edit.old.stop):
            return None
        if edit.old.stop <= span.start:
            shift += len(edit.new) - len(edit.old)
    return range(span.start + shift, span.stop + shift)


def only_edits(change: Change) -> bool:
    """Whether it changes lines, and neither adds the file, deletes it nor changes its mode."""
    return change.before is not None and change.after is not None and not change.executable


def replay(change: Change, other: bytes | None) -> Change | None:
    """The same change to another version of the file, or None where that differs in the lines that it touches."""
    if other == change.before:
        return change
    if other is None or change.before is None or change.after is None:
        return None
    lines, fixed = lines_of(other), lines_of(change.after)
    for edit in reversed(edits_between(change.before, change.after)):
        span = follow(edit.old, change.before, other)
        if span is None:
            return None
        lines[span.start : span.stop] = fixed[edit.new.start : edit.new.stop]
    return replace(change, before=other, after=b"".join(lines))


def state_of(changes: Iterable[Change], now: Mapping[str, bytes | None], executable: Container[str] = ()) -> State:
    """GitHub has no event for an applied suggestion, so the files' present bytes and modes must tell."""
    parts = [part for change in changes for part in _parts(change, now[change.path], change.path in executable)]
    if all(is_old for is_old, _ in parts):
        return "offered"
    return "applied" if all(is_new for _, is_new in parts) else "changed"


def _parts(change: Change, now: bytes | None, executable: bool) -> Iterator[tuple[bool, bool]]:
    """For each part of the change, whether the file is as it was without it, and whether as it would be with it."""
    before, after = change.before, change.after
    if before is None or after is None or now is None:
        yield now == before, now == after
    else:
        for edit in edits_between(before, after):
            yield follow(edit.old, before, now) is not None, follow(edit.new, after, now) is not None
    if change.executable:
        yield not executable, executable


def fingerprint(changes: Iterable[Change]) -> str:
    """The same for the same edits wherever their lines have moved."""
    parts: list[object] = []
    for change in sorted(changes, key=lambda change: change.path):
        before, after = lines_of(change.before), lines_of(change.after)
        for edit in edits_between(change.before, change.after):
            # An insertion has no old lines to tell one place from another, so the line above stands in.
            start = edit.old.start if edit.old else max(edit.old.start - 1, 0)
            parts.append((change.path, before[start : edit.old.stop], after[edit.new.start : edit.new.stop]))
        if not only_edits(change):
            parts.append((change.path, change.before is None, change.after is None, change.executable))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
