"""The formatters, linters and type checkers whose failures replay looks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from index.git import git
from worker.replay.case import Kind, read

_PYTHON = (".py", ".pyi")
_SCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_SETTINGS = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|Makefile|\.pre-commit-config\.yaml)$"
    r"|^\.github/workflows/|^scripts/(check|lint)"
)


@dataclass(frozen=True)
class Checker:
    kind: Kind
    suffixes: tuple[str, ...]
    check: str
    fix: str = ""
    named: str = ""
    """How a project's settings name it, if not by its program's name."""


CHECKERS = (
    Checker("format", _PYTHON, "ruff format --check", "ruff format", r"ruff[ .-]format"),
    Checker("format", _PYTHON, "black --check", "black"),
    Checker("format", _PYTHON, "isort --check-only", "isort"),
    Checker("format", _SCRIPT, "prettier --check", "prettier --write"),
    Checker("lint", _PYTHON, "ruff check --no-fix", "ruff check --fix"),
    Checker("lint", _PYTHON, "flake8"),
    Checker("lint", _SCRIPT, "eslint", "eslint --fix"),
    Checker("lint", _SCRIPT, "standard", "standard --fix", '"standard":'),
    Checker("types", _PYTHON, "mypy --follow-imports=silent"),
    # Given files, tsc would ignore the project's settings.
    Checker("types", _SCRIPT, "tsc --noEmit"),
)


def named_checkers(clone: Path, commit: str, folder: str) -> Iterator[Checker]:
    """Those that the settings of the project in `folder`, or of the whole repository, name at that commit."""
    listed = git(clone, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")
    own = (path for path in listed if _SETTINGS.match(path.removeprefix(f"{folder}/")))
    settings = b"\n".join(read(clone, commit, path) for path in own).decode(errors="replace")
    return (each for each in CHECKERS if re.search(each.named or rf"\b{each.check.split()[0]}\b", settings))
