"""Screens one candidate against more and more tests, the likeliest to fail first."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Literal

from index.parsing.source import Source
from index.parsing.syntax import text
from worker.contract.candidate import Candidate
from worker.contract.diagnosis import Diagnosis
from worker.contract.outcome import Behaviour, Outcomes
from worker.contract.patch import Patch
from worker.contract.results import Line, Run, file_of
from worker.runners.protocol import TestLane
from worker.validate.confirm import targets_pass
from worker.workspace import Workspace

Screening = Literal["invalid", "failed", "hung", "passed"]

_LEAST_SECONDS = 0.03
_SECONDS_IF_HUNG = 0.06
_MOST_RETRACED = 30
_MOST_WATCHED = 12
_QUICK_SUITE_SECONDS = 3
_SURVIVOR_SECONDS = 0.5
_SLACK = 4
_PATIENT_SLACK = 25
_SHARE_FOR_WAITING = 0.1
_WORTH_PRIMING = 12
"""How many candidates a test has to stop, beyond those that the primed one stops, to take its place."""


class Funnel:
    def __init__(self, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes) -> None:
        self._workspace, self._diagnosis, self._outcomes = workspace, diagnosis, outcomes
        self._failure = failure = diagnosis.failure
        self._stopped = Counter(dict.fromkeys(failure.names, 0))
        """How many candidates each failing test has stopped."""
        self._primed: dict[TestLane, str] = {}
        self._watched: list[str] = []
        """Passing tests that some candidate broke, the latest first."""
        self._waited_in_vain = 0.0
        self._alone: dict[str, bool] = {}
        self._scope = sorted(set(map(file_of, (*failure.spoilers, *failure.names) or list(failure.passing)[:1])))
        results = failure.baseline.results
        if failure.suite_seconds < _QUICK_SUITE_SECONDS:
            self._scope = sorted(set(map(file_of, results)))
        others = [test for test in failure.baseline.passed if file_of(test) in self._scope]
        spent = accumulate(results[test].seconds + 0.001 for test in others)
        self._others = [test for test, total in zip(others, spent, strict=True) if total < _SURVIVOR_SECONDS]
        """As many of the passing tests as a survivor can afford to run."""
        self._needs_import = any(target.collector for target in failure.targets)

    def screen_patch(self, lane: TestLane, patch: Patch, patient: bool) -> Screening:
        """Any patch, against the failing tests, on code that is imported anew."""
        tests = None if self._needs_import else [*self._failure.spoilers, *self._failure.names]
        run = self._import(lane, patch, tests, patient)
        return _screening(run, targets_pass(self._failure, run))

    def screen_targets(self, lane: TestLane, candidate: Candidate, patient: bool) -> Screening:
        if self._needs_import:
            return self.screen_patch(lane, candidate.patch, patient)
        if targets := [*self._failure.spoilers, *self._in_order(lane, candidate)]:
            run = self._run(lane, candidate, targets, patient, new=not patient)
            if _hung(run) and not patient and self._worth_waiting():
                began = self._workspace.budget.elapsed
                run = self._run(lane, candidate, targets, True, new=False)
                self._waited_in_vain += (self._workspace.budget.elapsed - began) * _hung(run)
            if killer := _first_not_passed(targets, run):
                # A test that is tried later has stopped only what the first let through, so it counts for more.
                self._stopped[killer] += 0 if run.invalid else 1 if killer == targets[0] else 3
                return _screening(run, False)
        return "passed"

    def screen(self, lane: TestLane, candidate: Candidate, patient: bool) -> Screening:
        screening = self.screen_targets(lane, candidate, patient)
        if screening != "passed" or self._needs_import:
            return screening
        # Coverage says nothing about a line that runs on import.
        rest = [test for test in self._others if test not in self._failure.passing or not candidate.swappable]
        broken = (test for _, each in list(self._outcomes.judged.values()) for test in each.broken[:3])
        known = (test for test in broken if test in self._failure.baseline.results and "::" in test)
        for tests in (list(dict.fromkeys([*known, *self._watched]))[:_MOST_WATCHED], self._covering(candidate), rest):
            killer = tests and _first_not_passed(tests, self._run(lane, candidate, tests, True, new=False))
            if killer and self._stands_alone(lane, killer):
                self._watched = [killer, *self._watched[:_MOST_WATCHED]]
                return "failed"
        return "passed"

    def _worth_waiting(self) -> bool:
        """A test that failed early says little of how long it takes to pass, so lateness can be good news."""
        ended = not any(target.hung for target in self._failure.targets)
        return ended and self._waited_in_vain < _SHARE_FOR_WAITING * self._workspace.budget.elapsed

    def _in_order(self, lane: TestLane, candidate: Candidate) -> list[str]:
        """The tests to mend, beginning with one that has stopped many candidates, for which the lane is primed."""
        primed = self._primed.get(lane)
        names = [target.test for target in self._diagnosis.within_reach(candidate.site)]
        names.sort(key=lambda test: -self._stopped[test] - _WORTH_PRIMING * (test == primed))
        rival = names and names[0] != primed and self._stopped[names[0]] > self._stopped[primed or ""] + 3
        if rival and candidate.swappable:
            lane.warm(self._scope, self._workspace.budget.left)
            lane.prime(names[0], min(self._limit(names[0], False) + 0.3, max(self._workspace.budget.left, 0.1) / 4))
            self._primed[lane] = names[0]
        return names

    def gets_further(self, lane: TestLane, candidate: Candidate) -> bool:
        """Whether the error that the candidate answers is gone, and another, elsewhere, has come to light."""
        tests = None if self._needs_import else list(self._failure.names)
        run = self._import(lane, candidate.patch, tests, True, to_the_end=True)
        path = candidate.site.source.path
        edited = {(path, edit.first + row) for edit in candidate.edits for row in range(len(edit.lines))}
        before = {target.message for target in self._failure.targets}
        after = [run.results[test] for test in run.failed]
        own_fault = any(result.message not in before and edited.intersection(result.frames[-1:]) for result in after)
        return run.complete and not own_fault and bool(before - {result.message for result in after})

    def behaviour(self, lane: TestLane, candidate: Candidate) -> Behaviour:
        site, failure = candidate.site, self._failure
        function, statement = site.source.syntax.function(site.line), site.statement
        covering = self._covering(candidate)[:_MOST_RETRACED]
        before = {target.test: target.lines for target in self._diagnosis.within_reach(site) if target.lines}
        before |= {test: tuple(failure.passing[test]) for test in covering}
        if not function or not statement or not before or not candidate.swappable or self._needs_import:
            return Behaviour()
        limits = [self._limit(test, True) * _SLACK for test in before]
        run = lane.swap(site.source.path, candidate.edits, list(before), limits, new=False, trace=True)
        if not run or len(run.passed) < len(before) or not any(result.lines for result in run.results.values()):
            return Behaviour()

        def reached(source: Source, trace: Iterable[Line]) -> set[str]:
            return {source.line(line).strip() for path, line in trace if path == source.path}

        kept = _stripped(text(function)) - _stripped(candidate.old_code)
        old = {test: reached(site.source, trace) & kept for test, trace in before.items()}
        new = {test: reached(candidate.fixed_source, run.results[test].lines) for test in before}
        ever = set().union(*new.values())
        lost = set().union(*old.values()) - ever
        if candidate.adds_condition:
            # A new guard is meant to keep the test from the line that crashed.
            lost -= reached(site.source, (place for target in failure.targets for place in target.frames))
        is_condition = statement.node.type in ("if_statement", "elif_clause") and candidate.old_code
        block = statement.node.child_by_field_name("consequence") if is_condition else None
        return Behaviour(
            disables=bool(lost) and not any(line.startswith(("raise", "except", "throw")) for line in lost),
            diverts=sum(old[test] != new[test] & kept for test in covering) / (len(covering) + 1),
            never_holds=bool(block and candidate.new_code) and _stripped(text(block)).isdisjoint(ever),
            samples=run.samples,
        )

    def _stands_alone(self, lane: TestLane, test: str) -> bool:
        """A test that needs others to run before it fails here with any candidate, and proves nothing."""
        if test not in self._alone:
            seconds = min(2 + 3 * self._failure.suite_seconds, self._workspace.budget.left)
            self._alone[test] = test in lane.run({}, seconds, tests=[test], scope=[file_of(test)]).passed
        return self._alone[test]

    def _covering(self, candidate: Candidate) -> list[str]:
        statement = candidate.site.statement
        lines = {(candidate.site.source.path, line) for line in (statement.lines if statement else ())}
        passing = self._failure.passing
        return [test for test in passing if file_of(test) in self._scope and not lines.isdisjoint(passing[test])]

    def _run(self, lane: TestLane, candidate: Candidate, tests: list[str], patient: bool, new: bool) -> Run:
        if candidate.swappable:
            lane.warm(self._scope, self._workspace.budget.left)
            most = max(self._workspace.budget.left, 0.1) / 4
            limits = [min(self._limit(test, patient), most) for test in tests]
            if run := lane.swap(candidate.site.source.path, candidate.edits, tests, limits, new):
                return run
        return self._import(lane, candidate.patch, tests, patient)

    def _import(
        self, lane: TestLane, patch: Patch, tests: list[str] | None, patient: bool, to_the_end: bool = False
    ) -> Run:
        failure = self._failure
        scope = list(dict.fromkeys(map(file_of, tests or failure.names)))
        seconds = min(2 + 3 * failure.suite_seconds * (4 if patient else 1), self._workspace.budget.left)
        hang = max(self._limit(test, patient) for test in tests) * 3 + 1 if tests else seconds / 2
        # After a broken import is mended, tests come to light that fail for other reasons.
        tolerant = tests is None and bool(self._workspace.request.targets or failure.excused.difference(failure.names))
        return lane.run(
            patch.files,
            seconds,
            tests=tests,
            scope=[] if "conftest.py" in scope else scope,
            hang=hang,
            after_failure=None if tolerant or to_the_end else 0,
            must_compile=True,
        )

    def _limit(self, test: str, patient: bool) -> float:
        result = self._failure.baseline.results[test]
        seconds = _SECONDS_IF_HUNG if result.hung else _LEAST_SECONDS + _SLACK * result.seconds
        return seconds * (_PATIENT_SLACK if patient else 1)


def _stripped(code: str) -> set[str]:
    return {line.strip() for line in code.splitlines()}


def _first_not_passed(tests: list[str], run: Run) -> str | None:
    passed = set(run.passed)
    return next((test for test in tests if test not in passed), None)


def _screening(run: Run, passed: bool) -> Screening:
    if run.invalid:
        return "invalid"
    return "passed" if passed else "hung" if _hung(run) else "failed"


def _hung(run: Run) -> bool:
    return not run.invalid and (run.status is None or any(result.hung for result in run.results.values()))
