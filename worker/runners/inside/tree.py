"""The sandbox's copy of the checkout: lays a job's files over it, and undoes what tests leave in it."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_BUILT = ("target", "build", ".gradle", "__pycache__", ".mypy_cache", ".ruff_cache", ".tox")
"""Left as they are between jobs, since their tools know when they are out of date."""
_FOREIGN = ("node_modules", ".venv", "venv", ".git")
_LARGEST_CHANGED = 4 * 2**20

State = tuple[int, int]


class Tree:
    def __init__(self, root: str, original: str, suffixes: tuple[str, ...]) -> None:
        self._root, self._original = root, original
        self._laid: dict[str, Any] = {}
        # Copying gave sources and what was once built from them the same time.
        for path in self._walk(_BUILT):
            if path.endswith(suffixes):
                os.utime(path, (later := time.time() + 0.01, later))
        self._known = self._walk(_BUILT)

    def lay(self, files: Mapping[str, Any]) -> None:
        """Each is its text and whether to make it executable, or None to remove it. Earlier jobs' files go back."""
        wanted = {os.path.join(self._root, name): content for name, content in files.items()}
        for path in self._laid.keys() - wanted.keys():
            self._restore(path)
        for path, content in wanted.items():
            if content is None:
                self._remove(path)
            elif self._laid.get(path) != content:
                self._write(path, content[0].encode("latin-1"))
                if content[1]:
                    os.chmod(path, 0o755)
        self._laid = wanted

    def tidy(self) -> None:
        found = self._walk(_BUILT)
        for path in found.keys() - self._known.keys():
            with suppress(OSError):
                shutil.rmtree(path) if found[path] == (0, 0) else os.remove(path)
        for path in [path for path, state in self._known.items() if found.get(path) != state]:
            self._laid.pop(path, None)
            with suppress(OSError):
                self._restore(path)

    def states(self) -> dict[str, State]:
        """Of every file but the caches', even in a folder that is named like a build's."""
        return {path: state for path, state in self._walk(_BUILT[2:]).items() if state != (0, 0)}

    def changes(self, before: Mapping[str, State]) -> Iterator[tuple[str, bytes | None]]:
        """The regular files written or removed since then, by their paths from the root. Each is then put back."""
        after = self.states()
        for path in sorted({path for path, _ in before.items() ^ after.items()}):
            name = os.path.relpath(path, self._root)
            own = path in self._laid or os.path.isfile(os.path.join(self._original, name))
            if not own and (path in before or not set(_BUILT).isdisjoint(name.split("/"))):
                continue
            with suppress(OSError):
                if not os.path.lexists(path):
                    yield name, None
                elif path in after and after[path][1] <= _LARGEST_CHANGED:
                    yield name, Path(path).read_bytes()
                self._laid.pop(path, None)
                Path(path).unlink(missing_ok=True)
                self._restore(path)

    def reports(self) -> dict[str, State]:
        """Every XML file."""
        return {path: state for path, state in self._walk(()).items() if path.endswith(".xml")}

    def _restore(self, path: str) -> None:
        original = Path(self._original, os.path.relpath(path, self._root))
        if original.is_file():
            self._write(path, original.read_bytes())
            shutil.copymode(original, path)
        elif original.is_dir():
            os.makedirs(path, exist_ok=True)
        else:
            self._remove(path)

    def _remove(self, path: str) -> None:
        self._known.pop(path, None)
        Path(path).unlink(missing_ok=True)

    def _write(self, path: str, content: bytes) -> None:
        # Some tools take a file to be unchanged if its size and its time, to the second, are.
        stamp = max(time.time(), self._known.get(path, (0, 0))[0] // 10**9 + 1)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        # `tidy` would take a new file's folders for litter.
        self._known.update((str(folder), (0, 0)) for folder in Path(path).parents if self._root + "/" in str(folder))
        Path(path).write_bytes(content)
        os.utime(path, (stamp, stamp))
        self._known[path] = (os.stat(path).st_mtime_ns, len(content))

    def _walk(self, skipped: tuple[str, ...]) -> dict[str, State]:
        """Files with their time and size, and folders with neither. Links and mounted folders are left out."""
        device = os.stat(self._root).st_dev

        def entries(folder: str) -> Iterator[tuple[str, State]]:
            with suppress(OSError):
                for entry in list(os.scandir(folder)):
                    status = entry.stat(follow_symlinks=False)
                    if entry.is_file(follow_symlinks=False):
                        yield entry.path, (status.st_mtime_ns, status.st_size)
                    elif not entry.is_symlink() and status.st_dev == device and entry.name not in skipped + _FOREIGN:
                        yield entry.path, (0, 0)
                        yield from entries(entry.path)

        return dict(entries(self._root))


def seed(source: str, target: str, largest_copied: int) -> None:
    """Makes a writable likeness of a read-only folder."""

    def copy(old: str, new: str) -> None:
        if largest_copied and os.path.getsize(old) <= largest_copied:
            shutil.copy2(old, new)
        else:
            os.symlink(old, new)

    with suppress(OSError):
        skipped = shutil.ignore_patterns("incremental", "trim.txt")
        shutil.copytree(source, target, True, skipped, copy, dirs_exist_ok=True)
