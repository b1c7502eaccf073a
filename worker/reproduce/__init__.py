"""Step 1: finds which tests really fail on the unpatched code, and what they run."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from posixpath import normpath

from index.errors import SargamError
from worker.contract.failure import Failure
from worker.contract.request import RUNNING_TESTS, UnknownTest
from worker.contract.results import COMMAND, COMPILE_ERROR, Line, Result, Run, file_of, within
from worker.runners.command import check_tests_ran
from worker.runners.lane import Lane
from worker.workspace import Workspace

_MOST_TRACED_FAILURES = 12
_MOST_TRACED_PASSES = 400
_RERUNS = 4
_LONGEST_DETOUR = 20.0
"""How long the whole suite gets, in seconds, when the failing tests are named."""
_SUFFIX = re.compile(r"\.(java|[cm]?[jt]sx?|go|rs|py)::")
_VARYING = re.compile(r"rand|time|clock|now\b|uuid|thread|async|await|sleep|hash|getpid|open\(|exists|\bgo ", re.I)


def reproduce(workspace: Workspace, once_failing: Callable[[], None] = lambda: None) -> Failure:
    """`once_failing` is called as soon as there is known to be something to repair."""
    request = workspace.request
    request.progress(RUNNING_TESTS)
    baseline = _baseline(workspace)
    failing = _select(workspace, baseline)
    failure = Failure(baseline, tuple(failing), excused=frozenset(baseline.failed))
    if not failing and not request.message:
        return failure
    once_failing()
    request.progress(f"Tracing the tests: {len(failing)} failing")
    # Only pytest starts so quickly on a second core that it pays to use one.
    lane = -1 if isinstance(workspace.suite.lanes[0], Lane) else 0
    with ThreadPoolExecutor(1) as pool:
        rest = partial(_base_and_passing, workspace, failure, lane)
        others = pool.submit(rest).result if lane and len(workspace.suite.lanes) > 1 else rest
        try:
            failure = _steady(workspace, failure)
            inherited, passing = others()
        except BaseException:
            workspace.budget.close()
            raise
    on_base = tuple(test for test in failure.names if test in inherited)
    # What the branch inherited is left out, unless the caller asks for it or nothing else fails.
    targets = tuple(target for target in failure.targets if target.test not in inherited)
    if request.repair_inherited and (request.targets or not targets):
        targets = failure.targets
    return replace(failure, targets=targets, on_base=on_base, excused=failure.excused | inherited, passing=passing)


def _baseline(workspace: Workspace) -> Run:
    """The user's whole command. Once something has failed, a slow suite is cut short."""
    request = workspace.request
    names, budget = request.targets, request.budget
    job = {"wanted": names, "hang": budget / 5, "import_hang": budget / 3, "after_failure": budget / 4}
    run = workspace.suite.first_run(min(budget / 4, _LONGEST_DETOUR) if names else workspace.budget.left, **job)
    reached = [result for result in _finished(run).values() if result.test != COMMAND]
    unreached = [name for name in names if not any(_named(result, name) for result in reached)]
    if unreached and run.status is None:
        # The suite is slow to collect, or is held up by other tests, and the caller has said which ones matter.
        only = {**job, "scope": list(dict.fromkeys(map(file_of, names))), "only_wanted": True}
        named = workspace.suite.first_run(workspace.budget.left / 2, **only)
        run = replace(named, results={**{each.test: each for each in reached}, **named.results}, complete=False)
    check_tests_ran(run, workspace.suite.command)
    if not run.complete and all(run.results[test].kind == "Stopped" for test in run.failed) and not names:
        raise SargamError(
            f"the tests did not finish in {request.budget:g} s, and none had failed; "
            "name the failing one with --target, or raise --budget"
        )
    results, folder = _finished(run), PurePosixPath(request.project.folder)
    # A doctest's file is the source itself, and so is that of a test in Rust.
    files = {file_of(test) for test in results if not re.search(r"::[^\[]*\.", test) and "::test" in test.lower()}
    files |= {file_of(test) for test in results if "::" in test and not file_of(test).endswith(".py")}
    workspace.copy.test_files |= {normpath(folder / path) for path in files if not path.endswith(".rs")}
    return replace(run, results=results)


