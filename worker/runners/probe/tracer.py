"""Records which of the project's lines a test runs, and which of them return a given value."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

_MOST_RETURNS = 5000
_PLAIN = (str, bytes, int, float, list, tuple, dict, set)


class Tracer:
    def __init__(self, root: str) -> None:
        self._root = root
        self._paths: dict[str, str | None] = {}
        self._lines: dict[tuple[str, int], int] = {}
        self._returns: deque[tuple[str, int, Any]] = deque(maxlen=_MOST_RETURNS)
        self._steps = 0
        self.on_call: Callable[[FrameType], None] | None = None

    def path(self, filename: str) -> str | None:
        if filename not in self._paths:
            full = os.path.realpath(filename)
            ours = full.startswith(self._root + "/") and "/site-packages/" not in full and filename.endswith(".py")
            self._paths[filename] = full[len(self._root) + 1 :] if ours else None
        return self._paths[filename]

    def start(self) -> None:
        self._returns.clear()
        threading.settrace(self._call)
        sys.settrace(self._call)

    def stop(self) -> list[tuple[str | None, int]]:
        """The lines, in the order in which each last ran."""
        sys.settrace(None)
        lines, self._lines = self._lines, {}
        return [(self._paths[name], line) for name, line in sorted(lines, key=lines.__getitem__) if line]

    def makers(self, one: Any, other: Any) -> list[tuple[str | None, int]]:
        """The lines that returned one of two unequal values, or a piece of text that only one of them holds."""
        found: dict[tuple[str | None, int], None] = {}
        for filename, line, value in list(self._returns):
            with suppress(Exception):
                if type(value) is str and type(one) is type(other) is str:
                    made = (value in one) != (value in other)
                else:
                    made = any(type(value) is type(side) and value == side for side in (one, other))
                if made:
                    found[self._paths[filename], line] = None
        return list(found)[:20]

    def _call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self.on_call:
            self.on_call(frame)
        return self._line if self.path(frame.f_code.co_filename) else None

    def _line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self._steps += 1
            self._lines[frame.f_code.co_filename, frame.f_lineno] = self._steps
        elif event == "return" and type(argument) in _PLAIN:
            self._returns.append((frame.f_code.co_filename, frame.f_lineno, argument))
        return self._line
