"""A repository's own settings, from `.github/sargam.toml` or `[tool.sargam]`."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any, Self

from index.errors import SargamError
from worker.contract.check import Command

SETTINGS_FILE = ".github/sargam.toml"

_PROJECT_KEYS = ("python", "setup", "services", "test", "format", "checks", "variables", "protected")
_LITERAL = re.compile(r"""'[^']*'|"(?:[^"$`\\]|\\.)*"|\\.""")
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^(\w+=|[!.{] |(cd|exec|export) )")


@dataclass(frozen=True)
class Project:
    folder: str = "."
    """Where commands run, relative to the checkout."""
    test: Command = ()
    """Empty for the project's own pytest."""
    services: tuple[Command, ...] = ()
    """Run in each sandbox before the tests. Each leaves its service in the background and returns once it is ready."""
    format: Command = ()
    """Run with a fix's files as further arguments, before the final test run."""
    checks: tuple[Command, ...] = ()
    """Those that pass without a fix must pass with it."""
    variables: Mapping[str, str] = field(default_factory=dict)
    protected: tuple[str, ...] = ()
    """Glob patterns of paths that a fix never touches, relative to the checkout."""
    setup: tuple[Command, ...] = ()
    """Run in a new virtual environment. Empty to work them out from the project's files."""
    python: str = ""
    """A version such as `3.12`. Empty for what the project's files ask for."""
    job_python: str = ""
    """The version in the failed CI job's name. It is used if the project allows it and the host has it."""
    jobs: tuple[str, ...] = ()
    """Glob patterns of the CI jobs that test this project."""


@dataclass(frozen=True)
class Triggers:
    workflows: tuple[str, ...] = ("*",)
    jobs: tuple[str, ...] = ("*",)
    review_comments: bool = False
    """Whether every writer's review comment is a request, without `/sargam fix`."""

    def allow(self, job: str, workflow: str | None = None) -> bool:
        """Whether this job's failure starts a repair. Other CIs' checks and statuses belong to no workflow."""
        return _matches(job, self.jobs) and (workflow is None or _matches(workflow, self.workflows))


@dataclass(frozen=True)
class RepositorySettings:
    default: Project = field(default_factory=Project)
    projects: tuple[Project, ...] = ()
    """A monorepo's entries, each completed from the default."""
    triggers: Triggers = Triggers()
    budget: float | None = None

    @classmethod
    def read(cls, read_file: Callable[[str], bytes | None]) -> Self:
        """`read_file` takes a path from the repository's root, and gives None where there is no such file."""
        if (content := read_file(SETTINGS_FILE)) is not None:
            table = _Table(parse_toml(SETTINGS_FILE, content), SETTINGS_FILE)
        elif b"sargam" in (content := read_file("pyproject.toml") or b""):
            table = _Table(parse_toml("pyproject.toml", content), "pyproject.toml").table("tool").table("sargam")
        else:
            return cls()
        table.only(*_PROJECT_KEYS, "budget", "triggers", "projects")
        entries = [entry.only(*_PROJECT_KEYS, "folder", "jobs") for entry in table.tables("projects")]
        # A fix for one project may reach into another, so what any of them protects holds for all.
        protected = table.strings("protected") + tuple(
            str(PurePosixPath(entry.folder(), pattern)) for entry in entries for pattern in entry.strings("protected")
        )
        default = _project(table, Project(protected=protected))
        projects = [
            _project(entry, replace(default, folder=entry.folder(), jobs=entry.strings("jobs"))) for entry in entries
        ]
        triggers = table.table("triggers").only("workflows", "jobs", "review-comments")
        workflows, jobs = (triggers.strings(key, ("*",)) for key in ("workflows", "jobs"))
        review_comments = triggers.get("review-comments", False, "true or false", bool)
        budget = table.get("budget", None, "a number of seconds", int, float)
        if budget is not None and not 0 < budget <= 86400:
            raise table.error("budget", "must be more than 0 and at most 86400 seconds")
        return cls(default, tuple(projects), Triggers(workflows, jobs, review_comments), budget)

    def project_at(self, folder: str) -> Project:
        """The innermost configured project around a folder of the checkout, else the default one in that folder."""
        default, here = self.default, PurePosixPath(folder)
        # Commands at the top of a file without entries were written for the root.
        rooted = default.test or default.setup or default.services or default.checks
        around = [each for each in self.projects or ([default] if rooted else []) if here.is_relative_to(each.folder)]
        return max(around, key=lambda each: len(PurePosixPath(each.folder).parts), default=None) or replace(
            default, folder=str(here)
        )

    def project_for_job(self, name: str) -> Project:
        """The first entry whose `jobs` match, else one without `jobs` whose folder the job names, else the default."""
        words = re.findall(r"[\w.]+", name.lower()) + re.findall(r"[\w.-]+", name.lower())
        matching = [each for each in self.projects if _matches(name, each.jobs)]
        named = [each for each in self.projects if not each.jobs and posixpath.basename(each.folder).lower() in words]
        version = re.search(r"(?:(?<![\d.])3\.|py3)(\d{1,2})(?!\d)", name)
        return replace([*matching, *named, self.default][0], job_python=f"3.{version[1]}" if version else "")


def parse_toml(name: str, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SargamError(f"{name} is not valid TOML in UTF-8 ({error}); correct it") from None


def _matches(name: str, patterns: Iterable[str]) -> bool:
    """A pattern also covers the jobs of its matrix, which GitHub names `job (value, ...)`."""
    names = (name.lower(), name.lower().partition(" (")[0])
    return any(fnmatchcase(each, pattern.lower().replace("[", "[[]")) for pattern in patterns for each in names)


def _project(table: _Table, inherited: Project) -> Project:
    python = table.get("python", inherited.python, 'a version in quotes, such as "3.12"', str)
    if python and not re.fullmatch(r"3\.\d+(\.\d+)?", python):
        raise table.error("python", 'must be a version such as "3.12"')
    return replace(
        inherited,
        python=python,
        setup=table.commands("setup", inherited.setup),
        services=table.commands("services", inherited.services),
        checks=table.commands("checks", inherited.checks),
        test=table.command("test", inherited.test),
        format=table.command("format", inherited.format, takes_files=True),
        variables={**inherited.variables, **table.table("variables").variables()},
    )


@dataclass(frozen=True)
class _Table:
    """A TOML table whose complaints name the file and the key."""

    values: Mapping[str, Any]
    file: str
    prefix: str = ""

    def error(self, key: str, problem: str) -> SargamError:
        return SargamError(f"{self.file}: `{self.prefix}{repr(key)[1:-1][:100]}` {problem}")

    def only(self, *known: str) -> Self:
        for key in self.values:
            if key not in known:
                raise self.error(key, f"is not a setting; the settings here are {', '.join(known)}")
        return self

    def get(self, key: str, default: Any, expected: str, *kinds: type) -> Any:
        if key in self.values and type(self.values[key]) not in kinds:
            raise self.error(key, f"must be {expected}")
        return self.values.get(key, default)

    def table(self, key: str) -> _Table:
        return _Table(self.get(key, {}, "a table", dict), self.file, f"{self.prefix}{key}.")

    def tables(self, key: str) -> list[_Table]:
        expected = f"a list of tables, each under [[{self.prefix}{key}]]"
        entries = self.get(key, [], expected, list)
        if not all(isinstance(entry, dict) for entry in entries):
            raise self.error(key, f"must be {expected}")
        return [_Table(entry, self.file, f"{self.prefix}{key}[{at}].") for at, entry in enumerate(entries, 1)]

    def strings(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        value = self.get(key, default, "a string or a list of strings", str, list)
        items = (value,) if isinstance(value, str) else tuple(value)
        if not all(isinstance(item, str) and item.strip() and "\0" not in item for item in items):
            raise self.error(key, "must be a string or a list of strings, none of them empty")
        return items

    def folder(self) -> str:
        folder = self.get("folder", "", "a string", str)
        if not folder or "\0" in folder or posixpath.normpath(folder).split("/")[0] in ("", ".."):
            raise self.error("folder", "must name a folder inside the repository")
        return str(posixpath.normpath(folder))

    def commands(self, key: str, default: tuple[Command, ...]) -> tuple[Command, ...]:
        return tuple(self._split(key, text) for text in self.strings(key)) if key in self.values else default

    def command(self, key: str, default: Command, takes_files: bool = False) -> Command:
        text = self.get(key, None, "one command, as a string", str)
        return default if text is None else self._split(key, text, takes_files)

    def variables(self) -> dict[str, str]:
        for name in self.values:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise self.error(name, "is not a variable's name; use letters, digits and underscores")
            if name == "PATH":
                raise self.error(name, "would hide the project's environment; extend it in the command instead")
            if "\0" in str(self.get(name, "", "a string", str, int)):
                raise self.error(name, "must not hold a null character")
        return {name: str(value) for name, value in self.values.items()}

    def _split(self, key: str, text: str, takes_files: bool = False) -> Command:
        text = text.strip()
        if "\0" in text:
            raise self.error(key, "must not hold a null character")
        if _SHELL_SYNTAX.search(_LITERAL.sub("x", text)):
            return ("sh", "-ec", f'{text} "$@"' if takes_files and "$@" not in text else text, "sh")
        try:
            return tuple(shlex.split(text))
        except ValueError as error:
            raise self.error(key, f"is not a command ({str(error).lower()})") from None
