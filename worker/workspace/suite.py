"""Runs one test command: on a lane for each core, or afresh."""

import os
import re
import time
from typing import Any

from worker.contract.check import Command
from worker.contract.patch import Files
from worker.contract.results import COMMAND, COMPILE_ERROR, Run
from worker.runners.command import lacks_pytest, own_command
from worker.runners.command_lane import CommandLane, LaneContext, LeadsToPytest
from worker.runners.fresh import run_fresh
from worker.runners.lane import Lane
from worker.runners.protocol import TestLane
from worker.runners.tools import runner_for
from worker.sandbox.sandbox import Sandbox
from worker.workspace.budget import Budget
from worker.workspace.copy import WorkingCopy

_MOST_LANES = 8
_NO_REPOSITORY = re.compile(r"(?i)not a git repo|InvalidGitRepository|unable to detect version|\bgit\b.*status 12[89]")


class Suite:
    def __init__(self, sandbox: Sandbox, copy: WorkingCopy, budget: Budget, notes: list[str]) -> None:
        self._sandbox, self._copy, self._budget, self._notes = sandbox, copy, budget, notes
        self._is_guessed = False
        self.command: Command = ()
        self.lanes: list[TestLane] = []

    def use(self, command: Command) -> None:
        """Without a command, the one that the project's files suggest."""
        snapshot, request = self._copy.snapshot, self._sandbox.request
        self._is_guessed = not command
        self.command = command or own_command(
            snapshot.checkout, request.project.folder, snapshot.files, request.variables
        )
        self._open_lanes(pytest=any(re.search(r"\bpy\.?test\b(?![-/.])", word) for word in self.command))

    @property
    def is_pytest(self) -> bool:
        return isinstance(self.lanes[0], Lane)

    def first_run(self, seconds: float, **job: Any) -> Run:
        """Runs the unpatched tests. If the command turns out to need the other kind of lane, it gets that kind."""
        deadline = time.monotonic() + seconds
        try:
            run = self.lanes[0].run({}, seconds, **job)
            said = run.output + "".join(result.message for result in run.results.values())
            if run.failed and not self._sandbox.tests_need_git and _NO_REPOSITORY.search(said):
                self._sandbox.tests_need_git = True
                self.close()
                return self.first_run(deadline - time.monotonic(), **job)
        except LeadsToPytest:
            self._open_lanes(pytest=True)
            return self.lanes[0].run({}, deadline - time.monotonic(), **job)
        if lacks_pytest(run, self.command) and self._is_guessed and self._uses_unittest_alone():
            start = ("-s", "tests") if self._has("tests/") and not self._has("tests/__init__.py") else ()
            self.command = (self.command[0] if self.command[1:] else "python3", "-m", "unittest", "discover", *start)
        elif self.lanes[0].forks or COMMAND not in run.results or run.results[COMMAND].kind != COMPILE_ERROR:
            return run
        self._open_lanes(pytest=False, may_be_pytest=False)
        return self.lanes[0].run({}, deadline - time.monotonic(), **job)

    def afresh(self, files: Files, seconds: float, **job: Any) -> Run:
        """The command in a fresh process. Any thread may call this while the lanes are busy."""
        if isinstance(self.lanes[0], CommandLane):
            return self.lanes[0].afresh(files, seconds, **job)
        return run_fresh(self._sandbox, self.command, files, seconds, self._budget.check, **job)

    def close(self) -> None:
        """The lanes start anew, on the copy as it then is, if they are used again."""
        for lane in self.lanes:
            lane.close()

    def _has(self, start: str) -> bool:
        prefix = f"{self._sandbox.project.folder}/{start}".removeprefix("./")
        return any(path.startswith(prefix) for path in self._copy.snapshot.files)

    def _uses_unittest_alone(self) -> bool:
        snapshot = self._copy.snapshot
        tests = [snapshot.read(path) for path in snapshot.files if re.search(r"(^|/)test[^/]*\.py$", path)]
        return bool(tests) and all(b"unittest" in test and b"pytest" not in test for test in tests)

    def _open_lanes(self, pytest: bool, may_be_pytest: bool = True) -> None:
        self.close()
        sandbox, copy, budget = self._sandbox, self._copy, self._budget
        # A service on the host cannot be had once for each core, and candidates would meet in it.
        cores = range(1 if sandbox.request.ports else min(os.process_cpu_count() or 1, _MOST_LANES))
        if pytest:
            self.lanes = [Lane(sandbox, self.command, budget.check) for _ in cores]
            return
        runner = runner_for(self.command, copy.snapshot, sandbox.project.folder)
        runner.notes = self._notes
        changed = [*copy.branch.on_base, *copy.branch.added]
        context = LaneContext(runner, sandbox, budget.check, lambda: budget.left, copy.editable, changed, may_be_pytest)
        self.lanes = [CommandLane(context) for _ in cores]
