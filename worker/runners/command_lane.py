"""A lane for any test command but pytest."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from index.parsing.importing import with_imports
from index.parsing.source import Edit, Source
from worker.contract.patch import Files
from worker.contract.results import COMMAND, COMPILE_ERROR, Line, Result, Run, file_of
from worker.runners.builds import Builds, Program
from worker.runners.marking import Marking, marks
from worker.runners.precheck import Precheck
from worker.runners.reach import within_reach
from worker.runners.shell import Completed, Shell
from worker.runners.tools.compiled import CompiledRunner
from worker.runners.tools.runner import STOPPED, Job, Runner
from worker.runners.traces import diagnosed
from worker.sandbox.sandbox import Sandbox

_BATCH = 96
_INVALID = Run(status=1, invalid=True)
_TRACING_SECONDS = 3.0
_RETRACING_SECONDS = 1.5
_START_UP_SECONDS = 0.06


class LeadsToPytest(Exception):
    """The command turned out to start pytest, which has a lane of its own."""


@dataclass
class LaneContext:
    """What the lanes of one repair share."""

    runner: Runner
    sandbox: Sandbox
    check: Callable[[], None]
    left: Callable[[], float]
    editable: Callable[[str], Source | None]
    changed: Iterable[str]
    """The files that the branch touched."""
    may_be_pytest: bool
    known: dict[str, Result] = field(default_factory=dict)
    """The command's own results on the unpatched code."""
    pause: float = 0.0
    """For how long the command is silent in a healthy run."""
    took: dict[str, float] = field(default_factory=dict)
    """How long each test takes when it runs alone."""
    compiles: bool = True
    """False once tests have behaved otherwise outside the command than in it."""


