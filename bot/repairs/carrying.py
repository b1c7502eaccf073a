"""Carries places and fixes between the merge that CI tested and the head, which is what people see and comment on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bot.github.conversions import as_checked_out, as_committed
from bot.github.mirror import Mirror
from bot.reviews.edits import follow, lines_of, replay
from index.errors import SargamError
from worker.contract.patch import Change
from worker.contract.report import Fix
from worker.contract.request import Place, Request
from worker.repair import confirm


class Refused(SargamError):
    """The command cannot be carried out as it was given."""


def span_of(place: Place) -> range:
    return range(place.line - 1, place.last_line or place.line)


def moved(mirror: Mirror, place: Place, old: str, new: str) -> Place:
    """Where some lines of one commit stand in another."""
    before, after = mirror.read(old, place.path), mirror.read(new, place.path)
    if before is None or after is None:
        raise Refused(f"There is no file {place.path} on this branch. Give its path from the repository's root.")
    span = span_of(place)
    if not 0 <= span.start < span.stop <= len(lines_of(before)):
        raise Refused(f"{place.path} has no such lines; it has {len(lines_of(before))}.")
    if (lines := follow(span, before, after)) is None:
        raise Refused("Those lines have changed since, here or on the base branch. Bring the branch up to date first.")
    return Place(place.path, lines.start + 1, lines.stop if len(lines) > 1 else None)


def fix_at_head(
    mirror: Mirror, checkout: Path, request: Request, fix: Fix, tested: str, head: str
) -> list[Change] | None:
    """`checkout` holds the commit `tested`, where `request` found the fix. None if the fix has no place on the head.

    What CI tests next is the fixed head, merged and checked out again. Where that has other bytes, they are tested too.
    """
    committed = _all(as_committed(checkout, each, mirror.read(tested, each.path)) for each in fix.changes)
    carried = committed and carry_to_head(mirror, committed, tested, head, request.base or head)
    if not carried:
        return None
    at_head, merged = carried
    next_run = [
        replace(
            each,
            before=as_checked_out(checkout, each.path, each.before),
            after=as_checked_out(checkout, each.path, each.after),
        )
        for each in merged
    ]
    if {each.path: each.after for each in next_run} == {each.path: each.after for each in fix.changes}:
        return at_head
    again = replace(request, progress=lambda _: request.progress("Testing the fix again, as it will be merged"))
    return at_head if next_run and confirm(checkout, again, next_run, fix.turned_green) else None


def carry_to_head(
    mirror: Mirror, changes: Sequence[Change], tested: str, head: str, base: str
) -> tuple[list[Change], list[Change]] | None:
    """Changes to the commit `tested` as changes to the head, and what merging the fixed head then does to `tested`."""
    at_head = _all(replay(each, mirror.read(head, each.path)) for each in changes)
    if not at_head or not mirror.fits(head, at_head):
        return None
    if tested == head and mirror.merge_base(head, base) == base:
        return at_head, at_head
    merged = mirror.merge(mirror.commit(head, at_head, "Fix"), base)
    if merged is None:
        return None
    executable = {each.path for each in changes if each.executable}
    return at_head, [
        Change(path, mirror.read(tested, path), mirror.read(merged, path), path in executable)
        for path in mirror.changed(tested, merged)
    ]


def _all(changes: Iterable[Change | None]) -> list[Change] | None:
    listed = list(changes)
    return list(filter(None, listed)) if all(listed) else None
