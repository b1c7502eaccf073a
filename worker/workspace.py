"""What the steps of one repair share: the request, its clock, the sandbox and the project's files."""

import os
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any

from index.errors import SargamError
from index.languages import PYTHON, language_of
from worker.branch import find_base, read_branch, repository_root
from worker.project import Command
from worker.report import Change
from worker.request import Cancelled, Request
from worker.runners.command import lacks_pytest, own_command
from worker.runners.command_lane import CommandLane, Ground, LeadsToPytest
from worker.runners.fresh import finish, run_fresh
from worker.runners.lane import Lane
from worker.runners.protocol import TestLane
from worker.runners.results import COMMAND, COMPILE_ERROR, Run
from worker.runners.tools import runner_for
from worker.sandbox.sandbox import Sandbox, open_sandbox
from worker.source import Source

_MOST_LANES = 8
_TEST_OR_CI = re.compile(
    r"(^|/)(tests?|\w*testcases|\w+_tests|test_?data|__tests__|\.github|\.ci|\.circleci)/|^testing/",
    re.IGNORECASE,
)


class Workspace:
    def __init__(self, sandbox: Sandbox, request: Request, base: str, began: float) -> None:
        self.request, self.sandbox, self.began = request, sandbox, began
        self.snapshot = snapshot = sandbox.snapshot
        self.branch = read_branch(snapshot, base, request.base is not None)
        self.command = request.project.test or own_command(
            snapshot.checkout, request.project.folder, snapshot.files, request.variables
        )
        self.notes: list[str] = []
        self.test_files: set[str] = set()
        """Files seen to hold tests, whatever their names."""
        self.failing_checks: dict[Command, bool] = {}
        """Whether each of the project's checks fails on the unpatched code, once that has been tried."""
        self.has_adopted = False
        self.closed = threading.Event()
        self._sources: dict[str, Source | None] = {}
        self.lanes: list[TestLane] = []
        self._open_lanes(pytest=any(re.search(r"\bpy\.?test\b(?![-/.])", word) for word in self.command))

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    @property
    def left(self) -> float:
        """Seconds of the budget that remain, less what cleaning up takes."""
        return self.request.budget - self.elapsed - min(1.0, self.request.budget / 10)

    def check(self) -> None:
        if self.closed.is_set() or self.request.cancelled():
            raise Cancelled

    def run(self, command: Command, files: Mapping[str, bytes], services: bool = True) -> tuple[int | None, str]:
        """Runs a command that is no test in a sandbox of its own, for its exit status and the end of its output."""
        caches = self.sandbox.caches(command)
        process = self.sandbox.start(
            command, files=files, variables=caches.variables, mounts=caches.mounts, services=services
        )
        return finish(process, time.monotonic() + self.left, self.check), process.output

    def first_run(self, seconds: float, **job: Any) -> Run:
        """Runs the unpatched tests. If the command turns out to need the other kind of lane, it gets that kind."""
        deadline = time.monotonic() + seconds
        try:
            run = self.lanes[0].run({}, seconds, **job)
        except LeadsToPytest:
            self._open_lanes(pytest=True)
            return self.lanes[0].run({}, deadline - time.monotonic(), **job)
        if lacks_pytest(run, self.command) and not self.request.project.test and self._uses_unittest_alone():
            start = ("-s", "tests") if self._has("tests/") and not self._has("tests/__init__.py") else ()
            self.command = (self.command[0] if self.command[1:] else "python3", "-m", "unittest", "discover", *start)
        elif self.lanes[0].forks or run.results[COMMAND].kind != COMPILE_ERROR:
            return run
        self._open_lanes(pytest=False, may_be_pytest=False)
        return self.lanes[0].run({}, deadline - time.monotonic(), **job)

    def _has(self, start: str) -> bool:
        prefix = f"{self.request.project.folder}/{start}".removeprefix("./")
        return any(path.startswith(prefix) for path in self.snapshot.files)

    def _uses_unittest_alone(self) -> bool:
        tests = [self.snapshot.read(path) for path in self.snapshot.files if re.search(r"(^|/)test[^/]*\.py$", path)]
        return bool(tests) and all(b"unittest" in test and b"pytest" not in test for test in tests)

    def _open_lanes(self, pytest: bool, may_be_pytest: bool = True) -> None:
        for lane in self.lanes:
            lane.close()
        # A service on the host cannot be had once for each core, and candidates would meet in it.
        cores = range(1 if self.request.ports else min(len(os.sched_getaffinity(0)), _MOST_LANES))
        if pytest:
            self.lanes = [Lane(self.sandbox, self.command, self.check) for _ in cores]
            return
        runner = runner_for(self.command, self.snapshot, self.request.project.folder)
        runner.notes = self.notes
        changed = [*self.branch.on_base, *self.branch.added]
        ground = Ground(runner, self.sandbox, self.check, lambda: self.left, self.editable, changed, may_be_pytest)
        self.lanes = [CommandLane(ground) for _ in cores]

    def afresh(self, files: Mapping[str, bytes], seconds: float, **job: Any) -> Run:
        """The user's command in a fresh process. Any thread may call this while the lanes are busy."""
        if isinstance(self.lanes[0], CommandLane):
            return self.lanes[0].afresh(files, seconds, **job)
        return run_fresh(self.sandbox, self.command, files, seconds, self.check, **job)

    def adopt(self, change: Change) -> None:
        """Makes the change part of the code under repair. The user's checkout is not touched."""
        for lane in self.lanes:
            lane.close()
        (self.snapshot.tree / change.path).write_bytes(change.after)
        self.has_adopted = True
        self._sources.pop(change.path, None)
        self.branch.forget(change.path)

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            known = path in self.snapshot.files and language_of(path)
            self._sources[path] = Source.decode(path, self.snapshot.read(path)) if known else None
        return self._sources[path]

    def sources_read(self) -> list[Source]:
        return [source for source in list(self._sources.values()) if source]

    def is_test(self, path: str) -> bool:
        return path in self.test_files or is_test_path(path)

    def in_test(self, path: str, line: int) -> bool:
        """Also true of a test that shares its file with the code."""
        return self.is_test(path) or bool((source := self.source(path)) and line in source.syntax.test_lines)

    def editable(self, path: str) -> Source | None:
        """The file, if a fix may change it."""
        patterns = [form for glob in self.request.project.protected for form in (glob, glob.removeprefix("**/"))]
        protected = any(fnmatch(path, glob) or fnmatch(path, f"{glob.rstrip('/')}/*") for glob in patterns)
        return None if protected or self.is_test(path) else self.source(path)