class CommandLane:
    forks = True

    def __init__(self, context: LaneContext) -> None:
        self._context, self._runner = context, context.runner
        self._shell = Shell(context.sandbox, context.runner.command, context.check)
        self._lock = threading.Lock()
        self._prechecked: dict[tuple[Source, tuple[Edit, ...]], bool] = {}
        self.close()

    @property
    def batch(self) -> int:
        branches = isinstance(self._runner, CompiledRunner) and self._runner.branching
        return _BATCH if branches and self._context.compiles else 1

    def run(self, files: Files, seconds: float, **job: Any) -> Run:
        tests = tuple(job.get("tests") or job.get("scope") or ())
        hang = job.get("hang") or 0.0
        if job.get("must_compile") and not self._plausible(files):
            return _INVALID
        with self._lock:
            if job.get("trace"):
                return self._trace(self._marked(tests), tests, [min(hang or seconds, seconds)] * len(tests), seconds)
            if "wanted" in job:
                named = tuple(job["wanted"]) if job.get("only_wanted") else tests
                return self._first_run(seconds, Job(named, hang, first=True), job.get("import_hang"))
            edited = {path: content for path, content in files.items() if content and self._context.editable(path)}
            direct = job.get("tests") and len(edited) == len(files)
            if direct and (run := self._compiled(edited, tests, min(hang or seconds, seconds))):
                return run
            if self._mending:
                # The run that failed to compile says nothing of how long one takes that compiles.
                seconds, hang = max(seconds, self._context.left() / 3), 0
            run = self._command(files, seconds, Job(tests, hang, until_failure=job.get("after_failure") == 0))
            if not files:
                self._context.took |= dict.fromkeys(tests, run.seconds)
            return run

    def afresh(self, files: Files, seconds: float, **job: Any) -> Run:
        """The command itself, in a new process, on a tree that is as it was but for the build's caches."""
        with self._lock:
            if self._context.sandbox.project.services:
                self.close()
            tests = tuple(job.get("tests") or job.get("scope") or ())
            return self._command(files, seconds, Job(tests, job.get("hang") or 0.0), silence=seconds / 2)

    def warm(self, scope: Iterable[str], seconds: float) -> None:
        """Builds happen when they are first needed, and stay warm from then on."""

    def prime(self, test: str, seconds: float) -> None:
        """No test's set-up is shared here."""

    def prepare(self, variants: Sequence[tuple[str, Sequence[Edit]]]) -> None:
        sources = ((self._context.editable(path), tuple(edits)) for path, edits in variants)
        found = [(source, edits) for source, edits in sources if source]
        self._prechecked = {each: self._plausible({each[0].path: each[0].apply(each[1])}) for each in found}
        with self._lock:
            if self._context.known and (builds := self._builds({}, list(self._context.known)[:1])):
                builds.expect(each for each in found if self._prechecked[each])

    def swap(
        self,
        path: str,
        edits: Sequence[Edit],
        tests: Sequence[str],
        limits: Sequence[float],
        new: bool,
        trace: bool = False,
    ) -> Run | None:
        source, took = self._context.editable(path), self._context.took
        if not source or self._mending:
            return None
        variant, content = (source, tuple(edits)), source.apply(edits)
        if not self._prechecked.get(variant, variant not in self._prechecked and self._plausible({path: content})):
            return _INVALID
        # Where every failing test hangs, nothing has been timed.
        start_up = min(took.values(), default=_START_UP_SECONDS if self._is_direct(tests) else self._context.pause)
        limits = [limit + 1.5 * took.get(test, start_up) for test, limit in zip(tests, limits, strict=True)]
        with self._lock:
            if trace:
                affordable = start_up * (len(tests) if self._runner.selects else 1) < _RETRACING_SECONDS
                content = with_imports(source, content, keep_lines=True)
                content = self._runner.sampled(source, Source(path, content), edits[0].first)
                marking = Marking([Source(path, content)] if source.language.marker else [])
                return self._trace(marking, tests, limits, sum(limits), {path: content}) if affordable else None
            if builds := self._builds({path: content}, tests):
                program = builds.program(variant, tests[0])
                return _as_run(builds.test(program, tests, limits)) if program else _INVALID
            seconds = sum(limits) - 1.5 * start_up * (len(tests) - 1)
            job = Job(tuple(tests), 0.2 + seconds, until_failure=True)
            files = {path: with_imports(source, content, keep_lines=True)}
            return self._command(files, 2 + 3 * seconds + 2 * self._context.pause, job, processor=seconds)

    def close(self) -> None:
        self._shell.close()
        self._own_builds: Builds | None = None
        self._pristine = False
        """Whether what the command last built here is the unpatched code."""
        self._precheck = Precheck(self._context.sandbox.snapshot)
        self._marking: Marking | None = None

    @property
    def _mending(self) -> bool:
        return any(result.kind == COMPILE_ERROR for result in self._context.known.values())

    def _plausible(self, files: Files) -> bool:
        return all(self._precheck.passes(path, content, self._mending) for path, content in files.items() if content)

    def _is_direct(self, tests: Sequence[str]) -> bool:
        runner = self._runner
        direct = isinstance(runner, CompiledRunner) and all(
            "::" in test and runner.unit(test) is not None for test in tests
        )
        return direct and self._context.compiles

    def _builds(self, files: Mapping[str, bytes], tests: Sequence[str]) -> Builds | None:
        """None unless these tests can be run without the command."""
        runner, context = self._runner, self._context
        if not isinstance(runner, CompiledRunner) or not runner.takes(files) or not self._is_direct(tests):
            return None
        if not self._own_builds or not self._shell.up:
            runner.set_up(self._shell, self._pristine and self._shell.up, context.left())
            self._own_builds = Builds(runner, self._shell, context.left)
        return self._own_builds

    def _first_run(self, seconds: float, job: Job, patience: float | None) -> Run:
        context = self._context
        silence = job.hang if self._runner.reports_progress else patience
        run = self._command({}, seconds, job, silence=silence)
        context.known = dict(run.results)
        suspects = [test for test, result in run.results.items() if result.hung]
        if len(suspects) > 1 and not run.complete and (builds := self._builds({}, suspects)):
            # The command could not say which of these hangs.
            results = {test: result for test, result in run.results.items() if test not in suspects}
            for test in suspects:
                results |= {
                    each.test: each for each in builds.test(Program("single", {}), [test], [job.hang / 10]) or ()
                }
                if sum(result.hung for result in results.values()) > 1:
                    break
            waited = run.results[suspects[0]].seconds * len(suspects)
            context.known, run = results, replace(run, results=results, seconds=run.seconds - waited + job.hang / 5)
        return run

    def _compiled(self, files: Mapping[str, bytes], tests: Sequence[str], limit: float) -> Run | None:
        """None where the command has to be asked instead."""
        if not (builds := self._builds(files, tests)):
            return None
        program, context = Program("single", files), self._context
        if files:
            return _as_run(builds.test(program, tests, [limit] * len(tests)))
        results = []
        # The first runs twice, since some tests only go wrong in a process that has run them before.
        for test in [*tests[:1], *tests[:12]]:
            builds.errors(program, test)
            began, known = time.monotonic(), context.known.get(test)
            found = builds.test(program, [test], [limit]) or []
            if known and known.status == "failed" and [each.kind for each in found] != [known.kind]:
                # The test is flaky, or it needs something that only the command gives it.
                run = self._command({}, context.left(), Job(tuple(tests), limit))
                context.compiles = test in run.passed
                return run
            context.took[test] = min(time.monotonic() - began, context.took.get(test, limit))
            results += found
        return _as_run(results)

    def _marked(self, tests: Sequence[str]) -> Marking:
        if not self._marking:
            context, paths = self._context, self._runner.paths
            frames = [path for result in context.known.values() for path, _ in reversed(result.frames)]
            starts = [*frames, *(paths.rooted(file_of(test)) for test in tests), *context.changed]
            self._marking = Marking(within_reach(context.sandbox.snapshot, context.editable, starts))
        return self._marking

    def _trace(
        self,
        marking: Marking,
        tests: Sequence[str],
        limits: Sequence[float],
        seconds: float,
        files: Mapping[str, bytes] | None = None,
    ) -> Run:
        """A marker prints only once in a process, so each test runs alone, for as many as there is time for."""
        if self._mending:
            return Run()
        if builds := self._builds(marking.files, tests):
            # Some places, such as a constant function, take no marker.
            faulty = builds.faulty_lines(Program("marked", marking.files), tests[0])
            marking = marking.sparing(faulty) if faulty else marking
            self._marking = self._marking if files else marking
        laid, began = {**(files or {}), **marking.files}, time.monotonic()
        results: dict[str, Result] = {}
        for group, limit in zip(([test] for test in tests) if self._runner.selects else [tests], limits, strict=False):
            if results and time.monotonic() - began > (seconds if files else min(seconds, _TRACING_SECONDS)):
                break
            if builds:
                hung = any(self._context.known[test].hung for test in group if test in self._context.known)
                found = builds.test(Program("marked", laid), group, [0.3 if hung and not files else limit + 1]) or []
            else:
                found = list(self._command(laid, seconds + 2, Job(tuple(group), limit, trace=True)).results.values())
            results |= {each.test: marking.read(each) for each in found if each.kind != COMPILE_ERROR}
        imported = results.pop("", Result("", "passed")).lines
        covered = {path for result in results.values() for path, _ in result.lines}
        constants = _outside_functions(source for source in marking.sources if source.path in covered and not files)
        samples = {key: outcomes for result in results.values() for key, outcomes in result.samples.items()}
        return Run(results, True, 0, time.monotonic() - began, import_lines=(*imported, *constants), samples=samples)

    def _command(
        self, files: Files, seconds: float, job: Job, silence: float | None = None, processor: float | None = None
    ) -> Run:
        context, runner, shell = self._context, self._runner, self._shell
        asked = replace(job, tests=() if COMMAND in job.tests else job.tests)
        variables = runner.variables(shell, asked)
        if job.first and context.may_be_pytest:
            variables |= {"PYTEST_PLUGINS": "sargam_notice", "SARGAM_RESULTS": str(shell.results)}
        outcome = shell.run(
            runner.words(shell, asked),
            seconds,
            files=files,
            variables=variables,
            silence=silence or (job.hang and job.hang + 0.5 + 2 * context.pause) or None,
            processor=processor,
            reports=runner.writes_xml,
        )
        self._pristine = not files
        if job.first:
            context.pause = outcome.pause
            if b"pytest" in outcome.reports.values():
                raise LeadsToPytest
        output = runner.readable(outcome.output)
        results = _verdicts(runner, outcome, output, job)
        return Run(results, outcome.status is not None, outcome.status, outcome.seconds, output[-(2**16) :])


