"""A patch in Markdown: a diff to read, and a command that applies its exact bytes."""

import base64
import gzip
from collections.abc import Sequence

from bot.reviews.edits import edits_between
from bot.reviews.markdown import block, code, count, folded, listed, paragraphs
from worker.contract.patch import Change, unified

MOST_OPEN_LINES = 60
LONGEST_DIFF = 12_000
LONGEST_COMMAND = 30_000
"""With a diff and a description, it fits in a comment."""


def diff(changes: Sequence[Change]) -> str:
    """A long one is folded away, under a list of its files."""
    text = unified(changes)
    shown = block(text, "diff", LONGEST_DIFF)
    if text.count("\n") <= MOST_OPEN_LINES and len(text) <= LONGEST_DIFF:
        return shown
    files = listed(f"It changes {count(len(changes), 'file')}:", list(map(_outline, changes)), str)
    return paragraphs(files, folded("The diff" if len(text) <= LONGEST_DIFF else "The start of the diff", shown))


def local_command(changes: Sequence[Change], limit: int = LONGEST_COMMAND) -> str:
    """Encoded, because text copied from a page loses its CRs, and whatever is not UTF-8."""
    packed = base64.b64encode(gzip.compress(unified(changes).encode(errors="surrogateescape"), mtime=0)).decode()
    # In a subfolder, git would silently skip the files outside it.
    apply = 'git -C "$(git rev-parse --show-toplevel)" apply --index --whitespace=nowarn'
    command = f"echo {packed} | base64 -d | gunzip | {apply}"
    if len(command) > limit:
        return "The patch is too large to give here. In a checkout, `sargam fix --apply` repeats the repair."
    note = "In a checkout of this branch, this applies and stages the exact bytes, line endings included:"
    return folded("Apply it locally", paragraphs(note, block(command, "sh", limit)))


def _outline(change: Change) -> str:
    edits = edits_between(change.before, change.after)
    lines = f"+{sum(len(edit.new) for edit in edits)} -{sum(len(edit.old) for edit in edits)}"
    kind = ", new" if change.before is None else ", deleted" if change.after is None else ""
    return f"{code(change.path)} ({lines}{kind}{', executable' * change.executable})"
