"""Step 1: finds which tests really fail on the unpatched code, and what they run."""

import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from posixpath import normpath

from index.errors import SargamError
from worker.request import RUNNING_TESTS, UnknownTest
from worker.runners.command import check_tests_ran
from worker.runners.results import COMMAND, Line, Result, Run, file_of, within
from worker.workspace import Workspace

_MOST_TRACED_FAILURES = 12
_MOST_TRACED_PASSES = 400
_RERUNS = 4


@dataclass(frozen=True)
class Failure:
    baseline: Run
    targets: tuple[Result, ...] = ()
    """The tests to repair, quickest first."""
    flaky: tuple[str, ...] = ()
    on_base: tuple[str, ...] = ()
    excused: frozenset[str] = frozenset()
    """Tests whose failure says nothing about a fix."""
    passing: Mapping[str, frozenset[Line]] = field(default_factory=dict)
    """The lines that a sample of the passing tests cover."""
    import_lines: frozenset[Line] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.test for target in self.targets)

    @property
    def suite_seconds(self) -> float:
        """About how long the tests that the baseline reached take once none hangs."""
        return self.baseline.seconds - sum(result.seconds for result in self.baseline.results.values() if result.hung)


def reproduce(workspace: Workspace) -> Failure:
    request = workspace.request
    request.progress(RUNNING_TESTS)
    baseline = _baseline(workspace)
    failing = _select(workspace, baseline)
    failure = Failure(baseline, excused=frozenset(baseline.failed))
    if not failing and not request.message:
        return failure
    request.progress(f"Tracing the tests: {len(failing)} failing")
    with ThreadPoolExecutor(1) as pool:
        sample = partial(_trace_passing, workspace, baseline, failing)
        # With a second core, the passing tests are traced meanwhile.
        passing = pool.submit(sample).result if len(workspace.lanes) > 1 else sample
        try:
            flaky = _flaky(workspace, failing)
            failing = [result for result in failing if result.test not in flaky]
            failure = _against_base(workspace, replace(failure, targets=tuple(failing), flaky=tuple(flaky)))
            return replace(_trace_failing(workspace, failure), passing=passing())
        except BaseException:
            workspace.closed.set()
            raise


def _baseline(workspace: Workspace) -> Run:
    """The user's whole command. Once something has failed, a slow suite is cut short."""
    request = workspace.request
    run = workspace.lanes[0].run(
        {},
        workspace.left,
        wanted=request.targets,
        hang=request.budget / 5,
        import_hang=request.budget / 3,
        after_failure=request.budget / 4,
    )
    check_tests_ran(run, workspace.command)
    if not run.complete and all(run.results[test].kind == "Stopped" for test in run.failed):
        raise SargamError(
            f"the tests did not finish in {request.budget:g} s, and none had failed; "
            "name the failing one with --target, or raise --budget"
        )
    results = {test: result for test, result in run.results.items() if result.kind != "Stopped"}
    folder = PurePosixPath(request.project.folder)
    # A doctest's file is the source itself.
    files = {file_of(test) for test in results if not re.search(r"::[^\[]*\.", test) and "::test" in test.lower()}
    workspace.test_files |= {normpath(folder / path) for path in files}
    return replace(run, results=results)


def _select(workspace: Workspace, baseline: Run) -> list[Result]:
    def named(result: Result, name: str) -> bool:
        hidden = result.collector and (within(name, result.test) or result.test.endswith("conftest.py"))
        return within(result.test, name) or hidden or result.test == COMMAND

    failing = [baseline.results[test] for test in baseline.failed]
    if names := workspace.request.targets:
        for name in names:
            if any(named(result, name) for result in baseline.results.values()):
                continue
            if baseline.status is None:
                raise SargamError(f"{name} did not finish within the budget; raise --budget")
            raise UnknownTest(f"no test is called {name}; give its id as pytest prints it")
        failing = [result for result in failing if any(named(result, name) for name in names)]
    problems = {result.test: _set_up_problem(workspace, result) for result in failing}
    if failing and all(problems.values()):
        raise SargamError(f"{failing[0].test} cannot run: {problems[failing[0].test]}")
    return sorted((result for result in failing if not problems[result.test]), key=lambda result: result.seconds)


