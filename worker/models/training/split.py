"""A repository's history, split in time: models learn from the past and are judged on the fixes that came after."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from index.errors import SargamError
from index.history import Commit, read_history, resolve
from worker.models.network.context import lex
from worker.models.training.examples import Code, Fix
from worker.models.training.sources import one_line_fixes, source_files

FEWEST_FIXES = 50
_MOST_FIXES = 20_000
_MOST_HELD_OUT = 150


@dataclass(frozen=True)
class PastFix:
    fix: Fix
    commit: Commit


@dataclass(frozen=True)
class Split:
    head: str
    code: Code
    """The files as they were before the first held-out fix; later ones would give its answer away."""
    training: Sequence[PastFix]
    held_out: Sequence[PastFix]


def read_split(clone: Path) -> Split:
    head = resolve(clone, "HEAD")
    found = islice(one_line_fixes(clone, read_history(clone, head, context=0)), _MOST_FIXES)
    # Of a fix and its copies on other branches, the oldest stands for all.
    distinct = {(lex(fix.bug), lex(fix.line.text)): PastFix(fix, commit) for commit, _, fix in found}
    fixes = sorted(distinct.values(), key=lambda past: -past.commit.moment)
    if len(fixes) >= FEWEST_FIXES:
        cut = fixes[min(len(fixes) // 5, _MOST_HELD_OUT) - 1].commit
        training = [past for past in fixes if past.commit.moment < cut.moment]
        code = Code(list(source_files(clone, f"{cut.sha}^").values()))
        if training and code.files:
            return Split(head, code, training, fixes[: len(fixes) - len(training)])
    raise SargamError(
        f"{clone} has too little history to train on: {len(fixes)} one-line changes to Python code outside tests, "
        f"where {FEWEST_FIXES} are needed; if the clone is shallow, run `git fetch --unshallow`"
    )
