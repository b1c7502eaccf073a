"""Gathers, for past fixes of one hunk, the candidates at the right site and which of them is the fix. Runs no test."""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import Any

from bench.cases import find_clone
from index.corpus import Corpus, History
from index.errors import SargamError
from index.git import git, git_bytes
from index.tokens import spelling
from worker.clues import read_clues
from worker.locate import Site
from worker.project import Project
from worker.ranking.edits import EditRanker
from worker.replay.case import Case
from worker.replay.commits import small_fixes
from worker.replay.likeness import same_program
from worker.reproduce import Failure
from worker.request import Request
from worker.runners.results import Result, Run
from worker.search import propose
from worker.source import Source
from worker.workspace import open_workspace

_ALWAYS_KEPT = 1e-3
"""Wrong candidates below this estimate are sampled, and weighted to make up for it."""


def _hunk(before: Source, after: Source) -> tuple[int, list[str], list[str]] | None:
    """The first line that differs in more than comments, and the tokens of the hunk, if there is just one."""
    old, new = (
        [(number, tokens) for number, line in enumerate(source.lines, 1) if (tokens := tuple(spelling(line)))]
        for source in (before, after)
    )
    matcher = SequenceMatcher(None, [tokens for _, tokens in old], [tokens for _, tokens in new])
    hunks = [opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
    if len(hunks) != 1 or hunks[0][1] == len(old):
        return None
    _, a, b, c, d = hunks[0]
    return old[a][0], [token for _, row in old[a:b] for token in row], [token for _, row in new[c:d] for token in row]


def _new_test(case: Case, clone: Path) -> tuple[Result, ...]:
    """The test that came with the fix, as if it had failed on the last line that it gained."""
    for path in case.select[:1] if case.overlay else ():
        diff = git(clone, "diff", "-U0", case.head, case.fix, "--", path)
        for start, size in re.findall(r"^@@ \S+ \+(\d+),?(\d*)", diff, re.MULTILINE)[-1:]:
            names = re.findall(r"def (test\w*)", diff) or [""]
            lines = range(int(start), int(start) + int(size or 1))
            return (Result(f"{path}::{names[-1]}", "failed", frames=tuple((path, line) for line in reversed(lines))),)
    return ()


def _rows(case: Case, clone: Path, folder: Path, history: History) -> Iterator[dict[str, Any]]:
    before, after = (
        Source.decode(case.path, git_bytes(clone, "show", f"{at}:{case.path}")) for at in (case.head, case.fix)
    )
    if not before or not after or not (hunk := _hunk(before, after)):
        return
    line, old, new = hunk
    case.lay_out(clone, folder)
    history.learn(folder)
    with open_workspace(folder, Request(Project(test=("true",)), base=case.base, sandboxed=False)) as workspace:
        source, failure = workspace.editable(case.path), Failure(Run(), _new_test(case, clone))
        if not source or not source.syntax.changeable(line):
            return
        site, clues = Site(source, line, 1, (), True), read_clues(workspace, failure)
        ranker, sampler = EditRanker(site, failure, clues, workspace.branch), random.Random(case.fix)
        change = (Counter(new) - Counter(old), Counter(old) - Counter(new))
        for candidate in propose(workspace, failure, clues, history, site):
            right = (candidate.gained, candidate.lost) == change
            right = right and same_program(case.path, candidate.change.after, after.content)
            chance = 1 if right else min(1, candidate.likelihood / _ALWAYS_KEPT + 0.02)
            if sampler.random() < chance and not candidate.changes_nothing:
                yield {"right": right, "weight": 1 / chance, "features": ranker.features(candidate)}


def gather(repository: str, clone: Path, most: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "checkout")
        Path(scratch, "home").mkdir()
        history = None
        # Oldest first, so that the history never holds a later commit.
        for case in reversed(list(islice(small_fixes(clone), most))):
            if not history:
                case.lay_out(clone, folder)
                history = Corpus.open(f"sqlite:///{scratch}/home/db", Path(scratch, "home")).history_of_clone(folder)
            with suppress(SargamError, UnicodeError):
                if case.path.endswith(".py") and (rows := list(_rows(case, clone, folder, history))):
                    print(json.dumps({"repo": repository, "fix": case.fix, "candidates": rows}), flush=True)
    print(repository, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--most", type=int, default=150, help="commits from one repository")
    parser.add_argument(
        "repositories", nargs="+", metavar="OWNER/NAME", help="none that the starter set was mined from"
    )
    options = parser.parse_args()
    for repository in options.repositories:
        gather(repository, find_clone(options.clones, repository), options.most)


if __name__ == "__main__":
    main()