@lru_cache(maxsize=2**14)
def is_test_path(path: str) -> bool:
    language = language_of(path) or PYTHON
    return bool(_TEST_OR_CI.search(path) or re.search(language.tests, path.lower() if language is PYTHON else path))


@contextmanager
def open_workspace(checkout: Path, request: Request) -> Iterator[Workspace]:
    began = request.began or time.monotonic()
    root = repository_root(checkout)
    base = find_base(root, request.base)
    with open_sandbox(root, request) as sandbox:
        workspace = Workspace(sandbox, request, base, began)
        try:
            _check_place(workspace)
            yield workspace
        finally:
            workspace.closed.set()
            for lane in workspace.lanes:
                lane.close()


def _check_place(workspace: Workspace) -> None:
    if not (at := workspace.request.at):
        return
    source = workspace.source(at.path)
    if not source:
        raise SargamError(f"{at.path} is no source file that Sargam can read here; point at one as FILE:LINE")
    if not 1 <= at.line <= (at.last_line or at.line) <= len(source.lines):
        raise SargamError(f"{at.path} has no line {at.last_line or at.line}; give one from 1 to {len(source.lines)}")
    if not workspace.editable(at.path):
        raise SargamError(f"{at.path} is a test or a protected file, which a fix never changes; point at other code")
