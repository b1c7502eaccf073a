"""Patches that take the author's work back. Old tests always pass on old code, so that is no evidence of a fix."""

import re

from rapidfuzz.fuzz import ratio

from index.parsing.difference import Difference
from index.parsing.source import Edit, Source
from index.tokens import spelling
from worker.contract.failure import Failure
from worker.validate.guards.revision import Revision
from worker.workspace.copy import WorkingCopy

_MISSPELT = 60
"""How similar, in per cent, a name has to be to another to pass for a slip of the fingers."""


def undoes(revision: Revision, copy: WorkingCopy, failure: Failure) -> str | None:
    before, after, patch = revision.before, revision.after, revision.difference
    base = copy.branch.base_source(before.path)
    if not base or (not patch.gained and re.match(before.language.debugging, revision.old_code)):
        return None
    if not before.syntax.root.has_error:
        written = before.syntax.definitions.keys() - base.syntax.definitions.keys()
        if gone := written - after.syntax.definitions.keys():
            return f"takes away `{min(gone)}`, which the branch defined"
    hunks = copy.branch.hunks(before)
    crashes = {each.frames[-1] for each in failure.targets if each.frames and each.kind != "AssertionError"}
    for hunk in hunks:
        edits = [edit for edit in revision.edits if edit.first <= hunk.stop and hunk.first <= edit.stop]
        if not edits:
            continue
        branch = Difference("\n".join(hunk.lines), before.text(hunk.first, hunk.stop - 1), before.language)
        crashes_here = any((before.path, line) in crashes for edit in edits for line in range(edit.first, edit.stop))
        if (values := patch.lost_values & branch.new_values) and not crashes_here:
            return f"replaces `{min(values)}`, which the branch wrote"
        only_moves = branch.gained and not patch.lost
        if _reverts(before, hunk, edits) and not only_moves and not _is_slip(branch, failure, others=len(hunks) > 1):
            return f"undoes the branch's change at {before.path}:{hunk.first}"
    return None


def _reverts(source: Source, hunk: Edit, edits: list[Edit]) -> bool:
    patched, undone = (Source(source.path, source.apply(each)) for each in (edits, [hunk]))
    first, last = min(hunk.first, edits[0].first), max(hunk.stop, edits[-1].stop) - 1 - len(source.lines)
    return _shape(patched, first, last) == _shape(undone, first, last)


def _shape(source: Source, first: int, from_end: int) -> list[tuple[str, list[str]]]:
    lines = range(first, len(source.lines) + from_end + 1)
    return [(source.margin(n), tokens) for n in lines if (tokens := spelling(source.line(n), source.language))]


def _is_slip(branch: Difference, failure: Failure, others: bool) -> bool:
    """Whether nobody could have meant the hunk: it misspells or breaks code, or loses some amid other work."""
    broken = any(each.is_broken_code for each in failure.targets)
    gained, lost = ([token for token in side if token.isidentifier()] for side in (branch.gained, branch.lost))
    if not gained:
        crashed = any(each.kind not in ("AssertionError", "Failed") for each in failure.targets)
        return broken or (others and crashed and not branch.gained)
    said = " ".join(each.message for each in failure.targets if each.kind != "AssertionError" or broken)
    return all(name in said and any(ratio(name, old) >= _MISSPELT for old in lost) for name in gained)
