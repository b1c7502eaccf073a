"""Tells tests that fail by chance from those that fail every time, if only after another test."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched

from worker.contract.failure import Failure
from worker.contract.results import COMMAND, COMPILE_ERROR, Result, Run
from worker.reproduce.tracing import trace_failing
from worker.workspace import Workspace
from worker.workspace.involved import code_involved
from worker.workspace.shrinking import smallest
from worker.workspace.suite import selection

_RERUNS = 4
_HASH_SEEDS = 8
_VARYING = re.compile(r"rand|time|clock|now\b|uuid|thread|async|await|sleep|hash|getpid|open\(|exists|\bgo ", re.I)
_UNORDERED = re.compile(r"""\b(frozenset|set|hash)\(|(?<![\w"'])\{[^{}:]*(,|\bfor\b)[^{}:]*\}|\(\) *[-&|^] """)


def without_flaky(workspace: Workspace, failure: Failure) -> Failure:
    """Traces the failing tests, and sets apart those that do not fail every time."""
    budget = workspace.budget
    suspects = [target for target in failure.targets if not target.hung and target.kind != COMPILE_ERROR]
    began = budget.elapsed
    run = _again(workspace, failure, suspects)
    spent = budget.elapsed - began
    flaky = [each.test for each in suspects if each.test in run.passed]
    if flaky and (spoilers := _spoilers(workspace, failure.baseline, flaky)):
        failure = replace(failure, spoilers=spoilers)
        run = _again(workspace, failure, suspects)
        flaky = [each.test for each in suspects if each.test in run.passed]
    failure, fails_again = trace_failing(workspace, _setting_apart(failure, flaky))
    # A third failure in the same words settles it, unless chance or the clock has a part in the test.
    alike = {each.test for each in suspects if run.results.get(each.test, each).message == each.message}
    tests = {each.test for each in suspects}
    suspects = [each for each in failure.targets if each.test in tests]
    doubtful = [each for each in suspects if each.test not in alike & fails_again or _may_vary(workspace, each)]
    for _ in range(_RERUNS - 1):
        if doubtful and spent <= budget.seconds / 60:
            began = budget.elapsed
            failure = _setting_apart(failure, _again(workspace, failure, doubtful).passed)
            doubtful = [each for each in doubtful if each in failure.targets]
            spent += budget.elapsed - began
    return _setting_apart(failure, _depending_on_hashes(workspace, failure, suspects))


def _again(workspace: Workspace, failure: Failure, tests: Sequence[Result]) -> Run:
    names = [*failure.spoilers, *(each.test for each in tests)]
    return workspace.suite.rerun(names, {}, workspace.budget.share(1 / 6)) if tests else Run()


def _setting_apart(failure: Failure, tests: Sequence[str]) -> Failure:
    flaky = [name for name in failure.names if name in tests]
    targets = tuple(each for each in failure.targets if each.test not in flaky)
    return replace(failure, targets=targets, flaky=(*failure.flaky, *flaky))


def _may_vary(workspace: Workspace, result: Result) -> bool:
    places = (*result.frames, *result.lines)
    return any(_VARYING.search(source.line(line)) for path, line in places if (source := workspace.copy.source(path)))


def _spoilers(workspace: Workspace, baseline: Run, tests: list[str]) -> tuple[str, ...]:
    """The fewest earlier tests after which one of these fails again, though it passes alone. None, if none does."""
    order, budget = list(baseline.results), workspace.budget
    tests = sorted(tests, key=order.index)
    earlier = [test for test in order[: order.index(tests[-1])] if test not in tests and "::" in test]
    deadline = budget.elapsed + budget.seconds / 3

    def fails_after(others: Sequence[str]) -> bool:
        run = workspace.suite.rerun(sorted([*others, *tests], key=order.index), {}, budget.share(1 / 3))
        return any(test in run.failed and not run.results[test].timed_out for test in tests)

    if tests == [COMMAND] or not fails_after(earlier):
        return ()
    found = smallest(earlier, lambda others: budget.elapsed < deadline and fails_after(others))
    # Chance alone would seldom give the same two results again and again.
    steady = budget.elapsed > deadline or all(fails_after(found) and not fails_after(()) for _ in range(3))
    return tuple(found) if steady else ()


def _depending_on_hashes(workspace: Workspace, failure: Failure, suspects: list[Result]) -> list[str]:
    """Forks share one order of every set, so only new interpreters show a test that depends on that order."""
    request, suite, budget = workspace.request, workspace.suite, workspace.budget
    if "PYTHONHASHSEED" in {*request.variables, *request.project.variables} or not suite.is_pytest:
        return []
    involved = {
        each: code_involved(workspace.copy, each, failure.import_lines).values()
        for each in suspects
        if each in failure.targets and each.lines and not each.is_broken_code
    }
    targets = [each for each, code in involved.items() if any(map(_UNORDERED.search, code))]
    deadline, found = budget.elapsed + budget.seconds / 10, list[str]()

    def seeded(seed: int) -> Run:
        tests = [*failure.spoilers, *(each.test for each in targets)]
        return suite.afresh({}, budget.share(1 / 6), variables={"PYTHONHASHSEED": str(seed)}, **selection(tests))

    with ThreadPoolExecutor(len(suite.lanes)) as pool:
        for seeds in batched(range(1, _HASH_SEEDS + 1), len(suite.lanes), strict=False):
            runs = list(pool.map(seeded, seeds)) if targets and budget.elapsed < deadline else []
            found += (each.test for each in targets if any(_passes_or_reorders(each, run) for run in runs))
            targets = [each for each in targets if each.test not in found]
    return found


def _passes_or_reorders(target: Result, run: Run) -> bool:
    """Of many elements the right order is seldom drawn, but then the result is always the expected one, shuffled."""
    sides = run.results.get(target.test, target).compared
    return target.test in run.passed or (
        len(sides) == 2 and sides != target.compared and sorted(sides[0]) == sorted(sides[1])
    )
