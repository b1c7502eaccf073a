"""The hooks in a project's pre-commit settings."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import yaml
from pydantic import BaseModel

from worker.runners.checkers import PRE_COMMIT
from worker.runners.checkers.tool import Fixer, Step
from worker.sandbox.snapshot import Snapshot

SETTINGS = ".pre-commit-config.yaml"
_FIXING = ".sargam-hooks.yaml"

_ENTRIES = {
    "ruff": "ruff check",
    "ruff-check": "ruff check",
    "ruff-format": "ruff format",
    "black-jupyter": "black",
    "go-fmt": "gofmt",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
    "biome-check": "biome check",
    "biome-ci": "biome ci",
    "biome-format": "biome format",
}
"""What public hooks run, where their ids do not say it."""


class Hook(BaseModel, extra="allow", coerce_numbers_to_str=True):
    id: str
    entry: str = ""
    args: list[str] = []
    stages: list[str] = []

    @property
    def program(self) -> str:
        return self.entry or _ENTRIES.get(self.id, self.id)

    @property
    def line(self) -> str:
        return f"{self.program} {shlex.join(self.args)}".strip()

    @property
    def tests(self) -> bool:
        return bool(re.search(r"\b(py|unit|vi)?test\b|\bjest\b", self.entry))

    @property
    def lays_out(self) -> bool:
        return self.id in ("trailing-whitespace", "end-of-file-fixer", "mixed-line-ending")


class _Repository(BaseModel, extra="allow"):
    repo: str
    hooks: list[Hook]


class Settings(BaseModel, extra="allow"):
    repos: list[_Repository] = []


def settings(snapshot: Snapshot) -> Settings:
    """Empty where they cannot be read, which pre-commit itself will explain."""
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if SETTINGS in snapshot.files:
            return Settings.model_validate(yaml.safe_load(snapshot.read(SETTINGS)))
    return Settings()


def selected(snapshot: Snapshot, words: Sequence[str]) -> Iterator[Hook]:
    """Those that this command line of pre-commit runs."""
    every = [hook for repository in settings(snapshot).repos for hook in repository.hooks]
    stages = {"commit", "pre-commit", *words}
    named = [hook for hook in every if hook.id in words[1:]]
    return (hook for hook in named or every if not hook.stages or stages.intersection(hook.stages))


def fixer(snapshot: Snapshot, run: Step, steps: Sequence[Step]) -> Fixer:
    """The same run of pre-commit, with settings in which the hooks that only check also write."""
    tools = {step.hook: step.tool for step in steps}
    check = replace(run, line=re.sub(r"^(\S+)( run)?", rf"\1 run -c {_FIXING}", run.line)).check
    spellings = []
    for spelling in (0, -1):
        changed = settings(snapshot)
        for hook in (hook for repository in changed.repos for hook in repository.hooks):
            lines = tool.fixing(hook.line) if (tool := tools.get(hook.id)) else []
            if lines and hook.entry:
                hook.entry, hook.args = lines[spelling], []
            elif lines and lines[spelling].startswith(hook.program):
                hook.args = shlex.split(lines[spelling].removeprefix(hook.program))
        spellings.append((check, {_FIXING: yaml.safe_dump(changed.model_dump(exclude_unset=True)).encode()}))
    respells = any(tool and tool.spelling for tool in tools.values())
    return Fixer(replace(PRE_COMMIT, spelling=respells), tuple(spellings))
