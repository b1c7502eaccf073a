"""Takes back what a run wrote to files, so that the next candidate starts from the same state.

Python's audit events announce each write before it happens. What other programs write goes unseen.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_TOUCHED: dict[str, list[tuple[int, int | None]]] = {
    # For each event, the arguments that hold a path and, if there is one, its folder's descriptor.
    "open": [(0, None)],
    "sqlite3.connect": [(0, None)],
    "os.truncate": [(0, None)],
    "os.mkdir": [(0, 2)],
    "os.chmod": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
    "os.link": [(1, 3)],
}
_watching: list[Journal] = []


def listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _TOUCHED or not _watching or (event == "open" and not arguments[2] & _WRITING):
        return
    # The journal's own writes go unheard.
    with suppress(IndexError):
        journal = _watching.pop()
        try:
            for index, folder in _TOUCHED[event]:
                with suppress(OSError, TypeError, ValueError):
                    start = f"/proc/self/fd/{arguments[folder]}" if folder and arguments[folder] >= 0 else ""
                    path = os.path.join(start, os.fsdecode(arguments[index]))
                    for suffix in ("", "-wal", "-shm", "-journal") if event == "sqlite3.connect" else ("",):
                        journal.keep(path + suffix, whole=event == "os.rename")
        finally:
            _watching.append(journal)


class Journal:
    """Made in a process that forks. Its children `watch`, and it rolls back after them."""

    def __init__(self, root: str) -> None:
        self._places = (root + "/", os.path.dirname(os.environ["HOME"]) + "/")
        _watching.clear()
        self._folder = tempfile.mkdtemp(prefix=".journal", dir=os.environ["HOME"])
        self._log = os.path.join(self._folder, "log")
        self._kept: set[str] = set()
        # A file that is open already, such as a database, is written to without any event.
        links = (f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd"))
        self._open = [os.readlink(link) for link in links if os.path.isfile(link) and os.lstat(link).st_mode & 0o200]
        self._open = list(filter(os.path.isfile, self._open))

    @property
    def paths(self) -> set[str]:
        """Those that this process has written to."""
        return self._kept

    def watch(self) -> None:
        for path in self._open:
            self.keep(path, whole=False)
        _watching[:] = [self]

    def keep(self, path: str, whole: bool) -> None:
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        if path in self._kept or not path.startswith(self._places) or "__pycache__" in path:
            return
        self._kept.add(path)
        copy = os.path.join(self._folder, f"{os.getpid()}-{len(self._kept)}")
        if os.path.islink(path) or os.path.isfile(path):
            shutil.copy2(path, copy, follow_symlinks=False)
        elif os.path.isdir(path):
            shutil.copytree(path, copy, symlinks=True, ignore=None if whole else lambda _, names: names)
        with open(self._log, "a") as log:
            log.write(json.dumps([path, copy]) + "\n")

    def roll_back(self) -> None:
        if not os.path.exists(self._log):
            return
        with open(self._log) as log:
            entries = log.readlines()
        for entry in reversed(entries):
            with suppress(OSError, ValueError):
                _restore(*json.loads(entry))
        shutil.rmtree(self._folder, ignore_errors=True)
        os.makedirs(self._folder, exist_ok=True)


def _restore(path: str, copy: str) -> None:
    if os.path.isdir(copy) and not os.path.islink(copy):
        shutil.copytree(copy, path, symlinks=True, dirs_exist_ok=True)
        return
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path) and (os.path.islink(path) or os.path.islink(copy) or not os.path.exists(copy)):
        os.remove(path)
    if os.path.lexists(copy):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        # In place, for the sake of whoever holds the file open.
        shutil.copy2(copy, path, follow_symlinks=False)
