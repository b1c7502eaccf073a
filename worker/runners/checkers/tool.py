"""What Sargam knows of one checker, and one call of it."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from worker.contract.check import Check, Kind
from worker.contract.patch import Files


@dataclass(frozen=True)
class Tool:
    """Its texts are regular expressions, but for `name`, `fix`, `unabridged`, `formats`, `lock` and `verify`."""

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
    verify: str = "{}"
    """For such a tool, the command that does so and installs nothing."""
    spelling: bool = False
    """Whether its fixer respells words, wherever they stand."""

    def fixing(self, line: str) -> list[str]:
        if not (called := re.match(self.call, line)):
            return []
        rest = re.sub(rf" (?:{self.checking or '(?!)'})(?= |$)", "", line[called.end() :])
        return [re.sub(r"^\{\}", lambda _: called[0], fix) + rest for fix in self.fix]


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
    hook: str = ""
    """The id of the hook as which pre-commit runs it, in an environment of its own."""

    @property
    def check(self) -> Check:
        return Check(("sh", "-ec", self.launcher + self.line), None, self.folder, self.variables)

    @property
    def unabridged(self) -> Check:
        return replace(self, line=f"{self.line} {self.tool.unabridged if self.tool else ''}").check

    def fixer(self, paths: Iterable[str] = ()) -> Fixer | None:
        """The same call, made to write. `paths` stand in for what `xargs` would have passed."""
        if self.hook or not self.tool or not (lines := self.tool.fixing(self.line)):
            return None
        names = shlex.join(shlex.quote(f"./{posixpath.relpath(path, self.folder)}") for path in paths)
        launcher = f"printf '%s\\n' {names} | " * ("xargs " in self.launcher) + self.launcher
        return Fixer(self.tool, tuple((replace(self, line=line, launcher=launcher).check, {}) for line in lines))


@dataclass(frozen=True)
class Fixer:
    tool: Tool
    spellings: tuple[tuple[Check, Files], ...]
    """Its command, with the settings to lay over the copy. Each is for versions that refuse the one before."""
