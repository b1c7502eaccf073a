"""Looks up what tox and nox run. They would install their environments anew, which needs the network."""

import ast
import itertools
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from bot.checks.expressions import LONGEST_TEXT, UNKNOWN, as_text
from bot.checks.files import Files, listed, table
from bot.checks.programs import Line
from bot.checks.tasks import Task, option

MOST_ENVIRONMENTS = 40

_PLACES = {"toxinidir": ".", "toxroot": ".", "envpython": "python", "envtmpdir": "/tmp", "tempdir": "/tmp", "/": "/"}
_PLACES |= {"toxworkdir": "/tmp", "workdir": "/tmp", "envlogdir": "/tmp", "envdir": "/tmp", "envbindir": "venv/bin"}


def tox_environment(line: Line, files: Files, folder: str, variables: Mapping[str, str]) -> Iterator[Task]:
    arguments, given = _split_arguments(line)
    arguments = [re.sub(r"^-e(?=\w)", "-e=", word) for word in arguments]
    manifest = table(files.toml(f"{folder}/pyproject.toml"), "tool", "tox")
    ini = files.ini(f"{folder}/{next(iter(option(arguments, '-c|--conf')), 'tox.ini')}") or files.ini(
        f"{folder}/setup.cfg"
    )
    toml = {} if "testenv" in ini else files.toml(f"{folder}/tox.toml") or manifest
    core = toml or table(ini, "tox") or table(ini, "tox:tox")
    asked = option(arguments, "-e") or listed(variables.get("TOXENV")) or option(arguments, "-f")
    asked = asked or listed(core.get("env_list", core.get("envlist", "py")))
    for name in itertools.islice(_names(",".join(map(as_text, asked))), MOST_ENVIRONMENTS):
        if UNKNOWN in name or "$" in name:
            yield Task(name, UNKNOWN)
            return
        settings = _Toml(toml, name, given, variables) if toml else _Ini(ini, name, given, variables)
        groups = [f"--group={group}" for key in ("extras", "dependencygroups") for group in settings.lines(key)]
        # A command that starts with `-` may fail.
        script = "\n".join(each for each in settings.lines("commands") if not each.startswith("-"))
        assigned = (each.partition("=") for each in settings.lines("setenv"))
        yield Task(
            name,
            script,
            next(iter(settings.lines("changedir")), "."),
            {key.strip(): value.strip() for key, equals, value in assigned if equals},
            (*(re.sub(r"^-r\s+", "-r", each) for each in settings.lines("deps")), *groups),
        )


def _split_arguments(line: Line) -> tuple[list[str], str]:
    """Its own, and those that it passes on."""
    at = line.arguments.index("--") if "--" in line.arguments else len(line.arguments)
    return line.arguments[:at], " ".join(line.words[at + 2 :])


def _names(text: str) -> Iterator[str]:
    """`py{39,310}-a, lint` are three."""
    for name in re.findall(r"(?:\{[^{}]*\}|[^\s,{}])+", text):
        choices = [part.replace(" ", "").split(",") for part in re.split(r"[{}]", name)]
        yield from map("".join, itertools.islice(itertools.product(*choices), MOST_ENVIRONMENTS))


