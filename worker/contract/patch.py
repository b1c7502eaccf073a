"""Exact bytes for any number of files, and the diff that `git apply` takes for them."""

import difflib
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace


class Executable(bytes):
    """The content of a file that is to be made executable."""


type Files = Mapping[str, bytes | None]
"""What to lay over a copy of the checkout. None removes the file."""


@dataclass(frozen=True)
class Change:
    """One regular file's whole bytes without and with a patch. None on the side where there is no such file."""

    path: str
    before: bytes | None
    after: bytes | None
    executable: bool = False
    """Whether the patch makes it so. Otherwise a file keeps its mode, and a new one is plain."""


@dataclass(frozen=True)
class Patch:
    changes: tuple[Change, ...] = ()

    @property
    def files(self) -> Files:
        return {each.path: Executable(each.after or b"") if each.executable else each.after for each in self.changes}

    @property
    def diff(self) -> str:
        return unified(self.changes)

    @property
    def reversed(self) -> Patch:
        return Patch(tuple(Change(each.path, each.after, each.before) for each in self.changes))

    def then(self, later: Patch) -> Patch:
        """The two as one patch."""
        merged: dict[str, Change] = {}
        for change in (*self.changes, *later.changes):
            first = merged.get(change.path, change)
            executable = (first.executable or change.executable) and change.after is not None
            merged[change.path] = replace(change, before=first.before, executable=executable)
        return Patch(tuple(each for each in merged.values() if each.before != each.after or each.executable))


def unified(changes: Iterable[Change]) -> str:
    """Bytes that are not UTF-8 are held as surrogate escapes."""
    changes = list(changes)
    # Once one file has git's header, a file without one would be read as part of it.
    headed = any(each.executable or each.before is None or each.after is None for each in changes)
    return "".join(line for change in changes for line in _lines(change, headed))


def _lines(change: Change, headed: bool) -> Iterator[str]:
    old, new = (_quoted(f"{side}/{change.path}") for side in "ab")
    if headed:
        yield f"diff --git {old.removesuffix('\t')} {new.removesuffix('\t')}\n"
    if change.before is None:
        old = "/dev/null"
        yield f"new file mode {100755 if change.executable else 100644}\n"
    elif change.after is None:
        new = "/dev/null"
        yield "deleted file mode 100644\n"
    elif change.executable:
        yield "old mode 100644\nnew mode 100755\n"
    # Git ends lines at LF alone, and so does BytesIO.
    before, after = (
        [line.decode(errors="surrogateescape") for line in io.BytesIO(content or b"")]
        for content in (change.before, change.after)
    )
    for line in difflib.unified_diff(before, after, old, new):
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def _quoted(path: str) -> str:
    escaped = path.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("\t"): "\\t", ord("\n"): "\\n", ord("\r"): "\\r"})
    return f'"{escaped}"' if escaped != path else path + "\t" * (" " in path)
