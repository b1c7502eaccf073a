"""One sandbox that runs tests again and again, on one core."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from index.parsing.source import Edit
from worker.contract.check import Command
from worker.contract.patch import Executable, Files
from worker.contract.results import Run
from worker.runners.fresh import by_exit_status, finish, run_fresh, start_probed
from worker.runners.wire import Event, Wire, gather
from worker.sandbox.sandbox import Sandbox

_GRACE_SECONDS = 1.0


class Lane:
    """Under pytest, jobs are forked from a process that has started already. Any other command is run afresh."""

    batch = 1

    def __init__(self, sandbox: Sandbox, command: Command, check: Callable[[], None]) -> None:
        self._sandbox, self._command, self._check = sandbox, command, check
        self._cold: Wire | None = None
        self._warm: Wire | None = None
        self._primed: Wire | None = None
        self._primed_for = ""
        self._imported: set[str] = set()
        self._started = self._warmed = False
        self.forks = True
        """False once the command has turned out not to be pytest."""

    def run(self, files: Files, seconds: float, **job: Any) -> Run:
        """Imports the project anew with these files in place. The probe's recorder reads the job's other fields."""
        began = time.monotonic()
        if self.forks and (failed_start := self._start(began + seconds)):
            return failed_start if not files else self.run(files, seconds, **job)
        # The waiting process has read its settings and plugins already, and can only be given other Python code.
        contents = {
            path: content.decode("latin-1")
            for path, content in files.items()
            if content is not None and not isinstance(content, Executable)
            if path.endswith(".py") and path not in self._imported
        }
        if not self._cold or len(contents) < len(files):
            return run_fresh(self._sandbox, self._command, files, seconds, self._check, **job)
        left = max(seconds - (time.monotonic() - began), seconds / 2, 0.05)
        self._cold.send({**job, "mode": "cold", "files": contents, "seconds": left})
        run = gather(self._cold.events(time.monotonic() + left + _GRACE_SECONDS, self._check, "end"))
        return replace(run, output=self._process.output)

    def warm(self, scope: Iterable[str], seconds: float) -> None:
        """Collects these test files once, for `swap`."""
        deadline = time.monotonic() + seconds
        if not self.forks or self._start(deadline) or self._warmed or not self._cold:
            return
        self._warmed = True
        self._cold.send({"mode": "warm", "scope": sorted(scope)})
        self._warm = self._connect(deadline)

    def prepare(self, variants: Sequence[tuple[str, Sequence[Edit]]]) -> None:
        """Python compiles one function in no time, so there is nothing to gain from a batch."""

    def swap(
        self,
        path: str,
        edits: Sequence[Edit],
        tests: Sequence[str],
        limits: Sequence[float],
        new: bool,
        trace: bool = False,
    ) -> Run | None:
        """Runs tests with the edits swapped into live functions, until one fails. None if they need an import."""
        listed = [{"first": edit.first, "stop": edit.stop, "lines": edit.lines} for edit in edits]
        job = {"path": path, "edits": listed, "tests": tests, "limits": limits, "new": new, "trace": trace}
        if tests[0] == self._primed_for and not trace:
            run = self._ask(self._primed, {**job, "tests": tests[:1], "limits": limits[:1]})
            if run and not run.passed and self._primed and not self._primed.broken:
                return run
        run = self._ask(self._warm, job)
        if self._warm and self._warm.broken:
            self.close()
        return run

    def prime(self, test: str, seconds: float) -> None:
        """Runs this test's set-up once. A `swap` that begins with the test then starts from there."""
        if not self._warm or test == self._primed_for:
            return
        if self._primed:
            self._primed.close()
        deadline = time.monotonic() + 2 * seconds + _GRACE_SECONDS
        self._warm.send({"prime": test, "seconds": seconds})
        self._primed_for, self._primed = test, self._connect(deadline)

    def _connect(self, deadline: float) -> Wire | None:
        wire = self._listener.accept(self._process, deadline, self._check)
        if wire:
            list(wire.events(deadline, self._check, "ready"))
        return wire

    def _ask(self, wire: Wire | None, job: Event) -> Run | None:
        if not wire or wire.broken:
            return None
        wire.send(job)
        deadline = time.monotonic() + 3 * sum(job["limits"]) + 3 * _GRACE_SECONDS
        events = list(wire.events(deadline, self._check, "end"))
        return None if events and events[-1].get("verdict") == "declined" else gather(iter(events))

    def close(self) -> None:
        if self._started:
            self._process.stop()
            for connection in (self._cold, self._warm, self._primed, self._listener):
                if connection:
                    connection.close()
        self._cold = self._warm = self._primed = None
        self._primed_for = ""
        self._started = self._warmed = False

    def _start(self, deadline: float) -> Run | None:
        """Starts the sandbox unless it is up. If no pytest answers, returns what the command did instead."""
        if self._cold and not self._cold.broken:
            return None
        self.close()
        began = time.monotonic()
        self._process, self._listener = start_probed(self._sandbox, self._command, {}, {"mode": "serve"})
        self._started = True
        self._cold = self._listener.accept(self._process, deadline, self._check)
        if not self._cold:
            self.forks = False
            status = finish(self._process, deadline, self._check)
            return by_exit_status(self._sandbox, self._process, status, time.monotonic() - began)
        for event in self._cold.events(deadline, self._check, "ready"):
            if isinstance(event.get("imported"), list):
                self._imported = set(map(str, event["imported"]))
        return None
