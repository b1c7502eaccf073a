"""Carries places and fixes between the merge that CI tested and the head, which is what people see and comment on."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from bot.github.mirror import Checkout, Mirror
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
    mirror: Mirror, checkout: Checkout, request: Request, fix: Fix, tested: str, head: str
) -> list[Change] | None:
    """`checkout` holds the commit `tested`, where `request` found the fix."""

    def passes(changes: list[Change]) -> bool:
        again = replace(request, progress=lambda _: request.progress("Testing the fix again, as it will be merged"))
        return confirm(checkout.root, again, list(map(checkout.as_checked_out, changes)))

    fixed = {change.path: checkout.as_committed(change.path, change.after) for change in fix.changes}
    return carry_to_head(mirror, fixed, tested, head, request.base or head, passes)


def carry_to_head(
    mirror: Mirror,
    fixed: Mapping[str, bytes],
    tested: str,
    head: str,
    base: str,
    passes: Callable[[list[Change]], bool],
) -> list[Change] | None:
    """`fixed` holds files that passed in the commit `tested`. None if the fix has no place on the head.

    What CI tests next is the fixed head, merged again. Where that has other bytes, `passes` has to test them.
    """
    changes = []
    for path, content in fixed.items():
        before = mirror.read(head, path)
        after = None if before is None else replay(Change(path, mirror.read(tested, path) or b"", content), before)
        if before is None or after is None:
            return None
        changes.append(Change(path, before, after))
    if tested == head and mirror.merge_base(head, base) == base:
        return changes
    merged = mirror.merge(mirror.commit(head, {change.path: change.after for change in changes}, "Fix"), base)
    if merged is None:
        return None
    result = {path: mirror.read(merged, path) or b"" for path in mirror.changed(tested, merged)}
    if result == fixed:
        return changes
    retest = [Change(path, mirror.read(tested, path) or b"", content) for path, content in result.items()]
    return changes if retest and passes(retest) else None
