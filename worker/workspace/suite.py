"""Runs one test command: on a lane for each core, or afresh."""

import os
import re
import time
from typing import Any

from worker.contract.check import Command
from worker.contract.patch import Files
from worker.contract.results import COMMAND, COMPILE_ERROR, Run, file_of
from worker.runners.command import lacks_pytest, own_command
from worker.runners.command_lane import CommandLane, LaneContext, LeadsToPytest
from worker.runners.fresh import run_fresh
from worker.runners.lane import Lane
from worker.runners.protocol import TestLane
from worker.runners.tools import runner_for
from worker.runners.tools.runner import Runner
from worker.sandbox.sandbox import Sandbox
from worker.workspace.budget import Budget
from worker.workspace.copy import WorkingCopy

_MOST_LANES = 8
_NO_REPOSITORY = re.compile(r"(?i)not a git repo|InvalidGitRepository|unable to detect version|\bgit\b.*status 12[89]")


def selection(tests: list[str]) -> dict[str, Any]:
    """The fields of a job that runs just these tests, and all of any file that stands among them."""
    only = None if any("::" not in test for test in tests) and tests != [COMMAND] else tests
    return {"tests": only, "scope": [] if "conftest.py" in tests else list(dict.fromkeys(map(file_of, tests)))}


class Suite:
    def __init__(self, sandbox: Sandbox, copy: WorkingCopy, budget: Budget, notes: list[str]) -> None:
        self._sandbox, self._copy, self._budget, self._notes = sandbox, copy, budget, notes
        self._is_guessed = False
        self._runner: Runner | None = None
        self.command = sandbox.project.test
        self._lanes: list[TestLane] = []

    @property
    def lanes(self) -> list[TestLane]:
        """A repair of other checks has no need of any until its final run."""
        if not self._lanes:
            self.use(self.command)
        return self._lanes

    def use(self, command: Command) -> None:
        """Without a command, the one that the project's files suggest."""
        snapshot, request = self._copy.snapshot, self._sandbox.request
        self._is_guessed = not command
        self.command = command or own_command(
            snapshot.checkout, request.project.folder, snapshot.files, request.variables
        )
        self._open_lanes(pytest=any(re.search(r"\bpy\.?test\b(?![-/.])", word) for word in self.command))

    def rule_out(self, command: Command) -> None:
        """That command is no test suite, even if it was given as one."""
        if self.command == command:
            self.close()
            configured = self._sandbox.project.test
            self.command, self._lanes = () if configured == command else configured, []

    @property
    def is_opaque(self) -> bool:
        """Whether the command is none of the test runners that Sargam knows."""
        return not self.is_pytest and type(self._runner) is Runner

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
        if not (lacks_pytest(run, self.command) and self.fall_back_on_unittest()):
            if self.lanes[0].forks or COMMAND not in run.results or run.results[COMMAND].kind != COMPILE_ERROR:
                return run
            self._open_lanes(pytest=False, may_be_pytest=False)
        return self.lanes[0].run({}, deadline - time.monotonic(), **job)

    def fall_back_on_unittest(self) -> bool:
        """False unless pytest was only a guess, and the tests do without it."""
        if not self._is_guessed or not self._uses_unittest_alone():
            return False
        start = ("-s", "tests") if self._has("tests/") and not self._has("tests/__init__.py") else ()
        self.command = (self.command[0] if self.command[1:] else "python3", "-m", "unittest", "discover", *start)
        self._open_lanes(pytest=False, may_be_pytest=False)
        return True

    def rerun(self, tests: list[str], files: Files, seconds: float, lane: int = 0, **job: Any) -> Run:
        """Runs these tests alone. A file that could not be imported stands for all of its tests."""
        return self.lanes[lane].run(files, seconds, **selection(tests), **job)

    def afresh(self, files: Files, seconds: float, **job: Any) -> Run:
        """The command in a fresh process. Any thread may call this while the lanes are busy."""
        if isinstance(self.lanes[0], CommandLane):
            return self.lanes[0].afresh(files, seconds, **job)
        return run_fresh(self._sandbox, self.command, files, seconds, self._budget.check, **job)

    def close(self) -> None:
        """The lanes start anew, on the copy as it then is, if they are used again."""
        for lane in self._lanes:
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
            self._lanes = [Lane(sandbox, self.command, budget.check) for _ in cores]
            return
        self._runner = runner = runner_for(self.command, copy.snapshot, sandbox.project.folder)
        runner.notes = self._notes
        changed = copy.branch.paths
        context = LaneContext(runner, sandbox, budget.check, lambda: budget.left, copy.editable, changed, may_be_pytest)
        self._lanes = [CommandLane(context) for _ in cores]
