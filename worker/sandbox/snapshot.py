"""A copy of the working tree as it stands. Sandboxes copy from it, so nothing untrusted ever writes to it."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from index.git import git

_CACHES = ("__pycache__", "*.pyc", ".*_cache", ".cache", ".tox", ".nox", ".hypothesis", ".git", ".idea", ".vscode")
_SECRETS = (".env", ".env.*", "*.env", ".envrc", "*.pem", "*.key", "id_rsa*", "id_ed25519*", "*secret*", "*credential*")
_SECRET_STORES = (".netrc", ".pypirc", ".npmrc", ".aws", ".ssh", "*.tfstate*", "*.tfvars", "*creds*")
_MOST_IGNORED_FILES = 2000
_MOST_IGNORED_BYTES = 50 * 2**20


@dataclass(frozen=True)
class Snapshot:
    checkout: Path
    tree: Path
    files: frozenset[str]
    """The regular files that git tracks or would track. Only these can be repaired."""
    shared: tuple[Path, ...]
    """Untracked environments and bulky ignored folders, shown read-only instead of copied."""
    size: int
    withheld: tuple[str, ...]
    """The files and folders that tests cannot read because they look like secrets, relative to the checkout."""

    def read(self, path: str) -> bytes:
        return (self.tree / path).read_bytes()


def take_snapshot(checkout: Path, tree: Path) -> Snapshot:
    """Copies tracked and untracked files, and ignored ones too, since builds leave modules among them."""
    tree.mkdir()
    shared: list[Path] = []
    ignored: list[str] = []
    withheld: set[str] = set()
    untracked = _listed(checkout, "--others", "--exclude-standard")
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg"))
    ignored_entries = _listed(checkout, "--others", "--ignored", "--exclude-standard", "--directory")
    # Packages that nobody has told git to ignore are still not the project's own code.
    packages = {path[: path.index("node_modules/") + 13] for path in untracked if "/node_modules/" in f"/{path}"}
    environments += tuple(packages)
    for entry in sorted({*ignored_entries, *environments}):
        path = checkout / entry
        if path.name == ".tox":
            # Without these files tox would make each environment anew, from the network.
            shared += path.glob("*/lib")
            own_files = (*path.glob("*/pyvenv.cfg"), *path.glob("*/.tox-info.json"), *path.glob("*/bin/*"))
            ignored += [name.relative_to(checkout).as_posix() for name in own_files]
        withheld.update(_secret(entry))
        if _withheld(entry) or any(path.is_relative_to(folder) for folder in shared):
            continue
        if (path / "pyvenv.cfg").exists() or path.name == "node_modules" or _bulky(path):
            shared.append(path)
        else:
            ignored += [name for name in _expand(checkout, entry) if not _withheld(name)]
            withheld.update(secret for name in _expand(checkout, entry) for secret in _secret(name))
    entries = _listed(checkout, "--cached") + [path for path in untracked if not path.startswith(environments)]
    own = {name for entry in entries for name in _expand(checkout, entry) if ".git" not in name.split("/")}
    sizes = {name: _copy(checkout / name, tree / name) for name in sorted(own.union(ignored))}
    for folder, _, _ in os.walk(tree):
        os.chmod(folder, 0o755)
    files = frozenset(name for name in own.intersection(entries) if sizes[name] is not None)
    size = sum(size or 0 for size in sizes.values())
    return Snapshot(checkout, tree, files, tuple(shared), size, tuple(sorted(withheld)))


def _listed(checkout: Path, *options: str) -> list[str]:
    return git(checkout, "ls-files", "-z", *options).split("\0")[:-1]


def _secret(ignored: str) -> Iterator[str]:
    parts = ignored.split("/")
    for depth, part in enumerate(parts, 1):
        if any(fnmatch(part.lower(), pattern) for pattern in _CACHES):
            return
        if any(fnmatch(part.lower(), pattern) for pattern in (*_SECRETS, *_SECRET_STORES)):
            yield "/".join(parts[:depth])
            return


def _withheld(ignored: str) -> bool:
    patterns = (*_CACHES, *_SECRETS, *_SECRET_STORES)
    return any(fnmatch(part, pattern) for part in ignored.lower().split("/") for pattern in patterns)


def _expand(checkout: Path, entry: str) -> Iterator[str]:
    """The entry itself or, for a folder such as a submodule, what it holds. Links are not followed."""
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
