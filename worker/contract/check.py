"""A command that CI runs, and what it finds."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

type Command = tuple[str, ...]
type Kind = Literal["tests", "format", "lint", "types", "generated", "other"]

_SYNTAX_ERROR = re.compile(
    r"syntax.?error|invalid.syntax|\[?\bsyntax\b\]?$|^syntax |pars(e|ing) error|\b(E999|TS1\d{3})\b|' expected", re.I
)
_CRASH = re.compile(
    r"undefined(?! (local|export))(?![' ]*[|\]'])|not defined|no-undef|cannot find|has no (attribute|'|exported|field)"
    r"|does not exist|unresolved|unexpected keyword|not a known (attribute|member)|undeclared",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Check:
    command: Command
    kind: Kind | None = None
    """It limits what a fix may do. None where the command, or what it prints, has yet to tell."""
    folder: str = "."
    """Where it runs, relative to the checkout."""
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Beyond the request's and the project's."""

    @property
    def shown(self) -> str:
        """As a person would type it at the repository's root."""
        typed = self.command[2] if self.command[:2] == ("sh", "-ec") else shlex.join(self.command)
        return typed if self.folder == "." else f"cd {shlex.quote(self.folder)} && {typed}"


@dataclass(frozen=True)
class Finding:
    """One complaint of a formatter, linter, type checker or generator."""

    path: str
    """From the repository's root."""
    line: int = 0
    """0 where it is about the whole file."""
    code: str = ""
    """The tool's name for the rule, such as `F401`, `no-undef` or `arg-type`."""
    message: str = ""
    """Its first line is the complaint; the rest is the tool's advice."""
    column: int = 0
    """As the tool counts; 0 where it gives none."""

    @property
    def shown(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return ": ".join(filter(None, (place, self.message.partition("\n")[0])))

    @property
    def is_syntax_error(self) -> bool:
        return bool(_SYNTAX_ERROR.search(f"{self.code} {self.message.partition('\n')[0]}"))

    @property
    def is_crash(self) -> bool:
        """Whether the code cannot run as it stands, so that mending it has to change what it does."""
        complaint = f"{self.code} {self.message.partition('\n')[0]}"
        # What only one member of a union lacks is spelt rightly.
        return self.is_syntax_error or (self.code != "union-attr" and bool(_CRASH.search(complaint)))

    def sans_line(self) -> tuple[str, str, str]:
        """What stays the same when other lines come and go."""
        return self.path, self.code, re.sub(r"\d+", "", self.message.partition("\n")[0])


@dataclass(frozen=True)
class CheckRun:
    """What a check that is no test suite did."""

    status: int | None
    """None if it was stopped, which says nothing about the code."""
    output: str = ""
    findings: tuple[Finding, ...] = ()
    seconds: float = 0.0
