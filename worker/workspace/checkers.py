"""Runs the checks that are no test suite, and their fixers."""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from index.errors import SargamError
from index.git import GitError, git
from worker.contract.check import Check, CheckRun, Finding, Kind
from worker.contract.patch import Change, Files, Patch
from worker.runners.checkers import DIFF, PRE_COMMIT, hooks, kind_of, own_tools
from worker.runners.checkers.findings import read_findings, readable
from worker.runners.checkers.steps import Follower
from worker.runners.checkers.tool import Step, Tool
from worker.runners.shell import Completed, Shell
from worker.runners.traces import Paths
from worker.sandbox import relay
from worker.sandbox.bubblewrap import Mount
from worker.sandbox.caches import Caches
from worker.sandbox.hooks import hook_caches
from worker.sandbox.sandbox import SERVICE_FAILED, Sandbox, publish
from worker.sandbox.toolchain import own_python, set_up_by_us
from worker.workspace.budget import Budget
from worker.workspace.copy import WorkingCopy
from worker.workspace.formatting import formatted, formatters

_PROGRAMS = "sh ruff black isort flake8 pylint mypy pyright codespell pre-commit tox uv poetry prettier eslint tsc"
_OFFLINE = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1", "npm_config_offline": "true", "CARGO_NET_OFFLINE": "true"}
_UNWRAPPED = {"MYPY_FORCE_TERMINAL_WIDTH": "2000"}
"""With `pretty`, mypy breaks its messages into lines."""
_PROXY_PORT = "3128"
_MISSING = re.compile(
    r"^(?:.*: )?\S+: (?:command )?not found$|^\S*python\S*: No module named .*|^make.*: No (?:such file|rule to make).*"
    r"|^npm error (?:code ENOTCACHED|Missing script|npx canceled).*|^error: Failed to spawn.*"
    r"|^Executable `.*` not found|^(?:bwrap|setpriv|prlimit): .*|^Error.*: Cannot find (?:module|package) .*",
    re.MULTILINE,
)