def _verdicts(runner: Runner, outcome: Completed, output: str, job: Job) -> dict[str, Result]:
    """The runner's results, and the command as a test of its own where they do not account for its exit status."""
    results: dict[str, Result] = {}
    for result in runner.read(outcome):
        if result.test not in results or results[result.test].status == "skipped" or result.status == "failed":
            old = results.get(result.test)
            results[result.test] = old if old and old.status == "failed" else result
    stopped = [result for result in results.values() if result.kind == STOPPED]
    ending = "Crash" if outcome.status is not None else STOPPED if outcome.stuck is None else "Hang"
    for result in stopped:
        results[result.test] = replace(result, kind=ending, seconds=(outcome.stuck or 0) / len(stopped))
    failed = any(result.status == "failed" for result in results.values())
    traced = results.pop("", None)
    if COMMAND in job.tests or not results or (outcome.status != 0 and not failed):
        whole = Result(COMMAND, "passed" if outcome.status == 0 and not failed else "failed", outcome.seconds)
        whole = diagnosed(whole, output, runner.paths) if whole.status == "failed" else whole
        whole = whole if outcome.status is not None else replace(whole, kind=ending)
        results[COMMAND] = replace(whole, lines=traced.lines if traced and not results else ())
    if job.trace:
        lines = marks(outcome.output)
        ran = [
            each for each in results.values() if each.status == "failed" or (runner.selects and each.test in job.tests)
        ]
        results |= {each.test: replace(each, lines=(*each.lines, *lines)) for each in ran}
        results |= {"": traced} if traced else {}
    return results


def _as_run(results: list[Result] | None) -> Run:
    if results is None:
        return _INVALID
    return Run({result.test: result for result in results}, True, int(any(each.status == "failed" for each in results)))


def _outside_functions(sources: Iterable[Source]) -> list[Line]:
    """Constants and fields, which have no markers."""
    return [
        (source.path, statement.first)
        for source in sources
        for statement in source.syntax.statements
        if not statement.function and statement.node.type == "expression_statement"
    ]
