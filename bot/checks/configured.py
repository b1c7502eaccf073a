"""The quick checks that a checkout is set up for, and whose tools are installed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.checks.calls import Follower, Scope
from bot.checks.files import Files, listed, table
from bot.checks.installed import as_installed
from bot.checks.programs import purpose_of_name
from bot.checks.steps import MOST_CHECKS, Found, quick_checks, read_steps, reading_of
from bot.checks.workflows import Job, Step, events_of, jobs_of
from worker.contract.check import Check
from worker.contract.project import Needs, Project
from worker.runners.checkers.hooks import SETTINGS as HOOKS

MOST_VARIANTS = 24
"""Of one job's matrix."""

_EVENTS = ("pull_request", "push")
_WRITING = re.compile(r" (--write|--fix(-only)?|-w|--watch)( |$)")


@dataclass(frozen=True)
class Configured:
    found: Found
    source: str
    """The file that asks for it."""
    needs: Needs


def configured_checks(
    root: Path, project: Project, variables: Mapping[str, str], files: Files | None = None
) -> tuple[Check, ...]:
    """Tools are looked for on the `PATH` among `variables`. `files` are the checkout's by default."""
    files = files or Files.on_disk(root)

    def installed(configured: Iterable[Configured]) -> list[Check]:
        return as_installed((each.found for each in configured), root, variables)

    declared = declared_checks(files, project)
    checks = installed(declared)
    if any(map(_runs_hooks, declared)) and not installed(filter(_runs_hooks, declared)):
        checks += installed(_of_plain_hooks(files, project.folder))
    own = [Check(command, folder=project.folder) for command in project.checks]
    # The same command, found in two places, may differ in kind or variables.
    return tuple({(each.command, each.folder): each for each in (*own, *checks)}.values())[:MOST_CHECKS]


def with_tests(checks: tuple[Check, ...], project: Project) -> tuple[Check, ...]:
    """A request with no checks runs the tests anyway."""
    return (*checks, project.tests) if checks else ()


def declared_checks(files: Files, project: Project) -> list[Configured]:
    """What CI and pre-commit run. Only where they say nothing do package scripts and tools' settings count."""
    found, folder = list[Configured](), project.folder
    for job in _pull_request_jobs(files):
        readings = read_steps(job)
        needs = Needs.of_all(reading.needs for reading in readings)
        found += [Configured(each, job.path, needs) for each in quick_checks(readings) if _concerns(each, folder)]
    if files.yaml(HOOKS).get("repos") and not any(map(_runs_hooks, found)):
        found += _of_script(files, "pre-commit run --all-files", ".", HOOKS)
    found = found or [*_of_package(files, folder), *_of_settings(files, folder)]
    return list({each.found.check: each for each in found}.values())[:MOST_CHECKS]


def _pull_request_jobs(files: Files) -> Iterator[Job]:
    """One for each way in which a job's matrix changes what it runs, as opposed to where."""
    for path in files.workflows:
        variants: dict[tuple[str, str], set[str]] = {}
        event = next((event for event in _EVENTS if event in events_of(files, path)), None)
        for job in jobs_of(files, path, event) if event else ():
            seen = variants.setdefault((job.path, job.key), set())
            variant = repr([each for each in table(job.contexts, "matrix").values() if not _names_a_platform(each)])
            if variant not in seen and len(seen) < MOST_VARIANTS:
                seen.add(variant)
                yield job


def _names_a_platform(value: object) -> bool:
    return bool(re.match(r"(ubuntu|windows|macos|pypy|py\d|\d)", str(value), re.IGNORECASE))


def _runs_hooks(configured: Configured) -> bool:
    return any(line.program == "pre-commit" for line in configured.found.checkers)


def _concerns(found: Found, folder: str) -> bool:
    """A formatter that only writes cannot fail, and a check in another project's folder is not this one's."""
    theirs, ours = PurePosixPath(found.check.folder), PurePosixPath(folder)
    writes = len(found.checkers) == 1 and _WRITING.search(found.checkers[0].bare)
    return not writes and (theirs.is_relative_to(ours) or ours.is_relative_to(theirs))


def _of_script(files: Files, script: str, folder: str, source: str) -> list[Configured]:
    reading = reading_of(Step(source), list(Follower(files).calls(script, Scope(folder))))
    return [Configured(each, source, reading.needs) for each in quick_checks([reading]) if _concerns(each, folder)]


def _of_package(files: Files, folder: str) -> Iterator[Configured]:
    path = str(PurePosixPath(folder, "package.json"))
    for name in table(files.json(path), "scripts"):
        role, kind = purpose_of_name(name)
        if role == "check" and kind != "tests" and re.fullmatch(r"[\w:.-]+", name):
            yield from _of_script(files, f"npm run {name}", folder, path)


def _of_settings(files: Files, folder: str) -> Iterator[Configured]:
    """A section counts only if it says how this very check is to be made."""
    tools = table(files.toml(f"{folder}/pyproject.toml"), "tool")
    ruff, ruff_file = table(tools, "ruff"), "pyproject.toml"
    for name in ("ruff.toml", ".ruff.toml"):
        ruff, ruff_file = (own, name) if (own := files.toml(f"{folder}/{name}")) else (ruff, ruff_file)
    sections = {name: ("pyproject.toml", table(tools, name)) for name in tools if name != "flake8"}
    for name in ("tox.ini", "setup.cfg", ".flake8", ".isort.cfg", ".mypy.ini", "mypy.ini"):
        sections |= {title: (name, values) for title, values in files.ini(f"{folder}/{name}").items()}
    chosen = {
        "ruff check .": ruff_file if {"lint", "select", "extend-select", "ignore"} & ruff.keys() else None,
        "ruff format --check .": ruff_file if "format" in ruff else None,
    }
    usual = {"flake8": "flake8", "black": "black --check .", "isort": "isort --check-only .", "mypy": "mypy"}
    for tool, command in usual.items():
        source, values = sections.get(tool, (None, {}))
        # Projects that move to ruff often leave the old sections behind.
        replaced = chosen["ruff format --check ." if tool == "black" else "ruff check ."]
        chosen[command] = (
            source if ({"files", "packages"} & values.keys() if tool == "mypy" else not replaced) else None
        )
    for command, source in chosen.items():
        yield from _of_script(files, command, folder, str(PurePosixPath(folder, source))) if source else ()


def _of_plain_hooks(files: Files, folder: str) -> Iterator[Configured]:
    """Without pre-commit itself: the tools that it would run on every file, with no settings of its own."""
    commands = {"ruff": "ruff check .", "ruff-check": "ruff check .", "ruff-format": "ruff format --check ."}
    commands |= {"black": "black --check .", "isort": "isort --check-only ."}
    settings, narrowing = files.yaml(HOOKS), {"files", "exclude", "stages", "additional_dependencies", "entry"}
    for repository in listed(settings.get("repos")) if not narrowing & settings.keys() else ():
        for hook in map(table, listed(table(repository).get("hooks"))):
            plain = all(
                re.fullmatch(r"--(show-)?(exit-non-zero-on-)?fix(es)?", str(word)) for word in listed(hook.get("args"))
            )
            if plain and not narrowing & hook.keys() and (command := commands.get(str(hook.get("id")))):
                yield from _of_script(files, command, folder, HOOKS)