class Checkers:
    def __init__(self, sandbox: Sandbox, copy: WorkingCopy, budget: Budget) -> None:
        self._sandbox, self._copy, self._budget = sandbox, copy, budget
        self._programs = {*_PROGRAMS.split(), *(each.command[0] for each in sandbox.request.checks if each.command)}
        """Their installations are shown. So a path that only a script of the project's names must not be among them."""
        self._idle: dict[tuple[str, bool], list[Shell]] = defaultdict(list)
        self._steps: dict[Check, list[Step]] = {}
        self._runs: dict[object, CheckRun] = {}

    def steps(self, check: Check) -> list[Step]:
        """The programs that it leads to."""
        if check not in self._steps:
            self._steps[check] = Follower(self._copy.snapshot, own_tools(self._sandbox.project), self._ask).steps(check)
        return self._steps[check]

    def kind_of(self, check: Check, output: str = "") -> Kind | None:
        """By the tool that its command leads to, or else by what it printed. None if that is no known checker."""
        return check.kind or kind_of(self.steps(check), readable(output))

    def run(self, check: Check, files: Files) -> CheckRun:
        """In a fresh process, with these files laid over the copy, and once for the same bytes.

        Any thread may call this. Raises `SargamError` where the tool is missing or refuses its settings.
        """
        key = check, frozenset({**self._copy.adopted.files, **files}.items())
        if key not in self._runs or self._runs[key].status is None:
            self._runs[key] = self._run(check, files)
        return self._runs[key]

    def _run(self, check: Check, files: Files) -> CheckRun:
        steps = self.steps(check)
        if len(steps) == 1 and (tool := steps[0].tool) and tool.lock:
            return self._run_lock(steps[0], tool, files)
        done = self._execute(check, files, kind_of(steps, "") in (None, "generated"))
        tools = [step.tool for step in steps if step.tool]
        # These name unformatted files and succeed all the same.
        lists_files = any(step.tool and re.search(r" (-l|--list-different)\b|^go fmt", step.line) for step in steps)
        if done.status is None or (done.status == 0 and not lists_files):
            return CheckRun(done.status, readable(done.output), (), done.seconds)
        output, own = readable(done.output), [step for step in steps if step.tool and not step.hook]
        paths = Paths({*self._copy.snapshot.files, *files}, own[0].folder if own else check.folder)
        strict = any(re.search("--(max-warnings|warnings|error-on-warnings)", step.line) for step in steps)
        findings = read_findings(output, paths, lists_files, strict)
        # A script may keep a tool's output to itself, and Biome shows only its first findings.
        if (done.status and not output.strip()) or "Diagnostics not shown: " in output:
            said = "".join(self._execute(step.unabridged, files).output for step in own)
            findings = read_findings(readable(said), paths, lists_files, strict) or findings
        if done.status and (PRE_COMMIT in tools or DIFF in tools):
            named = {finding.path for finding in findings}
            rewritten = [change.path for change in self._patch(done, files).changes if change.path not in named]
            findings += (Finding(path, 0, "format", "is rewritten by the check") for path in rewritten)
        _check_ran(check, done, steps, bool(findings))
        return CheckRun(done.status or int(bool(findings)), output, tuple(findings), done.seconds)

    def written(self, check: Check, files: Files) -> Patch:
        """What the command changes in the copy with these files laid over it. Empty if it had to be stopped."""
        steps = self.steps(check)
        if len(steps) == 1 and steps[0].tool and steps[0].tool.lock:
            done = self._resolve(check, files)
        else:
            done = self._execute(check, files, kind_of(steps, "") == "generated")
            _check_ran(check, done, steps, bool(done.changes))
        return Patch() if done.status is None else self._patch(done, files)

    def formatted(self, patch: Patch) -> Patch:
        """As the project's formatter would have it, if it has one."""
        request, paths = self._sandbox.request, [change.path for change in patch.changes if change.after]
        checks = [*request.checks, *(Check(each, folder=request.project.folder) for each in request.project.checks)]
        steps = [step for check in dict.fromkeys(checks) if check.kind != "tests" for step in self.steps(check)]
        for alternatives in formatters(request.project, self._copy.snapshot, steps, paths) if paths else ():
            patch = formatted(patch, alternatives, self.written)
        return patch

    def close(self) -> None:
        """Whatever was kept running starts anew, on the copy as it then is."""
        idle, self._idle, self._steps = self._idle, defaultdict(list), {}
        for shells in idle.values():
            for shell in shells:
                shell.close()

    def _run_lock(self, step: Step, tool: Tool, files: Files) -> CheckRun:
        done = self._resolve(replace(step, line=tool.verify.format(step.line)).check, files)
        output, path = readable(done.output), posixpath.normpath(f"{step.folder}/{tool.lock}")
        stale = done.status and re.search(tool.says, output)
        findings = (Finding(path, 0, "lock", "is out of date"),) if stale else ()
        return CheckRun(done.status, output, findings, done.seconds)

    def _ask(self, check: Check) -> str:
        done = self._execute(check, {})
        return done.output if done.status == 0 else ""

    def _execute(self, check: Check, files: Files, services: bool = False) -> Completed:
        request = self._sandbox.request
        services = services and bool(request.project.services)
        idle = self._idle["sh" if check.command[0] in self._programs else check.command[0], services]
        try:
            shell = idle.pop()
        except IndexError:
            shell = self._shell(check, services, self._hooks.mounts)
        try:
            return self._run_in(shell, check, files, _OFFLINE | _UNWRAPPED | self._hooks.variables)
        finally:
            idle.append(shell)

    def _resolve(self, check: Check, files: Files) -> Completed:
        """Runs a lock file's tool in a sandbox of its own, from which it can reach registries."""
        sandbox, request = self._sandbox, self._sandbox.request
        if not request.proxy:
            done = self._execute(check, files)
            _check_ran(check, done, self.steps(check))
            return done
        folder = sandbox.folder()
        inside = sandbox.inside(folder)
        publish(folder, "relay.py", Path(relay.__file__).read_bytes())
        (folder / _PROXY_PORT).symlink_to("socket")
        with (
            request.proxy(folder, inside) as variables,
            closing(self._shell(check, False, [Mount(folder, inside)])) as shell,
        ):
            relayed = shlex.join([*own_python()[0], str(inside / "relay.py"), str(inside), _PROXY_PORT])
            online = replace(
                check, command=("sh", "-ec", f'{relayed} >/dev/null 2>&1; exec "$@"', "sh", *check.command)
            )
            variables |= dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{_PROXY_PORT}")
            done = self._run_in(shell, *((online, files, variables) if sandbox.sandboxed else (check, files, {})))
            _check_ran(check, done, self.steps(check))
            return done

    def _shell(self, check: Check, services: bool, shown: Sequence[Mount]) -> Shell:
        named = {check.command[0], *self._programs}
        return Shell(self._sandbox, check.command, self._budget.check, named, services, shown)

    def _run_in(self, shell: Shell, check: Check, files: Files, variables: dict[str, str]) -> Completed:
        seconds, folder = max(self._budget.left, 0.1), str(shell.root / check.folder)
        return shell.run(check.command, seconds, files=files, variables={**variables, **check.variables}, folder=folder)

    @cached_property
    def _hooks(self) -> Caches:
        sandbox, repositories = self._sandbox, [each.repo for each in hooks.settings(self._copy.snapshot).repos]
        if not repositories or set_up_by_us(sandbox.request):
            return Caches()
        folder = sandbox.folder()
        return hook_caches({**os.environ, **sandbox.request.variables}, repositories, folder, sandbox.inside(folder))

    def _patch(self, done: Completed, files: Files) -> Patch:
        """Of what a command says that it wrote, the files that git would track."""
        checkout, own = self._copy.snapshot.checkout, self._copy.snapshot.files
        paths = [path for path in done.changes if path in own or path in files or self._may_add(path)]
        new, ignored = "\0".join(path for path in paths if path not in own), list[str]()
        with suppress(GitError):
            ignored = git(checkout, "check-ignore", "-z", "--stdin", stdin=new.encode()).split("\0") if new else []
        changes = (Change(path, files.get(path, self._copy.read(path)), done.changes[path]) for path in sorted(paths))
        return Patch(tuple(each for each in changes if each.before != each.after and each.path not in ignored))

    def _may_add(self, path: str) -> bool:
        """A new file lies inside the tree, in the place of nothing and behind no link."""
        tree, parts = self._copy.snapshot.tree.resolve(), path.split("/")
        if not path.isprintable() or len(path.encode()) > 255 or {"", ".", "..", ".git"} & set(map(str.lower, parts)):
            return False
        target = tree / path
        return target.resolve() == target and not target.exists() and not any(map(Path.is_file, target.parents))


def _check_ran(check: Check, done: Completed, steps: Iterable[Step], found: bool = False) -> None:
    if not (status := done.status):
        return
    output = readable(done.output)
    last = output.strip().rpartition("\n")[2]
    if status == SERVICE_FAILED:
        raise SargamError(f"a service did not start ({last}); correct the `services` setting")
    if not found and ((missing := _MISSING.search(output)) or status in (126, 127)):
        cause = missing[0] if missing else last
        raise SargamError(f"`{check.shown}` cannot be run ({cause}); install the tool, since there is no network here")
    for refusal in (step.tool.refuses for step in steps if step.tool and step.tool.refuses):
        if said := re.search(refusal, output, re.MULTILINE):
            cause = " ".join(said[0].split())[:400]
            raise SargamError(f"`{check.shown}` checked nothing ({cause}); correct its arguments or settings")
