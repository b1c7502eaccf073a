"""What a job installs for its checks: by the base's workflow, and at the versions that its log shows."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from bot.checks.programs import Line
from worker.contract.project import Needs
from worker.runners.checkers import PRE_COMMIT, python

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w,. -]*\])? *([<>=!~]=?[\w.*+!, <>=~]+)?", re.ASCII)
_MANAGERS = re.compile(r"(pip|uv|poetry|pdm|hatch|pipx|virtualenv|wheel|[tn]ox)($|-)|.*\.(whl|gz|zip)$", re.IGNORECASE)
"""They make environments, which set-up does itself."""
_VALUED = re.compile(
    r"-[cfipt]|--(constraint|python\S*|\S*index-url|find-links|(only|no)-binary|upgrade-strategy|prefix)"
)


def needs_of(arguments: Iterable[str], folder: str) -> Needs:
    """From the arguments of `pip install`, or the options of `uv sync`, `uv run` or `poetry install`."""
    packages, files, groups = set[str](), set[str](), set[str]()
    words = iter(arguments)
    for word in words:
        found = re.fullmatch(r"(?s)(--[\w-]+|-[a-zA-Z])?=?(.*)", word)
        option, value = (found[1] or "", found[2]) if found else ("", "")
        if option in ("-r", "--requirement", "--with-requirements"):
            files.add(posixpath.normpath(posixpath.join(folder, value or next(words, ""))))
        elif option in ("--group", "--only-group", "--extra", "--extras", "--only", "-E", "-G"):
            groups.update(re.findall(r"[\w.-]+", value or next(words, "")))
        elif _VALUED.fullmatch(option) and not value:
            next(words, "")
        elif option in ("", "-e", "--with", "--from", "--spec"):
            if extras := re.fullmatch(r"\./?\[(.*)\]", value):
                groups.update(re.findall(r"[\w.-]+", extras[1]))
            elif (named := _REQUIREMENT.fullmatch(value)) and not _MANAGERS.match(named[1]):
                packages.add(value)
    return Needs(frozenset(packages), frozenset(files), frozenset(groups))


def needs_of_install(line: Line, folder: str) -> Needs:
    """Only Python's installers count, as set-up installs nothing else."""
    arguments = line.arguments
    if re.match(r"((uv )?pip[\d.]*( -\S+)*|pipx|uv tool) install ", line.bare):
        return needs_of(arguments[arguments.index("install") + 1 :], folder)
    if re.match(r"(uv|poetry|pdm) (sync|install) ", line.bare):
        return needs_of(
            [re.sub("^--with$", "--group", word.replace("--with=", "--group=")) for word in arguments[1:]], folder
        )
    return Needs()


def package_of(line: Line) -> frozenset[str]:
    """A checker that comes from PyPI under its program's name."""
    known = any(re.match(tool.call, line.bare) for tool in (*python.TOOLS, PRE_COMMIT) if tool.kind != "generated")
    return frozenset([line.program] if known else [])


def pinned(needs: Needs, versions: Mapping[str, str]) -> Needs:
    """A log can only choose among the versions of a tool that the workflow names."""
    return replace(needs, tools=frozenset(f"{n}=={versions[n]}" if n in versions else n for n in needs.tools))
