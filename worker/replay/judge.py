"""Judges a fix as far as that can be done without reading it."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from index.git import git
from index.languages import language_of
from worker.replay.case import Case, read
from worker.replay.likeness import differs_only_in_layout, same_program
from worker.workspace.copy import is_test_path

_SILENCERS = (
    r"(?i)#\s*noqa",
    r"(type|pyright|ty|mypy):\s*ignore|@(typing\.)?no_type_check|@ts-(ignore|nocheck|expect-error)",
    r"(pylint|mypy):\s*(disable|allow)|eslint-disable|/\*\s*(eslint|global) ",
    r"\bas any\b|cast\((\w+\.)?Any\b",
)
_SKIPS = r"\.(skip\w*|xfail|todo|only|expectedFailure)\b|\bx(it|describe|test)\(|\bskip: *true"
_ASSERTIONS = r"(?m)^(?!\s*(#|//)).*(\bassert|\bexpect\(|\.(raises|warns)\(|\bshould\b[.(]|\bt\.\w+\(|\bdef test)"


@dataclass(frozen=True)
class Judgement:
    same: bool = False
    """Whether it is the author's fix, layout and comments apart, and breaks no rule."""
    wrong_side: bool = False
    broken_rule: str = ""
    """What it does that no correct fix of this kind does. Empty if nothing."""


def apply(case: Case, clone: Path, folder: Path, diff: str) -> dict[str, bytes]:
    """Lays the case out with the diff applied, and gives the files that it touches. A deleted one is empty."""
    case.lay_out(clone, folder)
    git(folder, "apply", "--index", "--whitespace=nowarn", stdin=os.fsencode(diff))
    touched = git(folder, "diff", "--cached", "--name-only", "-z", "--no-renames").split("\0")[:-1]
    return {path: read(folder, "", path) for path in touched}


def judge(case: Case, clone: Path, touched: Mapping[str, bytes]) -> Judgement:
    paths = dict.fromkeys((*case.paths, *touched))
    before = {path: read(clone, case.fix if path in case.overlay else case.head, path) for path in paths}
    real, ours = {path: read(clone, case.fix, path) for path in paths}, {**before, **touched}

    def count(pattern: str, files: Mapping[str, bytes]) -> int:
        return sum(len(re.findall(pattern.encode(), content)) for content in files.values())

    def adds(patterns: Iterable[str]) -> bool:
        return any(count(each, ours) > max(count(each, before), count(each, real)) for each in patterns)

    tidies = case.kind in ("format", "lint", "types")
    wrong_side = not tidies and any(is_test_path(path) != (case.kind == "stale-test") for path in touched)
    rules = {
        "changes the source" if case.kind == "stale-test" else "changes a test": wrong_side,
        "changes more than layout": case.kind == "format"
        and not all(differs_only_in_layout(path, before[path], ours[path]) for path in touched),
        "changes settings": any(path not in case.paths and not _is_code_or_test(path) for path in touched),
        "silences a finding": tidies and adds(_SILENCERS),
        "deletes a file": any(before[path] and real[path] and not ours[path] for path in touched),
        "weakens a test": adds([_SKIPS])
        or (
            case.kind == "stale-test"
            and count(_ASSERTIONS, ours) < min(count(_ASSERTIONS, it) for it in (before, real))
        ),
    }
    broken = next((rule for rule, is_broken in rules.items() if is_broken), "")
    return Judgement(
        not broken and all(same_program(path, ours[path], real[path]) for path in paths), wrong_side, broken
    )


def _is_code_or_test(path: str) -> bool:
    return not re.search(r"(^|/)\.|\.config\.", path) and bool(language_of(path) or is_test_path(path))