def _finished(run: Run) -> dict[str, Result]:
    return {test: result for test, result in run.results.items() if result.kind != "Stopped"}


def _named(result: Result, name: str) -> bool:
    hidden = result.collector and (within(name, result.test) or result.test.endswith("conftest.py"))
    if within(result.test, name) or hidden or result.test == COMMAND:
        return True
    if file_of(name).endswith(".py"):
        return False
    # Other tools spell a test as `pkg.Class#method`, `module::test` or `TestName`.
    own, wanted = (" ".join(re.findall(r"\w+", _SUFFIX.sub("::", f"{each}::"))) for each in (result.test, name))
    return f" {wanted} " in f" {own} "


def _select(workspace: Workspace, baseline: Run) -> list[Result]:
    failing = [baseline.results[test] for test in baseline.failed]
    if names := workspace.request.targets:
        for name in names:
            if any(_named(result, name) for result in baseline.results.values()):
                continue
            if baseline.status is None:
                raise SargamError(f"{name} did not finish within the budget; raise --budget")
            raise UnknownTest(f"no test is called {name}; give its id as FILE::NAME, or as its runner prints it")
        failing = [result for result in failing if any(_named(result, name) for name in names)]
    problems = {result.test: _set_up_problem(workspace, result) for result in failing}
    if failing and all(problems.values()):
        raise SargamError(f"{failing[0].test} cannot run: {problems[failing[0].test]}")
    return sorted((result for result in failing if not problems[result.test]), key=lambda result: result.seconds)


def _set_up_problem(workspace: Workspace, result: Result) -> str | None:
    if result.kind == "ModuleNotFoundError" and (missing := re.search(r"named '([\w]+)'", result.message)):
        own = {part.removesuffix(".py") for path in workspace.copy.snapshot.files for part in path.split("/")}
        importers = [path for path, _ in result.frames[-1:] if not workspace.copy.is_test(path)]
        misspelt = get_close_matches(missing[1], own | sys.stdlib_module_names, cutoff=0.75)
        moved = any(missing[1] in PurePosixPath(path).with_suffix("").parts for path in workspace.copy.branch.on_base)
        if not (importers and (misspelt or moved)):
            return f"the module {missing[1]} is missing; install it in the tests' environment, or set PYTHONPATH"
    if package := re.search(r"Cannot find (?:module|package) '([\w@][^']*)'", result.message):
        manifests = (path for path in workspace.copy.snapshot.files if path.endswith("package.json"))
        if any(f'"{package[1]}"'.encode() in workspace.copy.snapshot.read(path) for path in manifests):
            return f"the package {package[1]} is missing; run `npm install`"
    if result.message.startswith("missing environment variable"):
        return f"{result.message}; pass it with --env, or set it in the project's `variables`"
    if result.kind == "FixtureLookupError":
        return "a fixture is missing; install the pytest plugin that provides it"
    if re.search(
        r"[Cc]onnection refused|ECONNREFUSED|Network is unreachable|failure in name resolution", result.message
    ):
        return "it needs a service or the network, which the sandbox lacks; start the service with `services`"
    return None


def _rerun(
    workspace: Workspace, tests: list[str], files: Mapping[str, bytes], seconds: float, lane: int = 0, **job: object
) -> Run:
    """Runs these tests alone. A file that could not be imported stands for all of its tests."""
    only = None if any("::" not in test for test in tests) and tests != [COMMAND] else tests
    scope = [] if "conftest.py" in tests else list(dict.fromkeys(map(file_of, tests)))
    return workspace.suite.lanes[lane].run(files, min(seconds, workspace.budget.left), tests=only, scope=scope, **job)


