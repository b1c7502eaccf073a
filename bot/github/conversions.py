"""`.gitattributes` can make a file's bytes in a checkout differ from those in the commit, as with `eol=crlf`."""

from pathlib import Path

from bot.github.mirror import PLAIN
from bot.reviews.edits import edits_between, lines_of
from index.git import git, git_bytes
from worker.contract.patch import Change


def as_checked_out(checkout: Path, path: str, committed: bytes | None) -> bytes | None:
    if committed is None:
        return None
    blob = git(checkout, "hash-object", "-w", "--stdin", stdin=committed, env=PLAIN)
    return git_bytes(checkout, "cat-file", "--filters", f"--path={path}", blob, env=PLAIN)


def as_committed(checkout: Path, change: Change, committed: bytes | None) -> Change | None:
    """A change to a checked-out file, as a change to its `committed` bytes that leaves their other lines alone.

    `git add` would not do: it also normalises lines that were committed against the attributes. None if the change
    cannot be committed.
    """
    path, before, after = change.path, change.before, change.after
    if (before is None) != (committed is None):
        # The file is in the checkout but not in the commit, such as an ignored one.
        return None
    if after is None or (before is not None and before == committed and as_checked_out(checkout, path, after) == after):
        return Change(path, committed, after, change.executable)
    if _is_filtered(checkout, path):
        return None
    cleaned = _cleaned(checkout, path, after)
    if before is None or committed is None or _cleaned(checkout, path, before) == committed:
        return Change(path, committed, cleaned, change.executable)
    lines, old, new, clean = map(lines_of, (committed, before, after, cleaned))
    if (len(lines), len(clean)) != (len(old), len(new)):
        return None
    converted = [one != other for one, other in zip(lines, old, strict=True)]
    for edit in reversed(edits_between(before, after)):
        # New lines take the form of the line whose place they take.
        source = clean if converted[min(edit.old.start, len(old) - 1)] else new
        lines[edit.old.start : edit.old.stop] = source[edit.new.start : edit.new.stop]
    return Change(path, committed, b"".join(lines), change.executable)


def _cleaned(checkout: Path, path: str, content: bytes) -> bytes:
    blob = git(checkout, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content, env=PLAIN)
    return git_bytes(checkout, "cat-file", "blob", blob, env=PLAIN)


def _is_filtered(checkout: Path, path: str) -> bool:
    """A filter such as Git LFS keeps the content somewhere that our commit does not reach."""
    value = git(checkout, "check-attr", "-z", "filter", "--", path, env=PLAIN).split("\0")[2]
    return value not in ("unspecified", "unset")
