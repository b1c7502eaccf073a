"""The quick stages of validation: a candidate compiles, passes the failing tests, and passes those that cover it."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Literal

from worker.candidate import Candidate
from worker.confirm import targets_pass
from worker.reproduce import Failure
from worker.runners.lane import Lane
from worker.runners.results import Line, Run, file_of
from worker.source import Source
from worker.syntax import text
from worker.workspace import Workspace

Screening = Literal["invalid", "failed", "hung", "passed"]

_LEAST_SECONDS = 0.05
_SECONDS_IF_HUNG = 0.1
_MOST_RETRACED = 30
_QUICK_SUITE_SECONDS = 3
_SLACK = 4
_PATIENT_SLACK = 15


class Funnel:
    def __init__(self, workspace: Workspace, failure: Failure) -> None:
        self._workspace, self._failure = workspace, failure
        self._targets = list(failure.names)
        """Ordered so that the test that last stopped a candidate comes first."""
        self._watched: list[str] = []
        """Passing tests that some candidate broke, the latest first."""
        self._alone: dict[str, bool] = {}
        self._scope = sorted(set(map(file_of, failure.names or list(failure.passing)[:1])))
        results = failure.baseline.results
        if failure.suite_seconds < _QUICK_SUITE_SECONDS:
            self._scope = sorted(set(map(file_of, results)))
        others = [test for test in failure.baseline.passed if file_of(test) in self._scope]
        spent = accumulate(results[test].seconds + 0.001 for test in others)
        self._others = [test for test, total in zip(others, spent, strict=True) if total < _QUICK_SUITE_SECONDS / 2]
        """As many of the passing tests as a survivor can afford to run."""
        self._needs_import = any(target.collector for target in failure.targets)

    def watch(self, tests: tuple[str, ...]) -> None:
        known = [test for test in tests if test in self._failure.baseline.results and "::" in test]
        self._watched = list(dict.fromkeys([*known[:3], *self._watched]))[:12]

    def screen(self, lane: Lane, candidate: Candidate, patient: bool) -> Screening:
        targets = list(self._targets)
        if self._needs_import:
            run = self._import(lane, candidate, None, patient)
            return _screening(run, targets_pass(self._failure, run))
        if targets:
            run = self._run(lane, candidate, targets, patient, new=not patient)
            passed = set(run.passed)
            if killer := next((test for test in targets if test not in passed), None):
                self._targets = [killer, *(test for test in targets if test != killer)]
                return _screening(run, False)
        # Coverage says nothing about a line that runs on import.
        rest = [test for test in self._others if test not in self._failure.passing or not candidate.swappable]
        for tests in (self._watched, self._covering(candidate), rest):
            passed = set(self._run(lane, candidate, tests, True, new=False).passed) if tests else set()
            killer = next((test for test in tests if test not in passed), None)
            if killer and self._stands_alone(lane, killer):
                self.watch((killer,))
                return "failed"
        return "passed"

    def disables(self, lane: Lane, candidate: Candidate) -> bool:
        """Whether the tests stop reaching a statement of the edited function, other than one that reports an error."""
        site, failure = candidate.site, self._failure
        function = site.source.syntax.function(site.line)
        before = {target.test: target.lines for target in failure.targets if target.lines}
        before |= {test: tuple(failure.passing[test]) for test in self._covering(candidate)[:_MOST_RETRACED]}
        if not function or not before or not candidate.swappable or self._needs_import:
            return False
        limits = [self._limit(test, True) * _SLACK for test in before]
        run = lane.swap(site.source.path, candidate.edits, list(before), limits, new=False, trace=True)
        if not run or len(run.passed) < len(before):
            return False

        def reached(source: Source, traces: Iterable[Iterable[Line]]) -> set[str]:
            numbers = {line for trace in traces for path, line in trace if path == source.path}
            return {source.line(line).strip() for line in numbers}

        old = reached(site.source, before.values()) & {line.strip() for line in text(function).splitlines()}
        lost = old - reached(candidate.fixed_source, (result.lines for result in run.results.values()))
        edited = {line.strip() for line in candidate.old_code.splitlines()}
        if candidate.adds_condition:
            # A new guard is meant to keep the test from the line that crashed.
            crashed = (line for target in failure.targets for path, line in target.frames if path == site.source.path)
            edited |= {site.source.line(line).strip() for line in crashed}
        return bool(lost - edited) and not any(line.startswith(("raise", "except")) for line in lost)

    def _stands_alone(self, lane: Lane, test: str) -> bool:
        """A test that needs others to run before it fails here with any candidate, and proves nothing."""
        if test not in self._alone:
            seconds = min(2 + 3 * self._failure.suite_seconds, self._workspace.left)
            self._alone[test] = test in lane.run({}, seconds, tests=[test], scope=[file_of(test)]).passed
        return self._alone[test]

    def _covering(self, candidate: Candidate) -> list[str]:
        statement = candidate.site.statement
        lines = {(candidate.site.source.path, line) for line in (statement.lines if statement else ())}
        passing = self._failure.passing
        return [test for test in passing if file_of(test) in self._scope and not lines.isdisjoint(passing[test])]

    def _run(self, lane: Lane, candidate: Candidate, tests: list[str], patient: bool, new: bool) -> Run:
        if candidate.swappable:
            lane.warm(self._scope, self._workspace.left)
            limits = [min(self._limit(test, patient), max(self._workspace.left, 0.1) / 4) for test in tests]
            if run := lane.swap(candidate.site.source.path, candidate.edits, tests, limits, new):
                return run
        return self._import(lane, candidate, tests, patient)

    def _import(self, lane: Lane, candidate: Candidate, tests: list[str] | None, patient: bool) -> Run:
        change, failure = candidate.change, self._failure
        scope = list(dict.fromkeys(map(file_of, tests or failure.names)))
        seconds = min(2 + 3 * failure.suite_seconds * (4 if patient else 1), self._workspace.left)
        hang = max(self._limit(test, patient) for test in tests) * 3 + 1 if tests else seconds / 2
        # After a broken import is mended, tests come to light that fail for other reasons.
        tolerant = tests is None and bool(failure.excused.difference(failure.names))
        return lane.run(
            {change.path: change.after},
            seconds,
            tests=tests,
            scope=[] if "conftest.py" in scope else scope,
            hang=hang,
            after_failure=None if tolerant else 0,
            must_compile=True,
        )

    def _limit(self, test: str, patient: bool) -> float:
        result = self._failure.baseline.results[test]
        seconds = _SECONDS_IF_HUNG if result.hung else _LEAST_SECONDS + _SLACK * result.seconds
        return seconds * (_PATIENT_SLACK if patient else 1)


def _screening(run: Run, passed: bool) -> Screening:
    if run.invalid:
        return "invalid"
    hung = run.status is None or any(result.hung for result in run.results.values())
    return "passed" if passed else "hung" if hung else "failed"
