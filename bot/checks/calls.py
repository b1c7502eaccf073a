"""Follows a script through the tasks that it calls, to the commands that do the work."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.checks import sessions, tasks
from bot.checks.expressions import UNKNOWN
from bot.checks.files import Files
from bot.checks.needs import needs_of, needs_of_install, package_of
from bot.checks.programs import Line, Role, line_of, out_of_reach, purpose, purpose_of_name
from bot.checks.shell import ASSIGNMENT, Statement, filled, is_literal, statements, unquoted, variables_in
from bot.checks.tasks import Lookup, Task
from bot.checks.workflows import WORKSPACE
from worker.contract.check import Kind
from worker.contract.project import Needs

MOST_STATEMENTS = 3000
DEEPEST = 8

_LOOKUPS: dict[str, Lookup] = {
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently"), tasks.package_script
    ),
    **dict.fromkeys(("make", "just"), tasks.recipe),
    **dict.fromkeys(("hatch", "pdm", "poe", "pixi"), tasks.declared_task),
    "tox": sessions.tox_environment,
    "nox": sessions.nox_session,
}
_MAKING_ENVIRONMENTS = ("tox", "nox", "hatch", "pdm", "pixi")
_RUNNERS_OWN = re.compile(r"(GITHUB|RUNNER)_")
_OUTPUT_MOVED = re.compile(r"\s(?:\d|&)?>[>&]?\s*[^\s'\"]*(?:\"[^\"]*\")?(?=\s|$)")


@dataclass(frozen=True)
class Scope:
    folder: str = "."
    """From the repository's root."""
    variables: Mapping[str, str] = field(default_factory=dict)
    node: bool = False
    depth: int = 0

    def within(self, folder: str) -> Scope:
        moved = posixpath.join(WORKSPACE, self.folder, folder if is_literal(folder) else UNKNOWN)
        return replace(self, folder=posixpath.relpath(moved, WORKSPACE))

    def with_variables(self, added: Mapping[str, str]) -> Scope:
        return replace(self, variables={**self.variables, **added})


@dataclass(frozen=True)
class Call:
    role: Role
    text: str
    """For a shell."""
    scope: Scope
    kind: Kind | None = None
    checkers: tuple[Line, ...] = ()
    """The known checkers and test runners that it leads to."""
    certain: bool = True
    """Whether it runs nothing besides those."""
    needs: Needs = field(default_factory=Needs)
    obstacle: str = ""
    """Why it cannot run in the sandbox, if so."""


