"""Looks up what a task runs: a package or shell script, a recipe, or a task of Hatch, PDM, poe or pixi."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from bot.checks.expressions import UNKNOWN, as_text
from bot.checks.files import Files, listed, table
from bot.checks.programs import Line
from bot.checks.shell import unquoted

_MAKE_VARIABLE = re.compile(r"\$\$|\$\(([^()]*)\)|\$\{([^{}]*)\}|\$[@<^*?]|\{\{([^{}]*)\}\}")
_DEEPEST = 8
_MOST_EXPANSIONS = 1000


@dataclass(frozen=True)
class Task:
    name: str
    script: str = ""
    """Empty where it cannot be found."""
    folder: str = "."
    """From where it is called."""
    variables: Mapping[str, str] = field(default_factory=dict)
    installs: tuple[str, ...] = ()
    """What its environment holds, as arguments of `pip install`."""
    node: bool = False
    """Whether it finds programs in `node_modules`."""
    whole: bool = False
    """Whether it is a program of its own, which only runs as a whole."""


type Lookup = Callable[[Line, Files, str, Mapping[str, str]], Iterator[Task]]
"""Takes the command, the repository, and the folder and variables of the call."""


def operands(arguments: list[str], valued: str = "") -> list[str]:
    """The arguments that are no option, nor the value of one that `valued` matches."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if word[:1] not in "-+" and not (valued and re.fullmatch(valued, before))]


def option(arguments: list[str], names: str) -> list[str]:
    return re.findall(rf"(?:^|\0)(?:{names})(?:=|\0)([^\0]*)", "\0".join(arguments))


def package_script(line: Line, files: Files, folder: str, _: Mapping[str, str]) -> Iterator[Task]:
    moving, choosing = "--prefix|--cwd|--dir|-C", "--filter|-F|-w|--workspace"
    inside = next(iter(option(line.arguments, moving)), ".")
    scripts = table(files.json(f"{folder}/{inside}/package.json"), "scripts")
    named = operands(line.arguments, f"{moving}|{choosing}")
    if line.program in ("run-s", "run-p", "npm-run-all", "concurrently"):
        for glob in (re.sub(r"^p?npm:", "", each) for each in named):
            yield from (Task(name, f"npm run {shlex.quote(name)}") for name in scripts if fnmatchcase(name, glob))
        return
    if line.program == "node" and not option(line.arguments, "--run"):
        return
    if not (named := [word for word in named if word not in ("run", "run-script", "workspaces", "foreach")]):
        return
    name = "test" if named[0] == "t" else named[0]
    rest = " ".join(
        word
        for word in line.words[line.arguments.index(named[0]) + 2 :]
        if word not in ("--", "-s", "--silent", "--if-present")
    )
    if re.search(rf" ({choosing}|-r|--recursive|--workspaces|workspaces?)\b", line.bare.partition(" -- ")[0]):
        yield Task(" ".join(named))
    elif name in scripts:
        before, after = (as_text(scripts.get(f"{when}{name}")) for when in ("pre", "post"))
        yield Task(name, f"{before}\n{as_text(scripts[name])} {rest}\n{after}", inside, node=True)
    else:
        yield Task(name, "" if line.program in ("npm", "node") else f"{name} {rest}", inside, node=True)


def recipe(line: Line, files: Files, folder: str, variables: Mapping[str, str]) -> Iterator[Task]:
    """Of make or just, which are written much alike."""
    inside = next(iter(option(line.arguments, "-C|--directory")), ".")
    usual = ["justfile", "Justfile", ".justfile"] if line.program == "just" else ["GNUmakefile", "makefile", "Makefile"]
    names = option(line.arguments, "-f|--file|--justfile") or usual
    text = next(filter(None, (files.text(f"{folder}/{inside}/{name}") for name in names)), "")
    text = re.sub(r"\\\n\s*", " ", text)
    named = [word for word in operands(line.arguments, "-C|--directory|-f|--file|--justfile") if not word.isdigit()]
    values = {"MAKE": "make", "CURDIR": ".", "PWD": ".", **variables}
    for name, how, value in re.findall(r"(?m)^(?:export )? *([\w.-]+) *(:*|[?+])= *(.*)", text):
        value = unquoted(value) if line.program == "just" else value.partition("#")[0].strip()
        if how == "+" or (name in values and how != "?"):
            # We do not follow make's conditions, so a second assignment may or may not hold.
            value = UNKNOWN
        values[name] = values.get(name, value) if how == "?" else value
    values |= dict(word.split("=", 1) for word in named if "=" in word)
    exported = dict.fromkeys(re.findall(r"(?m)^export +(\w+)", text), UNKNOWN)

    def expanded(text: str, depth: int = 0) -> str:
        def value(found: re.Match[str]) -> str:
            if found[0].startswith("{{") != (line.program == "just"):
                return found[0]
            name = (found[1] or found[2] or found[3] or "").strip()
            unset = "" if re.fullmatch(r"\w+", name) and not re.search(r"(?m)^-?include|^set ", source) else UNKNOWN
            return "$" if found[0] == "$$" else expanded(values[name], depth + 1) if name in values else unset

        return _MAKE_VARIABLE.sub(value, text) if depth <= _DEEPEST and next(count) < _MOST_EXPANSIONS else UNKNOWN

    source, count = text, itertools.count()
    rules: dict[str, tuple[list[str], str]] = {}
    for targets, needed, body in re.findall(r"(?m)^@?([\w][^:=\n#]*)::?(?!=)(.*)((?:\n(?:[ \t#].*)?)*)", text):
        for target in targets.split()[: 1 if line.program == "just" else None]:
            before, commands = rules.get(target, ([], ""))
            rules[target] = (before + needed.partition("#")[0].split(), commands + body)
    done = set[str]()

    def tasks(target: str, depth: int) -> Iterator[Task]:
        if target not in done and depth < _DEEPEST and (target in rules or not depth):
            done.add(target)
            needed, body = rules.get(target, ([], ""))
            for other in expanded(" ".join(needed)).split():
                yield from tasks(other, depth + 1)
            # Each line has a shell of its own, and one that starts with `-` may fail.
            for command in re.findall(r"(?m)^\s+[@+]*([^-#\s].*)", body) or [""] * (not depth):
                known = {name: expanded(values.get(name, UNKNOWN)) for name in exported}
                yield Task(target, expanded(command), inside, known)

    for target in [word for word in named if "=" not in word] or list(rules)[:1]:
        yield from tasks(target, 0)


