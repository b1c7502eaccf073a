"""Lays a workflow out as the jobs and steps that GitHub runs: matrices, reusable workflows and local actions."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bot.checks.expressions import UNKNOWN, Partial, as_text, may_hold, resolve
from bot.checks.files import Files, listed, table

WORKSPACE = "/github/workspace"
"""Stands for the checkout's root, wherever that will be."""

BASE_BRANCH = "main"
"""What the sandbox's repository calls the base, whatever its real name."""

MOST_COMBINATIONS = 256
"""GitHub's own limit on a matrix."""
MOST_JOBS = 2000
MOST_STEPS = 500
DEEPEST = 4

_SYSTEMS = {"windows": "Windows", "macos": "macOS"}


@dataclass(frozen=True)
class Step:
    name: str
    """As GitHub lists it."""
    title: str = ""
    """The name that its author gave it, if any."""
    script: str = ""
    shell: str = ""
    action: str = ""
    """What it `uses`."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    folder: str = WORKSPACE
    variables: Mapping[str, str] = field(default_factory=dict)
    skipped: bool = False
    """Whether its `if` is certainly false."""
    tolerated: bool = False
    """Whether it may fail without failing the job."""
    parts: tuple[Step, ...] = ()
    """The steps of a composite action in this repository."""


@dataclass(frozen=True)
class Job:
    name: str
    """As GitHub lists it."""
    path: str
    key: str
    settings: Mapping[str, Any]
    workflow: Mapping[str, Any]
    contexts: Mapping[str, Any]
    files: Files

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        machine = as_text(resolve(self.settings.get("runs-on"), self.contexts)).lower()
        system = next((name for word, name in _SYSTEMS.items() if word in machine), "Linux")
        contexts = {**self.contexts, "runner": Partial(os=UNKNOWN if UNKNOWN in machine else system), "env": Partial()}
        for level in (self.workflow, self.settings):
            contexts = _with_variables(contexts, level)
        defaults = table(self.workflow, "defaults", "run") | table(self.settings, "defaults", "run")
        return tuple(_steps(self.files, self.settings, defaults, contexts, itertools.count(), 0))

    def is_named(self, name: str) -> bool:
        """GitHub cuts a long name short."""
        return fits(self.name, name) or (name.endswith("...") and self.name.startswith(name[:-3]))


def fits(ours: str, theirs: str) -> bool:
    """Whether a name that GitHub gave can be ours, in which what we do not know stands for anything."""
    first, *parts = " ".join(ours.split()).split(UNKNOWN)
    theirs, at = " ".join(theirs.split()), len(first)
    if not parts or not theirs.startswith(first):
        return theirs == first
    for part in parts[:-1]:
        if (at := theirs.find(part, at)) < 0:
            return False
        at += len(part)
    return theirs[at:].endswith(parts[-1])


def events_of(files: Files, path: str) -> list[str]:
    events = files.yaml(path).get("on")
    return [str(event) for event in (events if isinstance(events, dict) else listed(events))]


def jobs_of(files: Files, path: str, event: str = "pull_request") -> list[Job]:
    """One for each combination of a matrix."""
    github = Partial(event_name=event, workspace=WORKSPACE)
    return list(itertools.islice(_jobs(files, path, {"github": github, "inputs": {}}, "", 0), MOST_JOBS))


def _jobs(files: Files, path: str, outer: Mapping[str, Any], prefix: str, depth: int) -> Iterator[Job]:
    workflow = files.yaml(path)
    for key, settings in table(workflow, "jobs").items():
        settings = table(settings)
        for matrix, listed_values in _combinations(resolve(table(settings, "strategy").get("matrix"), outer)):
            contexts = {**outer, "matrix": matrix}
            template = as_text(settings.get("name", key))
            name = prefix + as_text(resolve(template, contexts))
            if listed_values and not re.search(r"\$\{\{.*\bmatrix\b", template, re.DOTALL):
                name += f" ({', '.join(listed_values)})"
            called = as_text(settings.get("uses"))
            if called.startswith("./") and depth < DEEPEST:
                called = posixpath.normpath(called)
                inputs = _inputs(table(files.yaml(called), "on", "workflow_call"), settings, contexts)
                yield from _jobs(files, called, {**outer, "inputs": inputs}, f"{name} / ", depth + 1)
            else:
                yield Job(f"{name} / {UNKNOWN}" if called else name, path, key, settings, workflow, contexts, files)


def _combinations(matrix: Any) -> Iterator[tuple[Any, list[str]]]:
    """Each with the values that GitHub adds to its job's name."""
    if not isinstance(matrix, dict):
        yield (UNKNOWN, [UNKNOWN]) if matrix else ({}, [])
        return
    axes = {key: listed(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    product = itertools.islice(itertools.product(*axes.values()), MOST_COMBINATIONS * 16) if axes else ()
    excluded = [each for each in listed(matrix.get("exclude")) if isinstance(each, dict)]
    rows = [dict(zip(axes, values, strict=True)) for values in product]
    rows = [row for row in rows if not any(_covers(row, each) for each in excluded)][:MOST_COMBINATIONS]
    named = [(dict(row), row) for row in rows]
    for extra in listed(matrix.get("include"))[:MOST_COMBINATIONS]:
        if not isinstance(extra, dict):
            named.append((Partial(), {"": UNKNOWN}))
            continue
        fitting = [full for full, row in named[: len(rows)] if all(extra.get(key, row[key]) == row[key] for key in row)]
        for full in fitting:
            full.update(extra)
        if not fitting:
            named.append((extra, extra))
    for full, row in named:
        yield full, [text for text in _leaves(row) if text]


def _covers(value: Any, part: Any) -> bool:
    if isinstance(value, dict) and isinstance(part, dict):
        return all(_covers(value.get(key), each) for key, each in part.items())
    return bool(value == part)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield as_text(value)


def _inputs(declared: Mapping[str, Any], caller: Mapping[str, Any], contexts: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {name: table(each).get("default") for name, each in table(declared, "inputs").items()}
    return table(resolve(defaults | table(caller, "with"), contexts))


def _with_variables(contexts: Mapping[str, Any], level: Mapping[str, Any]) -> dict[str, Any]:
    added = {str(name): as_text(value) for name, value in table(resolve(level.get("env"), contexts)).items()}
    return {**contexts, "env": Partial(contexts["env"] | added)}


def _with_sandbox_names(github: Mapping[str, Any]) -> Partial:
    pull = Partial(base=Partial(sha=BASE_BRANCH, ref=BASE_BRANCH), head=Partial(sha="HEAD"))
    return Partial(github, sha="HEAD", base_ref=BASE_BRANCH, event=Partial(pull_request=pull))


def _steps(
    files: Files,
    holder: Mapping[str, Any],
    defaults: Mapping[str, Any],
    outer: Mapping[str, Any],
    count: Iterator[int],
    depth: int,
) -> Iterator[Step]:
    for written in listed(holder.get("steps")):
        if next(count) > MOST_STEPS:
            return
        settings = {**defaults, **table(written)}
        contexts = _with_variables(outer, settings)
        title, shell, action, folder = (
            as_text(resolve(settings.get(key), contexts)) for key in ("name", "shell", "uses", "working-directory")
        )
        # Conditions and names need the base's real name, and commands the sandbox's.
        running = {**contexts, "github": _with_sandbox_names(contexts["github"])}
        script, shown = (as_text(resolve(settings.get("run"), each)) for each in (running, contexts))
        parts: tuple[Step, ...] = ()
        if action.startswith("./") and depth < DEEPEST:
            local = files.yaml(f"{action}/action.yml") or files.yaml(f"{action}/action.yaml")
            github = Partial(contexts["github"], action_path=posixpath.join(WORKSPACE, action))
            inputs = {name: as_text(value) for name, value in _inputs(local, settings, contexts).items()}
            inner = {**contexts, "inputs": inputs, "github": github}
            parts = tuple(_steps(files, table(local, "runs"), {}, inner, count, depth + 1))
        yield Step(
            name=title or f"Run {action or shown.strip().partition('\n')[0]}",
            title=title,
            script=script,
            shell=shell,
            action=action,
            inputs={str(name): as_text(value) for name, value in resolve(table(settings, "with"), running).items()},
            folder=posixpath.join(WORKSPACE, "" if action else folder),
            variables=contexts["env"],
            skipped=not may_hold(settings.get("if", True), contexts),
            tolerated=resolve(settings.get("continue-on-error"), contexts) is True,
            parts=parts,
        )
