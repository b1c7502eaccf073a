"""Notices a test that looks for something which the user has and the sandbox withholds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from worker.contract.failure import Failure
from worker.contract.report import Cause, Explanation
from worker.contract.results import Result
from worker.workspace import Workspace
from worker.workspace.involved import code_involved

_OF_THE_SESSION = re.compile(
    r"_|HOME|USER(NAME)?|LOGNAME|(OLD)?PWD|SHELL|SHLVL|HOSTNAME|(COLOR)?TERM(_\w+)?|COLUMNS|LINES|TMPDIR"
    r"|CI|(XDG|LC|SSH|GITHUB|RUNNER|ACTIONS|SARGAM|SSL_CERT)_\w+|(?i:\w+_PROXY)|\w+_CA_(BUNDLE|CERTS)"
)
"""These describe a shell, a CI job or a network, and none was set for the tests' sake."""
_READS_VARIABLES = re.compile(r"environ|[Gg]etenv|\benv\b|dotenv|config\(|Settings", re.IGNORECASE)
_KEY = re.compile(r"^\W*(?:export +)?(\w+) *=", re.MULTILINE)
_LONGEST_SETTINGS = 2**20


class Withheld:
    def __init__(self, workspace: Workspace) -> None:
        request, self._copy = workspace.request, workspace.copy
        given = {*request.variables, *request.project.variables}
        self._variables = dict.fromkeys(request.withheld, "your environment")
        self._files = []
        for path in self._copy.snapshot.withheld:
            keys = set(self._keys(path))
            self._variables |= dict.fromkeys(keys, path)
            self._files += [path] * (not keys or not keys <= given)
        for name in [name for name in self._variables if name in given or _OF_THE_SESSION.fullmatch(name)]:
            del self._variables[name]

    def needed_by(self, failure: Failure, target: Result) -> Explanation | None:
        if target.is_broken_code or not (self._variables or self._files):
            return None
        involved, test = code_involved(self._copy, target, failure.import_lines), failure.shown(target.test)
        everything = "\n".join(involved.values())
        variables = self._variables if _READS_VARIABLES.search(everything) else {}
        for (path, line), code in involved.items():
            if name := next(_looked_up(code, sorted(variables), "BaseSettings" in everything), None):
                summary = (
                    f"{test} depends on {name} ({path}:{line}), which {variables[name]} sets and the sandbox withholds."
                )
                passing = name if variables[name] == "your environment" else f"{name}=VALUE"
                advice = f"Run again with `--env {passing}`, or set it in the project's `variables`."
                return Explanation("environment", summary, advice, (Cause(path, line),))
        for (path, line), code in involved.items():
            quoted = {PurePosixPath(each).name for each in re.findall(r"""(?<=["'`])[^"'`\n]+(?=["'`])""", code)}
            if file := next((file for file in self._files if PurePosixPath(file).name in quoted), None):
                summary = f"{test} looks for {file} ({path}:{line}), which the sandbox withholds as a likely secret."
                advice = "Pass its values with `--env`, or give the tests a tracked file of their own."
                return Explanation("environment", summary, advice, (Cause(path, line),))
        return None

    def _keys(self, path: str) -> list[str]:
        """The names that a file such as `.env` sets. Its values go no further."""
        file = self._copy.snapshot.checkout / path
        with suppress(OSError):
            if "env" in file.name.lower() and file.resolve() == file and file.is_file():
                with file.open(errors="replace") as settings:
                    return _KEY.findall(settings.read(_LONGEST_SETTINGS))
        return []


def _looked_up(code: str, names: list[str], by_fields: bool) -> Iterator[str]:
    """Those that the code spells out, or makes from a prefix, or declares as a field of a class of settings."""
    spelt = {a or b for a, b in re.findall(r"""["'`](\w+)["'`]|\benv\.(\w+)""", code)}
    spelt.update(re.findall(r"\w+", code) if re.search(r"\} *= *process\.env", code) else ())
    prefixes = tuple(re.findall(r"""["'`]([A-Za-z]\w+_)(?:["'`{%]|\$\{)""", code))
    fields = {field.upper() for field in re.findall(r"^\s+(\w+) *:", code)} if by_fields else set()
    for name in names:
        if name in spelt or name.upper() in fields or name.startswith(tuple(each.upper() for each in prefixes)):
            yield name