def _set_up_problem(workspace: Workspace, result: Result) -> str | None:
    if result.kind == "ModuleNotFoundError" and (missing := re.search(r"named '([\w]+)'", result.message)):
        own = {part.removesuffix(".py") for path in workspace.snapshot.files for part in path.split("/")}
        importers = [path for path, _ in result.frames[-1:] if not workspace.is_test(path)]
        misspelt = get_close_matches(missing[1], own | sys.stdlib_module_names, cutoff=0.75)
        moved = any(missing[1] in PurePosixPath(path).with_suffix("").parts for path in workspace.branch.on_base)
        if not (importers and (misspelt or moved)):
            return f"the module {missing[1]} is missing; install it in the tests' environment, or set PYTHONPATH"
    if result.message.startswith("missing environment variable"):
        return f"{result.message}; pass it with --env, or set it in the project's `variables`"
    if result.kind == "FixtureLookupError":
        return "a fixture is missing; install the pytest plugin that provides it"
    if re.search(r"Connection refused|Network is unreachable|failure in name resolution", result.message):
        return "it needs a service or the network, which the sandbox lacks; start the service with `services`"
    return None


def _rerun(
    workspace: Workspace, tests: list[str], files: Mapping[str, bytes], seconds: float, lane: int = 0, **job: object
) -> Run:
    """Runs these tests alone. A file that could not be imported stands for all of its tests."""
    only = None if any("::" not in test for test in tests) else tests
    scope = [] if "conftest.py" in tests else list(dict.fromkeys(map(file_of, tests)))
    return workspace.lanes[lane].run(files, min(seconds, workspace.left), tests=only, scope=scope, **job)


def _flaky(workspace: Workspace, failing: list[Result]) -> list[str]:
    """Those that pass when run again. A quick test is run several times."""
    suspects = [result.test for result in failing if not result.hung]
    flaky: list[str] = []
    allowed, began = workspace.request.budget / 60, workspace.elapsed
    for _ in range(_RERUNS):
        if not suspects or workspace.elapsed - began > allowed:
            break
        run = _rerun(workspace, suspects, {}, workspace.request.budget / 6)
        flaky += [test for test in suspects if test in run.passed]
        suspects = [test for test in suspects if test not in flaky]
    return flaky


def _against_base(workspace: Workspace, failure: Failure) -> Failure:
    """Leaves out what the branch inherited, unless the caller asks for it or nothing else fails."""
    branch, request = workspace.branch, workspace.request
    if not branch.stated or not failure.targets:
        return failure
    old = [test for test in failure.names if not any(path.endswith(file_of(test)) for path in branch.added)]
    hang = _patience(failure)
    run = _rerun(workspace, old, branch.on_base, request.budget / 6, hang=hang) if old else Run()
    failed = {test for test in run.failed if run.results[test].kind != "Stopped"}
    on_base = tuple(test for test in failure.names if test in failed)
    targets = tuple(target for target in failure.targets if target.test not in failed)
    if request.repair_inherited and (request.targets or not targets):
        targets = failure.targets
    return replace(failure, targets=targets, on_base=on_base, excused=failure.excused | failed)


def _patience(failure: Failure) -> float:
    return 0.3 + 10 * max((target.seconds for target in failure.targets if not target.hung), default=0)


def _trace_failing(workspace: Workspace, failure: Failure) -> Failure:
    if not workspace.lanes[0].forks or not failure.targets:
        return failure
    budget = workspace.request.budget
    names = [target.test for target in sorted(failure.targets, key=lambda target: target.hung)[:_MOST_TRACED_FAILURES]]
    limits = {"hang": _patience(failure) * 2, "import_hang": budget / 8}
    run = _rerun(workspace, names, {}, budget / 6, lane=0, trace=True, trace_imports=True, **limits)
    traced = ((target, run.results.get(target.test, target)) for target in failure.targets)
    targets = [replace(target, lines=again.lines, makers=again.makers) for target, again in traced]
    return replace(failure, targets=tuple(targets), import_lines=frozenset(run.import_lines))


def _trace_passing(workspace: Workspace, baseline: Run, failing: list[Result]) -> dict[str, frozenset[Line]]:
    """The coverage of as many passing tests as there is time for. Those nearest to a failing one tell most."""
    budget = workspace.request.budget
    order = {test: index for index, test in enumerate(baseline.results)}
    anchors = [order[result.test] for result in failing[:_MOST_TRACED_FAILURES]] or [0]
    quick = [test for test in baseline.passed if baseline.results[test].seconds < budget / 300]
    quick.sort(key=lambda test: min(abs(order[test] - anchor) for anchor in anchors))
    # Three cases of each parametrised test come before the fourth of any.
    cases: dict[str, count[int]] = defaultdict(count)
    quick.sort(key=lambda test: next(cases[test.partition("[")[0]]) >= 3)
    if not quick or not workspace.lanes[0].forks:
        return {}
    run = _rerun(workspace, quick[:_MOST_TRACED_PASSES], {}, budget / 20, lane=-1, trace=True)
    return {test: frozenset(run.results[test].lines) for test in run.passed}
