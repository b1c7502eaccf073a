"""What the branch under test changed: the working tree against its base."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rapidfuzz.distance import Indel

from index.errors import SargamError
from index.git import GitError, git, git_bytes
from index.languages import language_of
from index.parsing.source import Edit, Source
from worker.contract.patch import Files
from worker.sandbox.snapshot import Snapshot

_MOST_COMPARED = 50
"""Of more new files than this, only those that keep their name are taken for moved ones."""


@dataclass(frozen=True)
class Branch:
    stated: bool = False
    """Whether the caller named the base. Tests that fail on a guessed one too are still repaired."""
    on_base: Mapping[str, bytes] = field(default_factory=dict)
    """The base's bytes of each file that was changed or removed."""
    added: frozenset[str] = frozenset()
    moved: Mapping[str, str] = field(default_factory=dict)
    """For each added file that is an old one under a new name, its old name."""
    titles: str = ""
    _hunks: dict[Source, list[Edit]] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return [*self.on_base, *sorted(self.added)]

    @property
    def base_files(self) -> Files:
        """What turns the copy into the base."""
        return {**self.on_base, **dict.fromkeys(self.added)}

    def base_source(self, path: str) -> Source | None:
        """None for a file that the branch left alone."""
        path = self.moved.get(path, path)
        return Source.decode(path, b"" if path in self.added else self.on_base.get(path))

    def hunks(self, source: Source) -> list[Edit]:
        """For each hunk of the file, the edit that would undo it."""
        if source not in self._hunks:
            self._hunks[source] = source.edits_to((self.base_source(source.path) or source).lines)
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
    checkout = snapshot.checkout
    listing = git(checkout, "ls-tree", "-r", "-z", base).split("\0")[:-1]
    blobs = {entry.partition("\t")[2]: entry.split()[2] for entry in listing if entry.startswith("100")}
    differing = git(checkout, "diff", "--name-only", "-z", "--no-renames", base, "--").split("\0")[:-1]
    changed = [path for path in differing if path in blobs]
    on_base = dict(zip(changed, _contents(checkout, [blobs[path] for path in changed]), strict=True))
    added = frozenset(snapshot.files.difference(blobs))
    titles = git(checkout, "log", "--format=%s", "--max-count=50", f"{base}..HEAD")
    return Branch(stated, on_base, added, dict(_moves(snapshot, on_base, added)), titles)


def _contents(checkout: Path, blobs: list[str]) -> Iterator[bytes]:
    batch = io.BytesIO(git_bytes(checkout, "cat-file", "--batch", stdin="".join(f"{b}\n" for b in blobs).encode()))
    for header in batch:
        if header.endswith(b" missing\n"):
            raise SargamError("this clone lacks some of the base's files; fetch the base in full")
        yield batch.read(int(header.split()[2]) + 1)[:-1]


def _moves(snapshot: Snapshot, on_base: Mapping[str, bytes], added: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Git would not pair a removed file with one that is still untracked."""
    removed = {path: on_base[path].split() for path in on_base if path not in snapshot.files and language_of(path)}
    by_name: dict[str, list[str]] = {}
    for path in removed:
        by_name.setdefault(Path(path).name, []).append(path)
    new = sorted(filter(language_of, added)) if removed else []
    for path in new:
        words = snapshot.read(path).split()
        options = removed if len(new) <= _MOST_COMPARED else by_name.get(Path(path).name, [])[:_MOST_COMPARED]
        likeness, old = max(
            ((Indel.normalized_similarity(words, removed[old]), old) for old in options), default=(0, "")
        )
        if likeness >= 0.5:
            yield path, old


def _commit(checkout: Path, name: str) -> str | None:
    try:
        return git(checkout, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        return None
