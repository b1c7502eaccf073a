"""Passes a fix through the project's formatter."""

import base64
import io
from pathlib import PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from worker.contract.check import Check
from worker.contract.patch import Change, unified
from worker.workspace import Workspace

# The result leaves the sandbox as a diff, because only the end of a command's output is kept.
_SCRIPT = """f=$1; shift; cp "$f" "$HOME/was"; "$@" "$f" >/dev/null 2>&1
diff -a -U0 --label a --label b "$HOME/was" "$f" | base64"""


def formatted(workspace: Workspace, change: Change) -> Change:
    """Of the formatter's work, only what touches the edited lines is kept."""
    project = workspace.request.project
    if not project.format or change.after is None:
        return change
    name = PurePosixPath(*[".."] * len(PurePosixPath(project.folder).parts), change.path)
    command = ("sh", "-c", _SCRIPT, "sh", f"./{name}", *project.format)
    output = workspace.checkers.run(Check(command), {change.path: change.after}, services=False).output
    try:
        hunks = [hunk for file in PatchSet(base64.b64decode(output).decode("latin-1")) for hunk in file]
    except ValueError, UnidiffParseError:
        return change
    edited = {line.target_line_no for hunk in PatchSet(unified([change]))[0] for line in hunk if line.is_added}
    lines = io.BytesIO(change.after).readlines()
    for hunk in reversed(hunks):
        first, stop = hunk.source_start, hunk.source_start + hunk.source_length
        if edited.intersection(range(first, stop)):
            lines[first - 1 : stop - 1] = [line.value.encode("latin-1") for line in hunk if line.is_added]
    return Change(change.path, change.before, b"".join(lines))
