"""Writes changes as a diff that `git apply` takes."""

import difflib
import io
from collections.abc import Iterable

from worker.report import Change


def unified(changes: Iterable[Change]) -> str:
    lines = []
    for change in changes:
        # Git ends lines at LF alone, and so does BytesIO.
        sides = [io.BytesIO(content).readlines() for content in (change.before, change.after)]
        old, new = (_quoted(f"{side}/{change.path}").encode(errors="surrogateescape") for side in "ab")
        for line in difflib.diff_bytes(difflib.unified_diff, sides[0], sides[1], old, new):
            lines.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    return b"".join(lines).decode(errors="surrogateescape")


def _quoted(path: str) -> str:
    escaped = path.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("\t"): "\\t", ord("\n"): "\\n", ord("\r"): "\\r"})
    return f'"{escaped}"' if escaped != path else path + "\t" * (" " in path)
