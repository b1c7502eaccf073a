"""Reads what there is to learn from a clone: its code, and the one-line fixes in its history."""

import io
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

from index.diffs import Edit
from index.git import git, git_bytes
from index.history import Commit
from index.store import subject
from worker.models.network.context import code_lines, fits, lex, surroundings
from worker.models.training.examples import Fix, Line

_LARGEST_FILE = 400_000
_FIXES_PER_COMMIT = 8
_FILES_AT_ONCE = 300
_MARKUP = re.compile(r"""\"\"\"|'''|^\s*(>>>|\.\.|:)""", re.MULTILINE)


def source_files(clone: Path, revision: str = "HEAD") -> dict[str, list[str]]:
    """The lines of code of each Python file, by path."""
    blobs = {}
    for entry in filter(None, git(clone, "ls-tree", "-rlz", revision).split("\0")):
        details, path = entry.split("\t", 1)
        mode, _, blob, size = details.split()
        if path.endswith(".py") and mode.startswith("100") and size.isdigit() and int(size) <= _LARGEST_FILE:
            blobs[path] = blob
    return dict(zip(blobs, map(code_lines, contents(clone, list(blobs.values()))), strict=True))


def one_line_fixes(clone: Path, commits: Iterable[Commit]) -> Iterator[tuple[Commit, Edit, Fix]]:
    """Changes to single lines of Python outside tests.

    Each is set in its file as the commit left it: the rest of the commit is done, and this line was forgotten.
    """
    waiting = ((commit, edit) for commit in commits for edit in _distinct_edits(commit))
    while some := list(islice(waiting, _FILES_AT_ONCE)):
        files = contents(clone, [f"{commit.sha}:{edit.path}" for commit, edit in some])
        for (commit, edit), text in zip(some, files, strict=True):
            if line := _placed(edit, text):
                yield commit, edit, Fix(line, edit.before, intent=subject(commit))


def _distinct_edits(commit: Commit) -> list[Edit]:
    """A change that is made over and over counts once."""
    edits: dict[frozenset[str], Edit] = {}
    for edit in commit.edits:
        if edit.language == "python" and edit.is_one_line and not edit.in_test and "\n" not in edit.path:
            bug, fixed = lex(edit.before), lex(edit.after)
            if bug != fixed and fits(edit.before) and fits(edit.after) and not _is_prose(edit):
                edits.setdefault(frozenset(bug) ^ frozenset(fixed), edit)
    return list(edits.values())[:_FIXES_PER_COMMIT]


def _is_prose(edit: Edit) -> bool:
    plain = [word.isidentifier() and not keyword.iskeyword(word) for word in lex(edit.after)]
    return any(map(all, pairwise(plain))) or bool(_MARKUP.search(f"{edit.before}\n{edit.after}"))


def _placed(edit: Edit, text: str) -> Line | None:
    """Nothing where the line is inside a long string. Of equal lines, the one nearest to the old place is taken."""
    lines = text.split("\n")
    places = [at for at, line in enumerate(lines) if edit.after in line and line.rstrip() == edit.after]
    if not places:
        return None
    at = min(places, key=lambda at: abs(at + 1 - edit.line))
    before = "\n".join(lines[:at])
    if before.count('"""') % 2 or before.count("'''") % 2:
        return None
    above, below = surroundings(before, "\n".join(lines[at + 1 :]))
    return Line(above, edit.after, below)


def contents(clone: Path, objects: Sequence[str]) -> Iterator[str]:
    """Each object's text, which is empty if the clone lacks it."""
    requests = "".join(f"{name}\n" for name in objects).encode(errors="surrogateescape")
    replies = io.BytesIO(git_bytes(clone, "-c", "protocol.allow=never", "cat-file", "--batch", stdin=requests))
    for _ in objects:
        size = replies.readline().split()[-1]
        yield replies.read(int(size) + 1).decode(errors="replace") if size.isdigit() else ""
