"""What the steps of one repair share: the request, its clock, the sandbox and the project's files."""

import os
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from index.errors import SargamError
from worker.branch import find_base, read_branch, repository_root
from worker.project import Command
from worker.request import Cancelled, Request
from worker.runners.command import own_pytest
from worker.runners.fresh import finish
from worker.runners.lane import Lane
from worker.sandbox.sandbox import Sandbox, open_sandbox
from worker.source import Source

_MOST_LANES = 8
_TEST_OR_CI = re.compile(
    r"(^|/)(tests?|\w*testcases|\w+_tests|test_?data|__tests__|\.github|\.ci|\.circleci)/|^testing/"
    r"|(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest|noxfile|setup)\.py$",
    re.IGNORECASE,
)


class Workspace:
    def __init__(self, sandbox: Sandbox, request: Request, base: str, began: float) -> None:
        self.request, self.sandbox, self.began = request, sandbox, began
        self.snapshot = snapshot = sandbox.snapshot
        self.branch = read_branch(snapshot, base, request.base is not None)
        folders = [snapshot.checkout / request.project.folder, snapshot.checkout]
        self.command = request.project.test or own_pytest(folders, request.variables)
        cores = min(len(os.sched_getaffinity(0)), _MOST_LANES)
        self.lanes = [Lane(sandbox, self.command, self.check) for _ in range(cores)]
        self.notes: list[str] = []
        self.test_files: set[str] = set()
        """Files seen to hold tests, whatever their names."""
        self.closed = threading.Event()
        self._sources: dict[str, Source | None] = {}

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
        process = self.sandbox.start(command, files=files, services=services)
        return finish(process, time.monotonic() + self.left, self.check), process.output

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            known = path in self.snapshot.files and path.endswith(".py")
            self._sources[path] = Source.decode(path, self.snapshot.read(path)) if known else None
        return self._sources[path]

    def sources_read(self) -> list[Source]:
        return [source for source in list(self._sources.values()) if source]

    def is_test(self, path: str) -> bool:
        return path in self.test_files or bool(_TEST_OR_CI.search(path))

    def editable(self, path: str) -> Source | None:
        """The file, if a fix may change it."""
        patterns = [form for glob in self.request.project.protected for form in (glob, glob.removeprefix("**/"))]
        protected = any(fnmatch(path, glob) or fnmatch(path, f"{glob.rstrip('/')}/*") for glob in patterns)
        return None if protected or self.is_test(path) else self.source(path)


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
        raise SargamError(f"{at.path} is not a Python file of this repository; point at one as FILE:LINE")
    if not 1 <= at.line <= (at.last_line or at.line) <= len(source.lines):
        raise SargamError(f"{at.path} has no line {at.last_line or at.line}; give one from 1 to {len(source.lines)}")
    if not workspace.editable(at.path):
        raise SargamError(f"{at.path} is a test or a protected file, which a fix never changes; point at other code")
