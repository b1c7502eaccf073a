"""A past failure, and a repository that holds it but neither its fix nor any later history."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from index.git import git, git_bytes

_AUTHOR = ("-c", "user.name=Sargam", "-c", "user.email=sargam@example.com", "-c", "commit.gpgSign=false")


@dataclass(frozen=True)
class Case:
    kind: Literal["red-pr", "new-test"]
    """A branch that was red until its author's next commit, or a bug with the test that came with its fix."""
    head: str
    fix: str
    path: str
    """The one source file that the fix changes."""
    title: str = ""
    base: str | None = None
    overlay: tuple[str, ...] = ()
    """The tests and test data to take from the fix."""
    select: tuple[str, ...] = ()
    """The test files to run."""
    targets: tuple[str, ...] = ()

    def versions(self, clone: Path) -> tuple[bytes, bytes]:
        """The source file without the fix, and with it."""
        return git_bytes(clone, "show", f"{self.head}:{self.path}"), git_bytes(clone, "show", f"{self.fix}:{self.path}")

    def lay_out(self, clone: Path, folder: Path) -> None:
        lay_out(clone, folder, self.head, self.fix, self.overlay)


def lay_out(clone: Path, folder: Path, head: str, fix: str, overlay: tuple[str, ...]) -> None:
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


def start_repository(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "case")


def commit_all(folder: Path) -> None:
    git(folder, "add", "-A")
    git(folder, *_AUTHOR, "commit", "-q", "--allow-empty", "-m", "Add tests")