class _Ini:
    def __init__(self, sections: Mapping[str, Any], name: str, given: str, variables: Mapping[str, str]) -> None:
        self._sections, self._name, self._given, self._variables = sections, name, given, variables
        self._left = 500

    def lines(self, key: str) -> list[str]:
        """`key` has no underscores, as tox takes its keys with or without."""
        own = [title for title in self._sections if self._name in _names(title.partition("testenv:")[2])]
        found = (self._value(title, key) for title in (*own, "testenv"))
        text = self._filled(next((each for each in found if each is not None), ""))
        return [line.strip() for line in text.splitlines() if line.strip()]

    def _value(self, section: str, key: str) -> str | None:
        values = {name.replace("_", ""): value for name, value in table(self._sections, section).items()}
        if key not in values:
            return None
        lines = (
            re.findall(r"^(?:([\w{},.!-]+(?:, ?[\w{},.!-]+)*): +)?(.*)", line)[0] for line in values[key].split("\n")
        )
        # A condition may stand on a line that continues another.
        return "\n".join(text for condition, text in lines if not condition or self._holds(condition)).replace(
            "\\\n", " "
        )

    def _holds(self, condition: str) -> bool:
        factors = self._name.split("-")
        return any(
            all((factor.lstrip("!") in factors) != factor.startswith("!") for factor in each.split("-"))
            for each in _names(condition)
        )

    def _filled(self, text: str) -> str:
        while self._left > 0 and len(text) < LONGEST_TEXT and (found := re.search(r"(?<![\\$])\{([^{}]*)\}", text)):
            self._left -= 1
            text = text[: found.start()] + self._substitute(found[1]) + text[found.end() :]
        return text.replace("[]", self._given) if self._left > 0 else UNKNOWN

    def _substitute(self, inner: str) -> str:
        if other := re.fullmatch(r"\[(.+)\](\w+)", inner):
            return self._value(other[1], other[2].replace("_", "")) or ""
        key, _, default = inner.partition(":")
        if key == "posargs":
            return self._given or default
        if key == "env":
            name, _, default = default.partition(":")
            return self._variables.get(name, default)
        if key == "tty":
            return default.partition(":")[2]
        return {**_PLACES, "envname": self._name, "": ":"}.get(key.replace("_", ""), UNKNOWN)


class _Toml(_Ini):
    def lines(self, key: str) -> list[str]:
        settings = table(self._sections, "env_run_base") | table(self._sections, "env", self._name)
        value = {name.replace("_", ""): each for name, each in settings.items()}.get(key)
        if key == "setenv":
            return [f"{name}={self._filled(each)}" for name, each in table(value).items() if isinstance(each, str)]
        if key == "commands":
            return [self._command(each) if isinstance(each, list) else UNKNOWN for each in listed(value)]
        return [self._filled(each) for each in listed(value) if isinstance(each, str)]

    def _command(self, words: list[Any]) -> str:
        def word(each: Any) -> str:
            if isinstance(each, str):
                return self._filled(each) if each.startswith("{posargs") else _quoted(self._filled(each))
            given = self._given if table(each).get("replace") == "posargs" else ""
            known = table(each).get("replace") in ("posargs", "env")
            return (given or self._command(listed(each.get("default")))) if known else UNKNOWN

        return " ".join(map(word, words))


def _quoted(word: str) -> str:
    return shlex.quote(word) if word else ""


def nox_session(line: Line, files: Files, folder: str, variables: Mapping[str, str]) -> Iterator[Task]:
    """The file is parsed and never run, so only literal words are known."""
    arguments, given = _split_arguments(line)
    asked = re.findall(r"\0(?:-[se]|--sessions?)[=\0]((?:[^-\0][^\0]*\0)+)", "\0".join(["", *arguments, ""]))
    try:
        module = ast.parse(files.text(f"{folder}/noxfile.py"))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return
    constants, sessions = dict[str, Any](), dict[str, ast.FunctionDef]()
    for node in module.body:
        if isinstance(node, ast.Assign):
            with suppress(ValueError, TypeError):
                constants[ast.unparse(node.targets[0])] = ast.literal_eval(node.value)
        elif isinstance(node, ast.FunctionDef) and "session" in (
            marks := " ".join(map(ast.unparse, node.decorator_list))
        ):
            sessions[next(iter(re.findall(r"\bname='([^']+)'", marks)), node.name)] = node

    def words(node: ast.expr) -> str:
        if ast.unparse(node).endswith(".posargs"):
            return given
        inner = node.value if isinstance(node, ast.Starred) else node
        value = inner.value if isinstance(inner, ast.Constant) else constants.get(ast.unparse(inner), UNKNOWN)
        return shlex.join(map(str, value)) if isinstance(value, list | tuple) else _quoted(str(value))

    names = "".join(asked).split("\0")[:-1] or listed(variables.get("NOXSESSION"))
    for name in map(str, names or listed(constants.get("nox.options.sessions")) or sessions):
        session = sessions.get(name) or sessions.get(re.sub(r"(-(pypy)?-?[\d.]+t?)?(\(.*)?$", "", name))
        calls = sorted(
            (node.lineno, node.func.attr, " ".join(map(words, node.args)))
            for node in (ast.walk(session) if session else ())
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        )
        script = [
            f"pip install {text}" if verb == "install" else text
            for _, verb, text in calls
            if verb in ("install", "run")
        ]
        yield Task(name, "\n".join(script))
