"""The host's end of the probe's socket. What arrives is untrusted, so it is capped and validated."""

import json
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from worker.contract.results import Line, Result, Run
from worker.sandbox.ports import listen_in
from worker.sandbox.process import Process

_LONGEST_MESSAGE = 16 * 2**20
_MOST_BYTES_PER_RUN = 128 * 2**20
_COST_OF_A_LINE = 100
"""However short, it takes about this many bytes once read."""
_RESULT = TypeAdapter(Result)
_SAMPLES = TypeAdapter(dict[str, tuple[str, str]])
_LINES = TypeAdapter(tuple[Line, ...])

Event = dict[str, Any]


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._socket.settimeout(5)
        self._pending = b""
        self._lines: deque[bytes] = deque()
        self.broken = False

    def send(self, job: Event) -> None:
        try:
            self._socket.sendall(json.dumps(job).encode() + b"\n")
        except OSError:
            self.broken = True

    def events(self, deadline: float, check: Callable[[], None], last: str) -> Iterator[Event]:
        """Events up to and including one of the kind `last`. If that never comes, the wire is broken."""
        received = 0
        while not self.broken:
            while self._lines:
                line = self._lines.popleft()
                received += _COST_OF_A_LINE
                try:
                    event = json.loads(line) if line else None
                except ValueError, RecursionError:
                    continue
                if isinstance(event, dict):
                    yield event
                    if event.get("event") == last:
                        return
            check()
            try:
                if select.select([self._socket], [], [], 0.1)[0]:
                    chunk = self._socket.recv(2**18)
                    *whole, self._pending = (self._pending + chunk).split(b"\n")
                    self._lines += whole
                    received += len(chunk)
                    self.broken = not chunk
            except OSError:
                self.broken = True
            too_much = len(self._pending) > _LONGEST_MESSAGE or received > _MOST_BYTES_PER_RUN
            self.broken |= too_much or time.monotonic() > deadline

    def close(self) -> None:
        self._socket.close()


class Listener:
    def __init__(self, folder: Path) -> None:
        self._socket = listen_in(folder, "socket")

    def accept(self, process: Process, deadline: float, check: Callable[[], None]) -> Wire | None:
        """The probe's connection, or None if the command ends without one."""
        while time.monotonic() < deadline:
            check()
            ended = process.wait(0) is not None
            if select.select([self._socket], [], [], 0 if ended else 0.01)[0]:
                return Wire(self._socket.accept()[0])
            if ended:
                break
        return None

    def close(self) -> None:
        self._socket.close()


def gather(events: Iterator[Event]) -> Run:
    """Folds a run's events. A test that started and never finished has hung or crashed."""
    began = time.monotonic()
    results: dict[str, Result] = {}
    import_lines: tuple[Line, ...] = ()
    samples: dict[str, tuple[str, str]] = {}
    running, running_since, complete = "", began, False
    end: Event = {"verdict": "hung"}
    for event in events:
        try:
            match event.get("event"):
                case "start":
                    running, running_since = str(event.get("test")), time.monotonic()
                case "result":
                    result = _RESULT.validate_python(event)
                    # A test may have set the clock, and time limits are taken from this.
                    result = result if 0 <= result.seconds < 86400 else replace(result, seconds=0.0)
                    if result.test not in results or results[result.test].status != "failed":
                        results[result.test] = result
                case "collected":
                    import_lines = _LINES.validate_python(event.get("lines"))
                case "samples":
                    samples = _SAMPLES.validate_python(event.get("samples"))
                case "complete":
                    complete = True
                case "end":
                    end = event
        except ValidationError:
            continue
    hung, now = end.get("verdict") == "hung", time.monotonic()
    if running and running not in results and not complete:
        kind, message = ("Stopped", "the test was stopped") if hung else ("Crash", "the test ended its process")
        results[running] = Result(running, "failed", now - running_since, kind=kind, message=message)
    status = end.get("status", 1)
    status = None if hung else status if isinstance(status, int) else 1
    return Run(
        results, complete, status, now - began, "", import_lines, end.get("verdict") == "invalid", samples=samples
    )
