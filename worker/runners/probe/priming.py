"""Does once, for all candidates, the part of a test's work that none of them can change."""

from __future__ import annotations

import importlib
import os
import re
import sys
import sysconfig
from contextlib import suppress
from stat import S_ISFIFO, S_ISSOCK
from types import CodeType, FrameType
from typing import Any

from .journal import Journal

_STANDARD = sysconfig.get_path("stdlib")


class Loaded:
    """The standard modules and the compiled patterns that one run of a test needed. Neither holds project state."""

    def __init__(self) -> None:
        self._before = self._now()

    def since(self) -> list[Any]:
        return [entry for entry in self._now() if entry not in self._before]

    @staticmethod
    def _now() -> dict[Any, None]:
        files = {name: str(getattr(module, "__dict__", {}).get("__file__")) for name, module in sys.modules.items()}
        modules = [name for name, file in files.items() if file.startswith(_STANDARD) and "-packages/" not in file]
        patterns = [(pattern, int(flags)) for kind, pattern, flags in getattr(re, "_cache", ()) if kind is str]
        return dict.fromkeys([*modules, *patterns])

    @staticmethod
    def load(entries: list[Any]) -> None:
        for entry in entries:
            with suppress(Exception):
                importlib.import_module(entry) if isinstance(entry, str) else re.compile(*entry)


class SetUp:
    """Watches a test's set-up for what it calls, and for what a fork would not get a copy of."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._journal = Journal(root)
        self._shared = _shared()
        self._called: dict[int, CodeType] = {}
        self._journal.watch()
        sys.settrace(self._note)

    def _note(self, frame: FrameType, event: str, argument: Any) -> None:
        self._called[id(frame.f_code)] = frame.f_code

    def finish(self, item: Any) -> set[CodeType]:
        """The code that ran. Ends the process if forks would share anything with each other or with other tests."""
        sys.settrace(None)
        private = str(item.config.option.basetemp)
        if _shared() - self._shared or not all(path.startswith(private) for path in self._journal.paths):
            self._journal.roll_back()
            os._exit(1)
        return set(self._called.values())


def _shared() -> set[str]:
    """This process's threads, sockets and pipes."""
    found = {f"thread {name}" for name in os.listdir("/proc/self/task")}
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            mode = os.fstat(int(name)).st_mode
            if S_ISSOCK(mode) or S_ISFIFO(mode):
                found.add(name)
    return found