class Follower:
    def __init__(self, files: Files) -> None:
        self._files, self._left = files, MOST_STATEMENTS

    def calls(self, script: str, scope: Scope) -> Iterator[Call]:
        folders, parsed = [], list(statements(script))
        for at, written in enumerate(parsed):
            self._left -= 1
            if self._left < 0:
                return
            for statement in (
                statements(filled(written.text, scope.variables)) if "&" not in written.operators[-1:] else ()
            ):
                first, *rest = words = statement.commands[0]
                if statement.operators:
                    yield from self._compound(statement, scope)
                elif (first == "export" or all(map(ASSIGNMENT.match, words))) and not statement.commands[1:]:
                    scope = scope.with_variables(_assigned(words))
                elif first == "export" or all(map(ASSIGNMENT.match, words)):
                    *_, call = self._compound(statement, scope)
                    if call.role == "check":
                        # What a checker printed is kept here, and judged by the rest of the script.
                        text = "\n".join(each.text for each in parsed[at:])
                        commands = tuple(command for each in parsed[at:] for command in each.commands)
                        yield from self._compound(Statement(text, commands, ("if",)), scope)
                        return
                    yield replace(call, role="unknown" if call.role == "idle" else call.role)
                    kept = {name: value for name, value in scope.variables.items() if name not in _assigned(words)}
                    scope = replace(scope, variables=kept | (_assigned(words) if call.obstacle else {}))
                elif first in ("cd", "pushd") and rest:
                    folders.append(scope.folder)
                    scope = scope.within(unquoted(rest[0]))
                    scope = replace(scope, folder=folders[-1 - (len(folders) > 1)]) if rest == ["-"] else scope
                elif first == "popd" and folders:
                    scope = replace(scope, folder=folders.pop())
                elif len(statement.commands) > 1 and purpose(line_of(words))[0] == "idle":
                    yield from self._compound(statement, scope)
                else:
                    yield from self._simple(words, scope)

    def _compound(self, statement: Statement, scope: Scope) -> Iterator[Call]:
        first, *others = statement.commands
        after = [words[0] for words in others]
        if statement.operators == ("||",) and after in (["true"], [":"]):
            yield from (call for call in self._simple(first, scope) if call.role in ("deploy", "install"))
            return
        inner = [call for words in statement.commands for call in self._simple(words, scope)]
        if statement.operators[:1] == ("||",) or (statement.operators == ("|",) and after == ["tee"]):
            # What follows only reports the failure.
            yield from self._simple(first, scope)
            yield from (call for call in inner if call.role == "deploy")
            return
        if (
            (first[0] == "echo" or first[1:] == ("diff",))
            and set(statement.operators) <= {"|"}
            and "xargs" not in after
        ):
            inner = [call for call in inner if call.role == "deploy"]
        text = statement.text
        if scope.node:
            text = f'export PATH="$PWD/node_modules/.bin:$PATH"\n{text}'
        yield _as_one(
            text, scope, inner, next(filter(None, (call.obstacle for call in inner)), "") or _obstacle(text, scope)
        )

    def _simple(self, words: Sequence[str], scope: Scope) -> Iterator[Call]:
        settings = next((at for at, word in enumerate(words) if not ASSIGNMENT.match(word)), len(words))
        line = line_of(words[settings:])
        scope = scope.with_variables(_assigned([*words[:settings], *map(shlex.quote, line.options)]))
        options = [option for option in line.options if option.startswith("--")]
        yield Call("install", "", scope, needs=needs_of(options, scope.folder))
        role, kind = purpose(line)
        if role == "check":
            line = line_of(next(statements(_OUTPUT_MOVED.sub("", line.text))).commands[0])
            if scope.node and line.program not in ("node", "git", "go", "cargo", "deno", "bun", "python", "xargs"):
                line = replace(line, launcher=line.launcher or ("npx",))
        obstacle = f"it needs `{line.program}`" if out_of_reach(line) else _obstacle(line.text, scope)
        call = Call(role, line.text, scope, kind, obstacle=obstacle)
        if role == "install":
            yield replace(call, needs=needs_of_install(line, scope.folder))
        elif role == "check":
            # Alone, these only show what has changed.
            shows = re.match(r"git (--no-pager )?(status|diff)(?!.* --(exit-code|quiet|check))", line.bare)
            yield replace(call, checkers=(line,), needs=Needs(tools=package_of(line)), role="idle" if shows else role)
        elif line.program in ("source", ".") and line.arguments:
            sourced = self._files.text(posixpath.join(scope.folder, line.arguments[0]))
            yield replace(call, role="unknown" if sourced and "activate" not in line.text else "idle", certain=False)
        elif role == "unknown":
            yield from self._task(line, replace(call, certain=False))
        else:
            yield call

    def _task(self, line: Line, call: Call) -> Iterator[Call]:
        """Its commands where they can stand for it; else the task as one call."""
        scope = call.scope
        lookup = (
            tasks.package_script
            if line.bare.startswith("node --run")
            else _LOOKUPS.get(line.program, tasks.script_file)
        )
        found = list(lookup(line, self._files, scope.folder, scope.variables)) if scope.depth < DEEPEST else []
        inner = [each for task in found for each in self._inside(task, line, scope)]
        named = [purpose_of_name(task.name) for task in found or [Task(_name_of(line))]]
        checks = [each for each in inner if each.role == "check"]
        working = [each for each in inner if each.role in ("check", "unknown")]
        if any(role == "deploy" for role in (*(role for role, _ in named), *(each.role for each in inner))):
            yield replace(call, role="deploy")
            return
        isolated = line.program in _MAKING_ENVIRONMENTS or any(each.text for each in inner if each.role == "install")
        exact = all(each.role == "check" and each.certain for each in working)
        usable = [not each.obstacle for each in checks]
        if any(usable) and (isolated or (exact and all(usable))) and not any(task.whole for task in found):
            yield from inner
            return
        whole = _as_one(call.text, scope, inner, call.obstacle)
        kinds = [kind for role, kind in named if role == "check"]
        if UNKNOWN not in call.text and not checks and (kinds or (line.program in ("tox", "nox") and not inner)):
            whole = replace(whole, role="check", kind=kinds[-1] if kinds else "tests", certain=False)
        elif "tests" in kinds and not whole.certain:
            whole = replace(whole, kind="tests")
        elif named[-1][0] in ("install", "idle") and not whole.certain:
            whole = replace(whole, role="unknown")
        if whole.role == "idle" and not any(task.script for task in found):
            whole = replace(whole, role="unknown", certain=False)
        reach = (
            each.obstacle
            for each in working
            if each.obstacle.startswith("it needs") and not any(t.whole for t in found)
        )
        yield replace(whole, obstacle=whole.obstacle or next(reach, ""))

    def _inside(self, task: Task, line: Line, scope: Scope) -> Iterator[Call]:
        given = {"@": " ".join(line.words[1 + (line.program in ("sh", "bash")) :])} if task.whole else {}
        inner = scope.within(task.folder).with_variables({**task.variables, **given})
        if task.installs:
            yield Call("install", "", scope, needs=needs_of(task.installs, scope.folder))
        calls = list(self.calls(task.script, replace(inner, node=task.node, depth=scope.depth + 1)))
        yield from named_as(task.name, calls) if line.program in _MAKING_ENVIRONMENTS else calls


