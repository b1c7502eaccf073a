"""Passes a patch through the project's formatter."""

import io
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher

from index.errors import SargamError
from worker.contract.check import Check
from worker.contract.patch import Change, Files, Patch
from worker.contract.project import Project
from worker.runners.checkers import PRE_COMMIT, TOOLS
from worker.runners.checkers.steps import INSTALLED
from worker.runners.checkers.tool import Step
from worker.sandbox.snapshot import Snapshot

_SETTINGS = (
    "pyproject.toml",
    "ruff.toml",
    ".ruff.toml",
    "tox.ini",
    "Makefile",
    "package.json",
    ".pre-commit-config.yaml",
)

type Written = Callable[[Check, Files], Patch]


def formatters(project: Project, snapshot: Snapshot, steps: Sequence[Step], paths: list[str]) -> Iterator[list[Check]]:
    """Commands to run in turn, each with the ones to try where it is not installed."""

    def named(folder: str) -> list[str]:
        return [f"./{posixpath.relpath(f'/{path}', posixpath.normpath(f'/{folder}'))}" for path in paths]

    def applies(suffixes: str) -> bool:
        return not suffixes or any(re.search(rf"\.({suffixes})$", path) for path in paths)

    if project.format:
        yield [Check((*project.format, *named(project.folder)), folder=project.folder)]
        return
    checked = [step for step in steps if step.tool and step.tool.kind == "format" and applies(step.tool.suffixes)]
    runner = next((step for step in steps if step.tool == PRE_COMMIT), None)
    for step in checked:
        if step.hook and runner:
            yield [replace(runner, line=shlex.join(["pre-commit", "run", step.hook, "--files", *named(".")])).check]
        elif fixer := step.fixer(paths):
            yield [check for check, _ in fixer.spellings]
    if not any(step.tool and step.tool.formats for step in checked):
        near = [path for path in snapshot.files if (posixpath.dirname(path) or ".") in (".", project.folder)]
        texts = [snapshot.read(path).decode(errors="replace") for path in near if posixpath.basename(path) in _SETTINGS]
        signs = "\n".join([*map(posixpath.basename, near), *texts]).replace("\r", "")
        tools = [tool for tool in TOOLS if tool.formats and re.search(tool.configured, signs, re.MULTILINE)]
        for suffixes in dict.fromkeys(tool.suffixes for tool in tools if applies(tool.suffixes)):
            files = shlex.join(name for name in named(project.folder) if re.search(rf"\.({suffixes})$", name))
            lines = (f"{tool.formats} {files}" for tool in tools if tool.suffixes == suffixes)
            yield [Step(line, INSTALLED, project.folder).check for line in lines]


def formatted(patch: Patch, alternatives: list[Check], written: Written) -> Patch:
    """Of a file that was not formatted before, only what touches the patch's own lines is kept."""
    for check in alternatives:
        with suppress(SargamError):
            own = {change.path: change for change in patch.changes}
            changes = [each for each in written(check, patch.files).changes if each.path in own and each.after]
            before = {path: change.before for path, change in own.items()}
            untidy = {each.path for each in written(check, before).changes} if changes else set()
            return patch.then(
                Patch(tuple(_touching(own[each.path], each) if each.path in untidy else each for each in changes))
            )
    return patch


def _touching(own: Change, tidied: Change) -> Change:
    before, after, tidy = (io.BytesIO(content or b"").readlines() for content in (own.before, own.after, tidied.after))
    edited = {line for tag, _, _, c, d in _opcodes(before, after) if tag != "equal" for line in range(c, d)}
    lines: list[bytes] = []
    for _, a, b, c, d in _opcodes(after, tidy):
        if [*map(_shape, after[a:b])] == [*map(_shape, tidy[c:d])]:
            lines += (tidy[c + n] if a + n in edited else after[a + n] for n in range(b - a))
        else:
            lines += tidy[c:d] if edited.intersection(range(a, b)) else after[a:b]
    content = b"".join(lines)
    # Half of a move, or of a new pair of brackets, would change the program.
    return replace(tidied, after=content if _words(content) in map(_words, (own.after, tidied.after)) else own.after)


def _opcodes(old: list[bytes], new: list[bytes]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, old, new).get_opcodes()


def _shape(line: bytes) -> tuple[int, bytes]:
    """A line that keeps this can be taken without its neighbours."""
    return len(line) - len(line.lstrip()), re.sub(rb"""[\s"';]""", b"", line)


def _words(content: bytes | None) -> tuple[list[bytes], int]:
    text = content or b""
    return re.findall(rb"\w+", text), text.count(b"(") - text.count(b")")
