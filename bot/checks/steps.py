"""Decides for each step of a job which checks it runs, or why it is left alone."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.checks.actions import script_of
from bot.checks.calls import Call, Follower, Scope, named_as
from bot.checks.expressions import UNKNOWN
from bot.checks.programs import Line, purpose_of_name
from bot.checks.shell import is_literal, statements, unquoted
from bot.checks.workflows import BASE_BRANCH, WORKSPACE, Job, Step
from worker.contract.check import Check, Command
from worker.contract.project import Needs
from worker.runners.checkers import tool_of

MOST_CHECKS = 20
DEPLOYS = "it deploys, publishes or uploads"
INSTALLS = "it installs"
NO_CHECK = "it is no check that Sargam knows"

_NOT_PASSED_ON = re.compile(
    r"(PATH|HOME|TMPDIR|VIRTUAL_ENV|TOXENV|PRE_COMMIT_HOME|\w*COLORS?\w*|(GITHUB|RUNNER|UV|PIP|LD|SARGAM)_\w*)$|.*\W|\d"
)
"""They describe the runner or its installers, or are no names."""


@dataclass(frozen=True)
class Found:
    check: Check
    checkers: tuple[Line, ...] = ()
    """The known checkers and test runners that it leads to."""
    certain: bool = True
    """Whether it runs nothing besides those."""


@dataclass(frozen=True)
class Reading:
    step: Step
    found: tuple[Found, ...] = ()
    reason: str = ""
    """Why it has no check."""
    needs: Needs = field(default_factory=Needs)


def read_steps(job: Job) -> list[Reading]:
    follower, readings = Follower(job.files), []
    own = (step for step in job.steps if step.action.startswith("actions/checkout@"))
    paths = [step.inputs.get("path", "") for step in own if step.inputs.get("repository", UNKNOWN).startswith(UNKNOWN)]
    root = posixpath.join(WORKSPACE, *paths[:1])
    earlier: list[Call] = []
    written: dict[str, str] = {}
    for step in job.steps:
        calls = [] if step.skipped else list(_calls(follower, step, root, written))
        if any(call.role == "deploy" for call in calls):
            readings.append(Reading(step, reason=DEPLOYS))
            continue
        readings.append(reading_of(step, calls, earlier))
        earlier = calls or earlier
    return readings


def reading_of(step: Step, calls: Sequence[Call], earlier: Sequence[Call] = ()) -> Reading:
    """`earlier` are the calls of the step before, which may have written what a `git diff` looks for."""
    needs, found, before = Needs.of_all(call.needs for call in calls), list[Found](), list[Call]()
    for call in calls:
        if call.role == "check" and not call.obstacle:
            compares = bool(call.checkers) and all(line.program == "git" for line in call.checkers)
            writers = [each for each in (before or earlier) if each.role in ("check", "unknown")]
            if not compares:
                preparing = [each for each in before if each.role == "unknown" and not each.obstacle]
                # A formatter or linter reads the sources as they are.
                alone = call.certain and call.kind in ("format", "lint", None) and "$" not in call.text
                found.append(_found([] if alone else preparing, call))
            elif writers and not any(each.obstacle for each in writers):
                kind = None if any(each.checkers for each in writers) else call.kind
                found.append(_found(writers, replace(call, kind=kind)))
        if call.role in ("check", "unknown"):
            before.append(call)
    reasons = [call.obstacle for call in calls if call.role == "check" and call.obstacle]
    reasons += [INSTALLS] * any(call.role == "install" and call.text for call in calls)
    return Reading(step, tuple(dict.fromkeys(found)), "" if found else [*reasons, NO_CHECK][0], needs)


def quick_checks(readings: Iterable[Reading]) -> Iterator[Found]:
    """Those that have to pass, and are made of formatters, linters and type checkers that Sargam knows."""
    for found in (found for reading in readings if not reading.step.tolerated for found in reading.found):
        known = found.certain and found.checkers and all(tool_of(line.bare) for line in found.checkers)
        if known and found.check.kind not in ("tests", "generated", "other"):
            yield found


def _calls(follower: Follower, step: Step, root: str, written: dict[str, str]) -> Iterator[Call]:
    """`written` gathers the variables that steps leave for later ones."""
    variables = {**step.variables, **written, "GITHUB_WORKSPACE": WORKSPACE, "GITHUB_BASE_REF": BASE_BRANCH}
    moved = {name: value.replace(root.rstrip("/"), WORKSPACE) for name, value in variables.items()}
    scope = Scope(posixpath.relpath(step.folder, root), moved)
    named = purpose_of_name(step.title)[0]
    if named == "deploy":
        yield Call("deploy", step.title, scope)
    for part in step.parts:
        yield from () if part.skipped else _calls(follower, part, root, written)
    if re.match(r"$|bash|sh|pwsh|powershell|cmd", step.shell):
        script = script_of(step).replace(root.rstrip("/"), WORKSPACE)
        for call in named_as(step.title, list(follower.calls(script, scope))):
            guessed = named == "install" and call.role == "check" and not call.certain
            yield replace(call, role="install") if guessed else call
    if "GITHUB_ENV" in step.script:
        written |= dict.fromkeys(re.findall(r"""(?:echo|printf) +["']?(\w+)[=<]""", step.script), UNKNOWN)
        written |= dict(re.findall(r"""(?m)^echo ["']?(\w+)=([\w ./,:=-]*?)["']? *>>""", step.script))


def _found(before: Sequence[Call], call: Call) -> Found:
    folder = call.scope.folder
    up = posixpath.relpath(".", folder)
    lines = [
        each.text if each.scope.folder == folder else f"(cd '{up}/{each.scope.folder}' && {each.text})"
        for each in (*before, call)
    ]
    variables = {name: value for each in (*before, call) for name, value in each.scope.variables.items()}
    check = Check(command_of("\n".join(lines).replace(WORKSPACE, up)), call.kind, folder, _passed_on(variables, up))
    checkers = tuple(line for each in (*before, call) for line in each.checkers)
    return Found(check, checkers, all(each.certain for each in (*before, call)))


def _passed_on(variables: Mapping[str, str], up: str) -> dict[str, str]:
    """A secret is never known, and so never among them."""
    known = {name: value for name, value in variables.items() if UNKNOWN not in value and "\0" not in value}
    return {
        name: value.replace(WORKSPACE, up) for name, value in known.items() if name and not _NOT_PASSED_ON.match(name)
    }


def command_of(script: str) -> Command:
    parsed = list(statements(script))
    if len(parsed) == 1 and not parsed[0].operators and all(map(is_literal, words := parsed[0].commands[0])):
        return tuple(map(unquoted, words))
    needs_bash = re.search(r"\[\[|<\(|<<<|\bsource |\{\S*,\S*\}|\w=\(|&>", script)
    return ("bash" if needs_bash else "sh", "-ec", script)
