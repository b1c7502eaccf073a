"""Runs the checks that are no test suite."""

import time

from worker.contract.check import Check, CheckRun, Finding, Kind
from worker.contract.patch import Files
from worker.runners.fresh import finish
from worker.runners.traces import Paths, diagnostics, plain
from worker.sandbox.sandbox import Sandbox
from worker.workspace.budget import Budget
from worker.workspace.copy import WorkingCopy


class Checkers:
    def __init__(self, sandbox: Sandbox, copy: WorkingCopy, budget: Budget) -> None:
        self._sandbox, self._copy, self._budget = sandbox, copy, budget

    def kind_of(self, check: Check, output: str = "") -> Kind | None:
        """By the tool that its command leads to, or else by what it printed. None if that is no known checker."""
        return check.kind

    def run(self, check: Check, files: Files, services: bool = True) -> CheckRun:
        """In a fresh process, with these files laid over the copy. Any thread may call this."""
        sandbox, began = self._sandbox, time.monotonic()
        caches = sandbox.caches(check.command)
        process = sandbox.start(
            check.command, files=files, variables=caches.variables, mounts=caches.mounts, services=services
        )
        status = finish(process, began + self._budget.left, self._budget.check)
        found = diagnostics(plain(process.output), Paths(self._copy.snapshot.files, check.folder))
        findings = tuple(Finding(path, line, message=words) for (path, line), words in found)
        return CheckRun(status, process.output, findings, time.monotonic() - began)

    def close(self) -> None:
        """Whatever was kept running starts anew, on the copy as it then is."""
