"""What the branch under test changed: the working tree against its base."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from index.errors import SargamError
from index.git import GitError, git, git_bytes
from index.parsing.source import Edit, Source
from worker.sandbox.snapshot import Snapshot

_MOST_FILES = 500


@dataclass(frozen=True)
class Branch:
    stated: bool = False
    """Whether the caller named the base. A guessed one only hints at where to look."""
    on_base: Mapping[str, bytes] = field(default_factory=dict)
    """The base's bytes of each file that was changed or removed."""
    added: frozenset[str] = frozenset()
    _hunks: dict[Source, list[Edit]] = field(default_factory=dict)

    def base_source(self, path: str) -> Source | None:
        return Source.decode(path, b"" if path in self.added else self.on_base.get(path))

    def hunks(self, source: Source) -> list[Edit]:
        """For each hunk of the file, the edit that would undo it."""
        if source not in self._hunks:
            old = (self.base_source(source.path) or source).lines
            opcodes = SequenceMatcher(None, source.lines, old).get_opcodes() if old != source.lines else []
            hunks = [Edit(a + 1, b + 1, tuple(old[c:d])) for tag, a, b, c, d in opcodes if tag != "equal"]
            self._hunks[source] = hunks
        return self._hunks[source]


def repository_root(path: Path) -> Path:
    if not path.is_dir():
        raise SargamError(f"{path} is not a folder; give the path of your project")
    try:
        root = Path(git(path, "rev-parse", "--show-toplevel"))
    except GitError as error:
        if "not a git repository" in str(error):
            raise SargamError(f"{path} is not in a git repository; run `git init` and commit your files") from None
        raise
    if not _commit(root, "HEAD"):
        raise SargamError(f"{root} has no commits; commit your files first")
    return root


def find_base(checkout: Path, named: str | None) -> str:
    """Where HEAD left the named branch, or by default the main one. On the main one, that is HEAD itself."""
    if named is not None and not _commit(checkout, named):
        raise SargamError(f"the base {named!r} is no commit here; name a branch, tag or commit, or fetch it first")
    for name in [named] if named else ["origin/HEAD", "origin/main", "origin/master", "main", "master"]:
        if commit := _commit(checkout, name):
            try:
                return git(checkout, "merge-base", commit, "HEAD")
            except GitError:
                # A shallow clone may lack the common ancestor.
                return commit if named else "HEAD"
    return "HEAD"


def read_branch(snapshot: Snapshot, base: str, stated: bool) -> Branch:
    listing = git(snapshot.checkout, "ls-tree", "-r", "-z", base).split("\0")[:-1]
    blobs = {entry.partition("\t")[2]: entry.split()[2] for entry in listing if entry.startswith("100")}
    differing = git(snapshot.checkout, "diff", "--name-only", "-z", "--no-renames", base, "--").split("\0")[:-1]
    changed = [path for path in differing if path in blobs]
    if len(changed) > _MOST_FILES:
        return Branch()
    contents = {path: git_bytes(snapshot.checkout, "cat-file", "blob", blobs[path]) for path in changed}
    return Branch(stated, contents, frozenset(snapshot.files.difference(blobs)))


def _commit(checkout: Path, name: str) -> str | None:
    try:
        return git(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        return None
