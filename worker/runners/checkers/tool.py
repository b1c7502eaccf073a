"""What Sargam knows of one checker, and one call of it."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from worker.contract.check import Check, Kind


@dataclass(frozen=True)
class Tool:
    """Its texts are regular expressions, but for `name`, `fix`, `unabridged` and `formats`."""

    name: str
    kind: Kind
    call: str
    """Matches the start of a command line that runs it."""
    says: str = ""
    """Matches output that only this tool prints."""
    refuses: str = ""
    """Matches the reason, where it did not get as far as checking."""
    fix: tuple[str, ...] = ()
    """Its safe fixer, as each version spells it: the words that replace those matched by `call`, which are `{}`."""
    checking: str = ""
    """Matches the options that the fixer is run without."""
    unabridged: str = ""
    """Options for a tool that otherwise prints only its first findings."""
    formats: str = ""
    """For a formatter, the command that rewrites the files named after it."""
    suffixes: str = ""
    """Matches the suffixes of the files that it formats."""
    configured: str = ""
    """Matches a line of the project's settings, or a file's name, which shows that the project formats with it."""
    lock: str = ""
    """The lock file that it checks against a registry."""


@dataclass(frozen=True)
class Step:
    """One simple command that a check leads to. Its text is the shell's, so globs and substitutions stay."""

    line: str
    """From the program's bare name on."""
    launcher: str = ""
    """What stands before that name: `uv run `, `python -m `, a folder."""
    folder: str = "."
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    tool: Tool | None = None
    hook: bool = False
    """Whether pre-commit runs it, in an environment of the hook's own."""

    @property
    def check(self) -> Check:
        return Check(("sh", "-ec", self.launcher + self.line), None, self.folder, self.variables)

    @property
    def unabridged(self) -> Check:
        return replace(self, line=f"{self.line} {self.tool.unabridged if self.tool else ''}").check

    def fixers(self, paths: Iterable[str]) -> list[Step]:
        """The same call, made to write. `paths` stand in for what `xargs` would have passed."""
        if not (tool := self.tool) or not (called := re.match(tool.call, self.line)):
            return []
        rest = self.line[called.end() :]
        rest = re.sub(rf" (?:{tool.checking})(?= |$)", "", rest) if tool.checking else rest
        given = f"printf '%s\\n' {shlex.join(map(shlex.quote, paths))} | " if "xargs " in self.launcher else ""
        return [replace(self, line=fix.format(called[0]) + rest, launcher=given + self.launcher) for fix in tool.fix]
