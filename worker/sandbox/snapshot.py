"""A copy of the working tree as it stands. Sandboxes copy from it, so nothing untrusted ever writes to it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from index.git import GitError, git
from worker.contract.patch import Change
from worker.sandbox.withholding import KEYS, Finder, coarsened, is_environment, named

_CACHES = named("__pycache__ *.pyc .*_cache .cache .tox .nox .hypothesis .git .idea .vscode")
_MOST_IGNORED_FILES = 2000
_MOST_IGNORED_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Snapshot:
    checkout: Path
    tree: Path
    files: set[str]
    """The regular files that git tracks or would track. Only these can be repaired."""
    shared: tuple[Path, ...]
    """Untracked environments and bulky ignored folders, shown read-only instead of copied."""
    size: int
    withheld: tuple[str, ...]
    """The files and folders that tests cannot read because they look like secrets, relative to the checkout."""
    covered: tuple[Path, ...]
    """The real paths of what must be covered wherever a sandbox shows a folder that holds it."""

    def read(self, path: str) -> bytes:
        return (self.tree / path).read_bytes()

    def write(self, change: Change) -> None:
        path = self.tree / change.path
        if change.after is None:
            path.unlink()
            self.files.discard(change.path)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(change.after)
        if change.executable or change.before is None:
            path.chmod(0o755 if change.executable else 0o644)
        for folder in Path(change.path).parents:
            (self.tree / folder).chmod(0o755)
        self.files.add(change.path)


@dataclass
class _Listing:
    """What git says of a repository and those nested in it. An entry may be a folder."""

    own: set[str] = field(default_factory=set)
    nested: set[str] = field(default_factory=set)
    ignored: set[str] = field(default_factory=set)


def take_snapshot(checkout: Path, tree: Path) -> Snapshot:
    """Copies tracked and untracked files, and ignored ones too, since builds leave modules among them."""
    tree.mkdir()
    listing = _list(checkout)
    code = listing.own | listing.nested
    finder = Finder(checkout, code)
    shared: list[Path] = []
    ignored: set[str] = set()
    secrets: set[Path] = set()
    for entry in sorted(listing.ignored):
        path = checkout / entry
        if path.name == ".tox":
            # Without these files tox would make each environment anew, from the network.
            shared += path.glob("*/lib")
            own_files = (*path.glob("*/pyvenv.cfg"), *path.glob("*/.tox-info.json"), *path.glob("*/bin/*"))
            ignored.update(name.relative_to(checkout).as_posix() for name in own_files)
        if _is_cache(entry) or any(map(path.is_relative_to, shared)):
            continue
        if is_environment(path) or path.name == "node_modules":
            shared.append(path)
        elif any(map(finder.is_secret, (path, *path.parents[: len(Path(entry).parts) - 1]))):
            secrets.add(path)
        elif _bulky(path):
            shared.append(path)
        else:
            ignored.update(name for name in _expand(checkout, entry) if not _is_cache(name))
            secrets.update(() if path.is_symlink() else finder.inside(path))
    for folder in shared:
        secrets |= coarsened(finder.inside(folder), folder)
    # What a link named `.env` leads to is as secret as the link, unless it is part of the project.
    targets = {path.resolve() for path in secrets if path.is_symlink()}
    secrets |= {path for path in targets if checkout in path.parents and not _holds(path.relative_to(checkout), code)}
    withheld = {path.relative_to(checkout).as_posix() for path in secrets}
    ignored = {name for name in ignored if withheld.isdisjoint((name, *map(str, Path(name).parents)))}
    sizes = {name: _copy(checkout / name, tree / name) for name in sorted(code | ignored)}
    for folder, _, _ in tree.walk():
        folder.chmod(0o755)
    return Snapshot(
        checkout,
        tree,
        files={name for name in listing.own if sizes[name] is not None},
        shared=tuple(shared),
        size=sum(size or 0 for size in sizes.values()),
        withheld=tuple(sorted(name for name in withheld if not _is_cache(Path(name).name))),
        covered=tuple(path.resolve() for path in secrets if not path.is_symlink()),
    )


def _list(repository: Path, nested: bool = False) -> _Listing:
    untracked = _listed(repository, "--others", "--exclude-standard")
    # Packages that nobody has told git to ignore are still not the project's own code.
    environments = {path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg")}
    environments |= {path[: path.index("node_modules/") + 13] for path in untracked if "/node_modules/" in f"/{path}"}
    # The outer repository's `.gitignore` has no say in a nested one, which its user may not expect.
    keys = {path for path in untracked if nested and any(map(KEYS.match, path.split("/")))}
    foreign = tuple(environments)
    listing = _Listing()
    listing.ignored = {*_listed(repository, "--others", "--ignored", "--exclude-standard", "--directory"), *foreign}
    listing.ignored |= keys
    added = (path for path in untracked if not path.startswith(foreign) and path not in keys)
    for entry in (path.rstrip("/") for path in (*_listed(repository, "--cached"), *added)):
        path = repository / entry
        if not path.is_dir() or path.resolve() != path:
            listing.own.add(entry)
        elif inner := _list_nested(path):
            listing.nested.update(f"{entry}/{name}" for name in inner.own | inner.nested)
            listing.ignored.update(f"{entry}/{name}" for name in inner.ignored)
        elif (path / ".git").exists() or not any(name.startswith(f"{entry}/") for name in untracked):
            listing.ignored.add(entry)
    return listing


def _list_nested(folder: Path) -> _Listing | None:
    """None for a submodule that git cannot read, since any of its files may then be an ignored one."""
    try:
        return None if git(folder, "rev-parse", "--show-prefix") else _list(folder, nested=True)
    except GitError:
        return None


def _listed(repository: Path, *options: str) -> list[str]:
    return git(repository, "ls-files", "-z", *options).split("\0")[:-1]


def _is_cache(ignored: str) -> bool:
    return any(map(_CACHES.match, ignored.split("/")))


def _holds(path: Path, files: Iterable[str]) -> bool:
    return any(f"{name}/".startswith(f"{path}/") for name in files)


def _expand(checkout: Path, entry: str) -> Iterator[str]:
    """The entry itself or, for a folder, what it holds. Links are not followed."""
    path = checkout / entry
    if path.is_symlink() or not path.is_dir():
        yield entry.rstrip("/")
    else:
        for child in os.listdir(path):
            yield from _expand(checkout, f"{entry.rstrip('/')}/{child}")


def _bulky(path: Path) -> bool:
    names = list(islice(_expand(path.parent, path.name), _MOST_IGNORED_FILES + 1))
    size = sum((path.parent / name).lstat().st_size for name in names)
    return len(names) > _MOST_IGNORED_FILES or size > _MOST_IGNORED_BYTES


def _copy(source: Path, target: Path) -> int | None:
    """The size copied, or None for anything but a regular file."""
    if source.parent.resolve() != source.parent or not (source.is_symlink() or source.is_file()):
        return None
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target, follow_symlinks=False)
    if source.is_symlink():
        return None
    status = source.stat()
    target.chmod(0o755 if status.st_mode & 0o100 else 0o644)
    return status.st_size
