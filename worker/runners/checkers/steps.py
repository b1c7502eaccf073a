"""Follows a command through shells, launchers, scripts, make, tox and pre-commit to the programs that it runs."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from worker.contract.check import Check
from worker.runners.checkers import HOOK, PRE_COMMIT, hooks, tool_of
from worker.runners.checkers.tool import Step, Tool
from worker.runners.tools import package_scripts
from worker.sandbox.snapshot import Snapshot

_SUBSTITUTION = r"\$\(((?:[^()]|\([^()]*\))*+)\)|`([^`]*)`"
_WORD = rf"""(?:{_SUBSTITUTION}|'[^']*'|"(?:\\.|{_SUBSTITUTION}|[^"\\])*+"|\\.|[^\s;&|()<>'"`\\])++"""
_TOKEN = re.compile(rf"(?P<skipped>#.*|\d?[<>]+&?\s*[^\s;&|()]+)|(?P<end>[;&|()\n])|{_WORD}")
_KEYWORDS = re.compile(r"^(?:(?:if|then|elif|else|do|while|!|\{|exec|time|env|cross-env|export) +)+")
_IDLE = re.compile(
    r"(echo|printf|set|exit|true|false|test|\[\[?|\]|fi|done|for|\}|:|cat|tee|grep|wc|find|sort|read|mkdir|rm|\.|source"
    r"|git ls-files|\S+ --version|(uv )?pip3? install|uv sync|poetry install)( |$)"
)
_VALUED = r"--(?:with|group|only-group|extra|python|from|project|package|spec)|-[pwnPI]"
_LAUNCHER = re.compile(
    r"(?:\S*/(?![^\s/]*\.(?:sh|py)\b)(?=\S)"
    r"|(?:python[\d.]*(?: -[A-Zu]\w*)* -m|(?:uv(?: tool)?|poetry|pdm|pipenv|pipx|hatch)"
    rf" run|uvx|npx|bunx|(?:npm|pnpm|yarn) (?:exec|dlx)|xargs)(?: (?:{_VALUED}) \S+| -\S*)* "
    r"|python[\d.]* (?=\S*manage\.py))*"
)
_SCRIPT = re.compile(
    r"(npm|yarn|pnpm|bun)(?: -\S+)*(?: run(?:-script)?)?(?: -\S+)* ([\w:.@/-]+)"
    r"(?: -s| --silent)?(?: --(?= ))?(.*)"
)
INSTALLED = 'PATH="node_modules/.bin:$SARGAM_CHECKOUT/node_modules/.bin:$PATH:.venv/bin" '
_DEEPEST = 8


@dataclass(frozen=True)
class Follower:
    snapshot: Snapshot
    own: Sequence[Tool]
    """The tools that the project's settings name."""
    ask: Callable[[Check], str]
    """What a command prints in the sandbox, if it succeeds."""

    def steps(self, check: Check) -> list[Step]:
        return list(self._script(shlex.join(check.command), Step("", "", check.folder, check.variables), 0))

    def _script(self, text: str, at: Step, depth: int) -> Iterator[Step]:
        words: list[str] = []
        for token in _TOKEN.finditer(text.replace("\\\n", " ") + "\n"):
            if not token["end"]:
                words += [] if token["skipped"] else [token[0]]
                continue
            line, words, assigned = _KEYWORDS.sub("", " ".join(words)), [], {}
            for inner in re.findall(_SUBSTITUTION, line) if depth < _DEEPEST and not line.endswith("'") else ():
                yield from (step for step in self._script("".join(inner), at, depth + 1) if step.tool)
            while setting := re.match(rf"(\w+)=({_WORD})? *", line):
                line = line[setting.end() :]
                if not re.search("[$`]", setting[0]):
                    assigned[setting[1]] = "".join(_split(setting[2] or ""))
            here = replace(at, variables={**at.variables, **assigned})
            if not line:
                at = here
            elif line.startswith("cd "):
                at = replace(at, folder=_within(at.folder, "".join(_split(line[3:]))))
            else:
                yield from self._command(line, here, depth + 1)

    def _command(self, line: str, at: Step, depth: int) -> Iterator[Step]:
        if tool := tool_of(line, self.own):
            yield replace(at, line=line, tool=tool)
            return
        launcher = found[0] if (found := _LAUNCHER.match(line)) else ""
        bare = line.removeprefix(launcher)
        step = replace(at, line=bare, launcher=at.launcher + launcher, tool=tool_of(re.sub(r"^(\w+)@\S+", r"\1", bare)))
        if step.tool == PRE_COMMIT:
            yield step
            for hook in hooks.selected(self.snapshot, _split(bare)):
                inner = list(self._script(hook.line, at, depth))
                known = all(each.tool for each in inner)
                yield from (replace(each, hook=hook.id) for each in inner) if known or hook.tests else ()
                yield from [Step(hook.line, tool=HOOK, hook=hook.id)] if not known and not hook.lays_out else ()
        elif step.tool:
            yield step
        elif not _IDLE.match(bare):
            inner = list(self._inside(step, line, depth)) if depth < _DEEPEST else []
            yield from inner or [step]

    def _inside(self, step: Step, line: str, depth: int) -> Iterator[Step]:
        words = _split(step.line) or [""]
        at = replace(step, launcher=re.sub(r"\S*/$|\S*python\S* -m $", "", step.launcher))
        shell = words[0] in ("sh", "bash")
        operands = [word for word in words[1:] if word[:1] != "-" and word != "pipefail"]
        file = _within(step.folder, operands[0] if shell and operands else line.partition(" ")[0])
        scripts = package_scripts(self.snapshot, step.folder)
        if shell and operands and any(re.fullmatch(r"-\w*c", word) for word in words):
            yield from self._script(operands[0], at, depth)
        elif file in self.snapshot.files:
            text = self.snapshot.read(file)[: 2**16].decode(errors="replace")
            if shell or re.match(r"#!.*\b(ba)?sh\b", text):
                yield from self._script(text, at, depth)
        elif called := _SCRIPT.fullmatch(step.line):
            manager, name, rest = called.groups()
            at = replace(at, launcher=INSTALLED)
            if name in scripts:
                texts = scripts.get(f"pre{name}", ""), scripts[name] + rest, scripts.get(f"post{name}", "")
                yield from self._script("\n".join(texts), at, depth)
            elif manager != "npm":
                yield from self._script(name + rest, at, depth)
        elif words[0] in ("run-s", "run-p", "npm-run-all"):
            for name in (name for glob in operands for name in scripts if fnmatch(name, glob)):
                yield from self._script(scripts[name], at, depth)
        elif words[0] == "make":
            dry = replace(step, line=f"make --dry-run --no-print-directory{step.line[4:]}")
            moved = re.search(r" -C ?(\S+)", step.line)
            at = replace(at, folder=_within(at.folder, moved[1])) if moved else at
            for recipe in self.ask(dry.check).replace("\\\n", " ").splitlines():
                yield from () if re.match(r"\S*make\b", recipe) else self._script(recipe, at, depth)
        elif words[0] == "tox" and (named := re.search(r" -e ?(\S+)", step.line)):
            said = self.ask(replace(step, line=f"tox config -e {named[1]} -k commands").check)
            for name, commands in re.findall(r"^\[testenv:(\S+)\]\ncommands =(.*(?:\n .*)*)", said, re.MULTILINE):
                path = f'PATH=".tox/{name}/bin:$PATH" '
                yield from self._script(commands, replace(at, launcher=path), depth)


def _split(text: str) -> list[str]:
    with suppress(ValueError):
        return shlex.split(text)
    return text.split()


def _within(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
