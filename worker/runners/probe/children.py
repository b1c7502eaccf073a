"""Forked children with a time limit."""

from __future__ import annotations

import ctypes
import os
import select
import signal
from contextlib import suppress

_PIDFD_OPEN = 434
_system_call = ctypes.CDLL(None).syscall


class Child:
    """Forks. The child gets a process group of its own, so that whatever it starts ends with it."""

    def __init__(self) -> None:
        self.pid = os.fork()
        with suppress(OSError):
            os.setpgid(self.pid, self.pid)

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if the child ran out of time."""
        # `os.pidfd_open` is missing from Python 3.8 and from builds made against an old C library.
        handle = _system_call(_PIDFD_OPEN, self.pid, 0)
        ended = select.select([handle], [], [], seconds)[0]
        os.close(handle)
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        status = os.waitpid(self.pid, 0)[1]
        if not ended:
            return None
        if os.WIFEXITED(status):
            return os.WEXITSTATUS(status)
        return None if os.WTERMSIG(status) == signal.SIGPROF else -os.WTERMSIG(status)
