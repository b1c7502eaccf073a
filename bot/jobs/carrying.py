"""Carries a fix from the merge that CI tested over to the head, which is what a suggestion applies to."""

from collections.abc import Callable, Mapping

from bot.github.mirror import Mirror
from bot.reviews.edits import replay
from worker.report import Change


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
    merged = mirror.merge(mirror.commit(head, {change.path: change.after for change in changes}, "Fix"), base)
    if merged is None:
        return None
    result = {path: mirror.read(merged, path) or b"" for path in mirror.changed(tested, merged)}
    if result == fixed:
        return changes
    retest = [Change(path, mirror.read(tested, path) or b"", content) for path, content in result.items()]
    return changes if retest and passes(retest) else None
