"""Keeps the checks whose tools are on this machine."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bot.checks.programs import Line
from bot.checks.steps import Found
from worker.contract.check import Check


def as_installed(several: Iterable[Found], root: Path, variables: Mapping[str, str]) -> list[Check]:
    return [check for found in several if (check := _as_installed(found, root, variables))]


def _as_installed(found: Found, root: Path, variables: Mapping[str, str]) -> Check | None:
    """With the tool's path, where that lies in an environment of the project's which is not active."""
    check, search = found.check, variables.get("PATH", os.defpath)
    around = [root / check.folder, *(root / folder for folder in PurePosixPath(check.folder).parents)]

    def is_there(line: Line) -> bool:
        if line.launcher == ("npx",):
            return any((folder / "node_modules/.bin" / line.program).exists() for folder in around)
        return bool(shutil.which(line.program, path=search))

    line = found.checkers[0]
    called = (*line.launcher, line.program)
    if check.command[: len(called)] == called and line.launcher != ("npx",):
        # `python -m` might lead to another installation than the one that is found here.
        arguments = check.command[len(called) :]
        own = [folder / name / "bin" / line.program for folder in around for name in (".venv", "venv")]
        programs = [str(program) for program in own if program.exists() and not variables.get("VIRTUAL_ENV")]
        programs += [line.program] * is_there(line)
        return replace(check, command=(programs[0], *arguments)) if programs else None
    return check if all(map(is_there, found.checkers)) and shutil.which(check.command[0], path=search) else None
