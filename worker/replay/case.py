"""A past failure, and a repository that holds it but neither its fix nor any later history."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from index.git import GitError, git, git_bytes

Kind = Literal["format", "lint", "types", "stale-test", "red-pr", "wide", "new-test"]
"""docs/replay.md defines them."""

_AUTHOR = ("-c", "user.name=Sargam", "-c", "user.email=sargam@example.com", "-c", "commit.gpgSign=false")


@dataclass(frozen=True)
class Case:
    kind: Kind
    head: str
    fix: str
    path: str
    """The first of `paths`."""
    title: str = ""
    base: str | None = None
    overlay: tuple[str, ...] = ()
    """The tests and test data to take from the fix."""
    select: tuple[str, ...] = ()
    """The files to check, or the test files to run."""
    targets: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """The code and test data that the fix changes, adds or deletes, besides the overlay."""
    check: tuple[str, ...] = ()
    """The red command, which takes `select` as further arguments. Empty for the project's tests."""

    def versions(self, clone: Path, path: str = "") -> tuple[bytes, bytes]:
        """A file without the fix, and with it."""
        return read(clone, self.head, path or self.path), read(clone, self.fix, path or self.path)

    def real_diff(self, clone: Path) -> str:
        diff = git(clone, "--literal-pathspecs", "diff-tree", "-p", self.head, self.fix, "--", *self.paths)
        return re.sub(r"(?m)^diff --git .*\nindex .*\n", "", diff + "\n")

    def lay_out(self, clone: Path, folder: Path) -> None:
        lay_out(clone, folder, self.head, self.fix, self.overlay)


def read(clone: Path, commit: str, path: str) -> bytes:
    """A file that the commit lacks reads as empty."""
    try:
        return git_bytes(clone, "cat-file", "blob", f"{commit}:{path}")
    except GitError:
        return b""


def lay_out(clone: Path, folder: Path, head: str, fix: str = "", overlay: tuple[str, ...] = ()) -> None:
    """The folder may hold an earlier case, whose unchanged files are then not written again."""
    if not (folder / ".git").exists():
        start_borrowing(clone, folder)
    git(folder, "reset", "-q", "--hard", head)
    if overlay:
        git(folder, "--literal-pathspecs", "checkout", fix, "--", *overlay)
        commit_all(folder)


def start_borrowing(clone: Path, folder: Path) -> None:
    """A repository with the clone's objects but none of its refs, so later commits cannot be reached."""
    start_repository(folder)
    objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (folder / ".git/objects/info/alternates").write_text(objects + "\n")


def lend_packages(packages: Path, folder: Path, place: str | Path = ".") -> None:
    """Node looks for packages only beside the code. Sandboxes show these, read-only, where the link stands."""
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/exclude").write_text("node_modules\n")
    (link := folder / place / "node_modules").parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(packages)


def start_repository(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "case")


def commit_all(folder: Path) -> None:
    git(folder, "add", "-A")
    git(folder, *_AUTHOR, "commit", "-q", "--allow-empty", "-m", "Add tests")
