"""A command whose output is capped and whose descendants end with it."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

_KEPT_OUTPUT = 64 * 1024


class Process:
    def __init__(self, command: Sequence[str]) -> None:
        self._tail = b""
        self._finished = threading.Event()
        started: Future[subprocess.Popen[bytes]] = Future()
        # Bubblewrap dies with the thread that started it, so that thread is the one that lives as long as it does.
        threading.Thread(target=self._watch, args=(command, started), daemon=True).start()
        self._child = started.result()
        self.pid = self._child.pid

    def _watch(self, command: Sequence[str], started: Future[subprocess.Popen[bytes]]) -> None:
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={},
                start_new_session=True,
            )
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(child)
        with child:
            assert child.stdout
            while chunk := os.read(child.stdout.fileno(), _KEPT_OUTPUT):
                self._tail = (self._tail + chunk)[-_KEPT_OUTPUT:]
        self._finished.set()

    @property
    def output(self) -> str:
        """The end of standard output and standard error together."""
        return self._tail.decode(errors="replace")

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if the command is still running after that long."""
        return self._child.returncode if self._finished.wait(max(seconds, 0)) else None

    def stop(self) -> None:
        if not self._finished.is_set():
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._finished.wait(5)