def named_as(name: str, calls: Sequence[Call]) -> list[Call]:
    """Where no command is a known check, a name such as `lint` makes one of the last."""
    role, kind = purpose_of_name(name)
    unknown = [call for call in calls if call.role == "unknown" and not ASSIGNMENT.match(call.text)]
    if role != "check" or not unknown or any(call.role == "check" for call in calls):
        return list(calls)
    return [replace(call, role="check", kind=kind) if call is unknown[-1] else call for call in calls]


def _name_of(line: Line) -> str:
    """A program that we do not know is often told what to do by its first argument."""
    if line.program in ("mkdir", "cp", "mv", "rm", "sed", "chmod", "touch", "ln", "find", "tar", "git", "go", "cargo"):
        return ""
    verbs = tasks.operands(line.arguments)[: 1 + (line.arguments[:1] == ["run"])]
    return " ".join([line.program.removesuffix(".py"), *(verb for verb in verbs if re.fullmatch(r"[\w:-]+", verb))])


def _as_one(text: str, scope: Scope, inner: Iterable[Call], obstacle: str) -> Call:
    calls = list(inner)
    needs = Needs.of_all(call.needs for call in calls)
    roles = {call.role for call in calls if call.text}
    checkers = tuple(line for call in calls for line in call.checkers)
    kinds = {call.kind for call in calls if call.checkers or call.role == "check"}
    if checkers and re.search(r"\bexit 1\b|^test |^\[", text):
        roles.add("check")
    order: tuple[Role, ...] = ("deploy", "check", "install", "unknown")
    role: Role = next((role for role in order if role in roles), "idle")
    kind = "tests" if "tests" in kinds else kinds.pop() if len(kinds) == 1 else None
    certain = all(call.certain for call in calls) and "install" not in roles
    return Call(role, text, scope, kind, checkers, certain, needs, obstacle)


def _assigned(words: Iterable[str]) -> dict[str, str]:
    pairs = (word.partition("=") for word in words if ASSIGNMENT.match(word) or ASSIGNMENT.match(word[1:]))
    return {
        name.lstrip("'"): UNKNOWN if re.search("[$`]", value) else unquoted(f"{name}={value}").partition("=")[2]
        for name, _, value in pairs
        if name[0] != "-"
    }


def _obstacle(text: str, scope: Scope) -> str:
    read = variables_in(text) - {"PATH"}
    if UNKNOWN in text + scope.folder or any(UNKNOWN in scope.variables.get(name, "") for name in read):
        return "it depends on a value that only the run knew"
    if own := sorted(filter(_RUNNERS_OWN.match, read)):
        return f"it depends on the runner's `{own[0]}`"
    return "it runs outside the repository" if scope.folder.split("/")[0] == ".." else ""
