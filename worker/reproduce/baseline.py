"""The tests' first run, and which of its failures are to be repaired."""

import re
import sys
from dataclasses import replace
from difflib import get_close_matches
from pathlib import PurePosixPath
from posixpath import normpath

from index.errors import SargamError
from worker.contract.request import UnknownTest
from worker.contract.results import COMMAND, Result, Run, file_of, within
from worker.runners.command import check_tests_ran
from worker.workspace import Workspace

_LONGEST_DETOUR = 20.0
"""How long the whole suite gets, in seconds, when the failing tests are named."""
_SUFFIX = re.compile(r"\.(java|[cm]?[jt]sx?|go|rs|py)::")


def run_baseline(workspace: Workspace, seconds: float) -> Run:
    """The user's whole command. Once something has failed, a slow suite is cut short."""
    request = workspace.request
    names, budget = request.targets, request.budget
    job = {"wanted": names, "hang": budget / 5, "import_hang": budget / 3, "after_failure": budget / 4}
    run = workspace.suite.first_run(min(budget / 4, _LONGEST_DETOUR) if names else seconds, **job)
    reached = [result for result in _finished(run).values() if result.test != COMMAND]
    unreached = [name for name in names if not any(_named(result, name) for result in reached)]
    if unreached and run.status is None:
        # The suite is slow to collect, or is held up by other tests, and the caller has said which ones matter.
        only = {**job, "scope": list(dict.fromkeys(map(file_of, names))), "only_wanted": True}
        named = workspace.suite.first_run(seconds / 2, **only)
        run = replace(named, results={**{each.test: each for each in reached}, **named.results}, complete=False)
    check_tests_ran(run, workspace.suite.command)
    if not run.complete and all(run.results[test].kind == "Stopped" for test in run.failed) and not names:
        raise SargamError(
            f"the tests did not finish in {seconds:.0f} s, and none had failed; "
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


def select_targets(workspace: Workspace, baseline: Run) -> list[Result]:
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
