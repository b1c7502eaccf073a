"""A repository's own settings, from `.github/sargam.toml` or `[tool.sargam]`."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from index.errors import SargamError
from worker.contract.check import Check, Command

SETTINGS_FILE = ".github/sargam.toml"

_LITERAL = re.compile(r"""'[^']*'|"(?:[^"$`\\]|\\.)*"|\\.""")
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^(\w+=|[!.{] |(cd|exec|export) )")


@dataclass(frozen=True)
class Needs:
    """What CI installs for its checks, which the project's packaging files alone may not tell."""

    packages: frozenset[str] = frozenset()
    """Requirements, such as `flake8-bugbear>=24`."""
    files: frozenset[str] = frozenset()
    """Requirements files, relative to the checkout."""
    groups: frozenset[str] = frozenset()
    """Extras and dependency groups."""
    tools: frozenset[str] = frozenset()
    """The checkers' own packages, with `==` and the version that CI used where that is known."""

    @classmethod
    def of_all(cls, several: Iterable[Needs]) -> Self:
        return cls(*(frozenset().union(*sets) for sets in zip(*(vars(each).values() for each in several), strict=True)))

    @property
    def hooks(self) -> bool:
        return any(tool.partition("==")[0] == "pre-commit" for tool in self.tools)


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
    fixers: tuple[OwnFixer, ...] = ()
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
    needs: Needs = field(default_factory=Needs)

    @property
    def tests(self) -> Check:
        """Stands for the project's tests among a request's checks, whatever their command turns out to be."""
        return Check((), "tests", self.folder)


def parse_toml(name: str, content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SargamError(f"{name} is not valid TOML in UTF-8 ({error}); correct it") from None


def _matches(name: str, patterns: Iterable[str]) -> bool:
    """A pattern also covers the jobs of its matrix, which GitHub names `job (value, ...)`."""
    names = (name.lower(), name.lower().partition(" (")[0])
    return any(fnmatchcase(each, pattern.lower().replace("[", "[[]")) for pattern in patterns for each in names)


def _command(text: str, takes_files: bool = False) -> Command:
    text = text.strip()
    if _SHELL_SYNTAX.search(_LITERAL.sub("x", text)):
        return ("sh", "-ec", f'{text} "$@"' if takes_files and "$@" not in text else text, "sh")
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise ValueError(f"is not a command ({str(error).lower()})") from None


def _requiring(holds: Callable[[Any], object], complaint: str) -> AfterValidator:
    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(complaint)
        return value

    return AfterValidator(check)


type _Text = Annotated[str, _requiring(lambda text: "\0" not in text, "must not hold a null character")]
type _Item = Annotated[_Text, _requiring(str.strip, "must not be empty")]
type _OneOrMore[T] = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else (value,))
]
type _Commands = _OneOrMore[Annotated[_Item, AfterValidator(_command)]]
type _VariableName = Annotated[
    str,
    _requiring(re.compile(r"[A-Za-z_]\w*", re.ASCII).fullmatch, "must be named in letters, digits and underscores"),
    _requiring(lambda name: name != "PATH", "would hide the project's environment; extend it in the command instead"),
]
type _VariableValue = Annotated[_Text, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class _Table(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, extra="forbid", alias_generator=lambda key: key.replace("_", "-")
    )


class OwnFixer(_Table):
    """A command that mends what another one checks. Both are the shell's text."""

    check: _Item
    fix: _Item
    kind: Literal["format", "lint", "types", "generated"] = "lint"


class _ProjectKeys(_Table):
    """A key that is given sets the field of the same name in `Project`."""

    python: Annotated[
        Any,
        _requiring(
            lambda version: isinstance(version, str) and re.fullmatch(r"(3\.\d+(\.\d+)?)?", version),
            'must be a version in quotes, such as "3.12"',
        ),
    ] = ""
    setup: _Commands = ()
    services: _Commands = ()
    test: Annotated[_Text, AfterValidator(_command)] = ""
    format: Annotated[_Text, AfterValidator(lambda text: _command(text, takes_files=True))] = ""
    checks: _Commands = ()
    fixers: _OneOrMore[OwnFixer] = ()
    variables: dict[_VariableName, _VariableValue] = Field(default_factory=dict)
    protected: _OneOrMore[_Item] = ()

    def complete(self, inherited: Project) -> Project:
        given = {key: getattr(self, key) for key in self.model_fields_set & vars(inherited).keys() - {"protected"}}
        return replace(replace(inherited, **given), variables={**inherited.variables, **self.variables})


class _Entry(_ProjectKeys):
    folder: Annotated[
        _Item,
        AfterValidator(posixpath.normpath),
        _requiring(lambda path: path.split("/")[0] not in ("", ".."), "must name a folder inside the repository"),
    ]
    jobs: _OneOrMore[_Item] = ()


class Triggers(_Table):
    workflows: _OneOrMore[_Item] = ("*",)
    jobs: _OneOrMore[_Item] = ("*",)
    review_comments: bool = False
    """Whether every writer's review comment is a request, without `/sargam fix`."""

    def allow(self, job: str, workflow: str | None = None) -> bool:
        """Whether this job's failure starts a repair. Other CIs' checks and statuses belong to no workflow."""
        return _matches(job, self.jobs) and (workflow is None or _matches(workflow, self.workflows))


class _Top(_ProjectKeys):
    budget: Annotated[
        float | None, _requiring(lambda seconds: 0 < seconds <= 86400, "must be more than 0 and at most 86400 seconds")
    ] = None
    commit_tool_fixes: bool = False
    triggers: Triggers = Triggers()
    projects: list[_Entry] = Field(default_factory=list)


@dataclass(frozen=True)
class RepositorySettings:
    default: Project = field(default_factory=Project)
    projects: tuple[Project, ...] = ()
    """A monorepo's entries, each completed from the default."""
    triggers: Triggers = field(default_factory=Triggers)
    budget: float | None = None
    commit_tool_fixes: bool = False
    """Whether a patch that is wholly tools' work is committed without being asked for."""

    @classmethod
    def read(cls, read_file: Callable[[str], bytes | None]) -> Self:
        """`read_file` takes a path from the repository's root, and gives None where there is no such file."""
        if (content := read_file(SETTINGS_FILE)) is not None:
            top = _parse(SETTINGS_FILE, content)
        elif b"sargam" in (content := read_file("pyproject.toml") or b""):
            top = _parse("pyproject.toml", content, within=("tool", "sargam"))
        else:
            return cls()
        # A fix for one project may reach into another, so what any of them protects holds for all.
        protected = top.protected + tuple(
            str(PurePosixPath(entry.folder, glob.lstrip("/"))) for entry in top.projects for glob in entry.protected
        )
        default = top.complete(Project(protected=protected))
        projects = tuple(entry.complete(default) for entry in top.projects)
        return cls(default, projects, top.triggers, top.budget, top.commit_tool_fixes)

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


_EXPECTED = {
    "string_type": "must be a string",
    "bool_type": "must be true or false",
    "float_type": "must be a number",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "list_type": "must be a list of tables, each under a heading in double brackets",
    "missing": "must be given",
}


def _parse(file: str, content: bytes, within: tuple[str, ...] = ()) -> _Top:
    values: Any = parse_toml(file, content)
    for key in within:
        values = values.get(key, {}) if isinstance(values, dict) else values
    try:
        return _Top.model_validate(values)
    except ValidationError as errors:
        error = errors.errors()[0]
    place = error["loc"]
    if error["type"] == "extra_forbidden":
        table: type[_Table] = _Top if len(place) == 1 else Triggers if place[0] == "triggers" else _Entry
        known = ", ".join(str(each.alias) for each in table.model_fields.values())
        problem = f"is not a setting; the settings here are {known}"
    else:
        problem = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    # Only the entries of `projects` are numbered: another key's single string is read as a list of one.
    parts = [f".{repr(part)[1:-1][:100]}" if isinstance(part, str) else f"[{part + 1}]" for part in (*within, *place)]
    name = re.sub(r"(?<!projects)\[\d+\]$|\.\[key\]$", "", "".join(parts))[1:]
    raise SargamError(f"{file}: `{name}` {problem}")