def script_file(line: Line, files: Files, folder: str, _: Mapping[str, str]) -> Iterator[Task]:
    interpreted = line.program in ("sh", "bash", "python", "node", "tsx", "ts-node")
    path = next(iter(operands(line.arguments, "-o|-X|-W")), "") if interpreted else unquoted(line.words[0])
    if line.program in ("sh", "bash") and any(re.fullmatch(r"-\w*c", word) for word in line.arguments):
        yield Task("", path)
    elif (interpreted or "/" in path) and (text := files.text(posixpath.join(folder, path))):
        shell = line.program in ("sh", "bash") or path.endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", text)
        name = posixpath.splitext(posixpath.basename(path))[0]
        if re.fullmatch(r"run|main|index|all|ci", name):
            name = f"{posixpath.basename(posixpath.dirname(path))} {name}"
        yield Task(name, text if shell else "", whole=True)


def declared_task(line: Line, files: Files, folder: str, _: Mapping[str, str]) -> Iterator[Task]:
    tools = table(files.toml(f"{folder}/pyproject.toml"), "tool")
    named = operands(line.arguments, "-e|--environment|--env")
    if line.program == "hatch" and named[:1] in (["test"], ["fmt"]):
        yield Task(named[0], "pytest" if named[0] == "test" else "")
    if line.program != "poe":
        named = named[1:] if named[:1] == ["run"] else []
    if not named:
        return
    name, installs = named[0], list[Any]()
    rest = " ".join(line.words[len(line.words) - line.arguments[::-1].index(name) :])
    if line.program == "hatch":
        environments = table(files.toml(f"{folder}/hatch.toml") or table(tools, "hatch"), "envs")
        chosen, _colon, name = name.rpartition(":")
        own = table(environments, "default") | table(environments, chosen.partition(".")[0])
        tasks = table(environments, "default", "scripts") | table(own, "scripts")
        installs = [*listed(own.get("dependencies")), *(f"--extra={each}" for each in listed(own.get("features")))]
    elif line.program == "pixi":
        pixi = files.toml(f"{folder}/pixi.toml") or table(tools, "pixi")
        holders = (*table(pixi, "feature").values(), pixi)
        tasks = {key: task for holder in holders for key, task in table(holder, "tasks").items()}
    else:
        tasks = table(tools, "poe", "tasks") if line.program == "poe" else table(tools, "pdm", "scripts")

    def commands(task: Any, depth: int) -> Iterator[str]:
        own = None
        if isinstance(task, dict):
            own = task.get("cmd", task.get("shell"))
            task = [each for key in ("depends-on", "composite", "sequence", "ref") for each in listed(task.get(key))]
        elif line.program != "hatch" and depth < 3 and isinstance(task, str):
            # Only Hatch's commands may start with another task's name.
            own, task = task, None
        for each in listed(task)[:20] if depth < 3 else ():
            first, _space, others = as_text(each).partition(" ")
            if not isinstance(each, str):
                yield from commands(each, depth + 1)
            elif first in tasks and first != name:
                yield "\n".join(commands(tasks[first], depth + 1)) + f" {others}"
            else:
                yield each
        if own:
            yield shlex.join(map(as_text, own)) if isinstance(own, list) else as_text(own)

    script = "\n".join(commands(tasks.get(name, name), 0))
    script, placed = re.subn(r"\{args(?::([^{}]*))?\}", lambda found: rest or found[1] or "", script)
    script = re.sub(r"(?<!\$)\{\{?[\w:. ]+\}\}?", UNKNOWN, script if placed else f"{script} {rest}")
    yield Task(named[0], script, installs=tuple(map(as_text, installs)))