def _steady(workspace: Workspace, failure: Failure) -> Failure:
    """Traces the failing tests, and sets apart those that pass when run again."""
    budget, flaky = workspace.budget.seconds, list[str]()
    suspects = [target for target in failure.targets if not target.hung and target.kind != COMPILE_ERROR]
    spent, traced = 0.0, failure
    for attempt in range(_RERUNS):
        began = workspace.budget.elapsed
        run = _rerun(workspace, [each.test for each in suspects], {}, budget / 6) if suspects else Run()
        spent += workspace.budget.elapsed - began
        flaky += [each.test for each in suspects if each.test in run.passed]
        suspects = [each for each in suspects if each.test not in flaky]
        if not attempt:
            targets = tuple(target for target in failure.targets if target.test not in flaky)
            traced, fails_again = _trace_failing(workspace, replace(failure, targets=targets))
            # A third failure in the same words settles it, unless chance or the clock has a part in the test.
            alike = {each.test for each in suspects if run.results.get(each.test, each).message == each.message}
            suspects = [
                each
                for each in traced.targets
                if any(each.test == suspect.test for suspect in suspects)
                if each.test not in alike & fails_again or _may_vary(workspace, each)
            ]
        if not suspects or spent > budget / 60:
            break
    return replace(traced, targets=tuple(each for each in traced.targets if each.test not in flaky), flaky=tuple(flaky))


def _may_vary(workspace: Workspace, result: Result) -> bool:
    places = (*result.frames, *result.lines)
    return any(_VARYING.search(source.line(line)) for path, line in places if (source := workspace.copy.source(path)))


def _base_and_passing(workspace: Workspace, failure: Failure, lane: int) -> tuple[set[str], dict[str, frozenset[Line]]]:
    """The failing tests that fail on the base too, and the lines that passing tests cover."""
    passing = _trace_passing(workspace, failure, lane)
    branch = workspace.copy.branch
    old = [test for test in failure.names if not any(path.endswith(file_of(test)) for path in branch.added)]
    if not branch.stated or not old:
        return set(), passing
    run = _rerun(workspace, old, branch.on_base, workspace.budget.seconds / 6, lane, hang=_patience(failure))
    return {test for test in run.failed if run.results[test].kind != "Stopped"}, passing


def _patience(failure: Failure) -> float:
    return 0.3 + 10 * max((target.seconds for target in failure.targets if not target.hung), default=0)


def _trace_failing(workspace: Workspace, failure: Failure) -> tuple[Failure, set[str]]:
    """With the tests that failed in that run too."""
    if not workspace.suite.lanes[0].forks or not failure.targets:
        return failure, set()
    budget = workspace.budget.seconds
    names = [target.test for target in sorted(failure.targets, key=lambda target: target.hung)[:_MOST_TRACED_FAILURES]]
    limits = {"hang": _patience(failure) * 2, "import_hang": budget / 8}
    run = _rerun(workspace, names, {}, budget / 6, lane=0, trace=True, trace_imports=True, **limits)
    traced = ((target, run.results.get(target.test, target)) for target in failure.targets)
    targets = [replace(target, lines=again.lines, makers=again.makers) for target, again in traced]
    return replace(failure, targets=tuple(targets), import_lines=frozenset(run.import_lines)), set(run.failed)


def _trace_passing(workspace: Workspace, failure: Failure, lane: int) -> dict[str, frozenset[Line]]:
    """The coverage of as many passing tests as there is time for. Those nearest to a failing one tell most."""
    budget, baseline, failing = workspace.budget.seconds, failure.baseline, failure.targets
    order = {test: index for index, test in enumerate(baseline.results)}
    anchors = [order[result.test] for result in failing[:_MOST_TRACED_FAILURES]] or [0]
    quick = [test for test in baseline.passed if baseline.results[test].seconds < budget / 300]
    quick.sort(key=lambda test: min(abs(order[test] - anchor) for anchor in anchors))
    # Three cases of each parametrised test come before the fourth of any.
    cases: dict[str, count[int]] = defaultdict(count)
    quick.sort(key=lambda test: next(cases[test.partition("[")[0]]) >= 3)
    if quick in ([], [COMMAND]) or not workspace.suite.lanes[0].forks:
        return {}
    run = _rerun(workspace, quick[:_MOST_TRACED_PASSES], {}, budget / 20, lane, trace=True)
    return {test: frozenset(run.results[test].lines) for test in run.passed if run.results[test].lines}
