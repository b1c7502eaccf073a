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
from itertools import islice, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rapidfuzz.distance import Indel

from bench.cases import find_clone, small_fixes
from index.corpus import Corpus, History
from index.errors import SargamError
from index.git import git, git_bytes
from index.parsing.source import Source
from index.tokens import spelling
from worker.contract.failure import Failure
from worker.contract.request import Request
from worker.contract.results import Result, Run
from worker.contract.site import Site
from worker.diagnose.clues import read_clues
from worker.propose.ranking import EditRanker
from worker.propose.search import propose
from worker.replay.case import Case
from worker.replay.likeness import same_program
from worker.workspace.branch import Branch
from worker.workspace.copy import WorkingCopy

_LARGEST_CHANGE = 12
"""In tokens. Larger fixes are all but never proposed, so they would only lower every likelihood alike."""
_ALWAYS_KEPT = 4e-3
"""Wrong candidates below this estimate are sampled, and weighted to make up for it."""


def workspace_of(sources: list[Source], branch: Branch) -> Any:
    """As much of a workspace as listing candidates needs, without a checkout."""
    contents = {source.path: source.content for source in sources}
    snapshot: Any = SimpleNamespace(files=contents.keys(), read=contents.get)
    return SimpleNamespace(request=Request(), copy=WorkingCopy(snapshot, branch))


def _hunk(before: Source, after: Source) -> tuple[int, Counter[str], Counter[str]] | None:
    """If the two differ in one small hunk, comments apart: its first line, and the tokens gained and lost."""
    hunks = []
    for tag, a, b, c, d in Indel.opcodes(before.lines, after.lines):
        old, new = (
            (spelling("\n".join(lines)) for lines in (before.lines[a:b], after.lines[c:d]))
            if tag != "equal"
            else ([], [])
        )
        if old or new:
            hunks.append((a, b, Counter(old), Counter(new)))
    if not hunks or any(one[1] < following[0] for one, following in pairwise(hunks)):
        return None
    old, new = (sum((hunk[side] for hunk in hunks), Counter[str]()) for side in (2, 3))
    line = next((n for n in range(hunks[0][0] + 1, len(before.lines) + 1) if spelling(before.line(n))), 0)
    return (line, new - old, old - new) if ((new - old) + (old - new)).total() <= _LARGEST_CHANGE else None


def new_test(case: Case, clone: Path) -> tuple[Result, ...]:
    """The test that came with the fix, as if it had failed on the last line that it gained."""
    for path in case.select[:1] if case.overlay else ():
        diff = git(clone, "diff", "-U0", case.head, case.fix, "--", path)
        for start, size in re.findall(r"^@@ \S+ \+(\d+),?(\d*)", diff, re.MULTILINE)[-1:]:
            names = re.findall(r"def (test\w*)", diff) or [""]
            lines = range(int(start), int(start) + int(size or 1))
            return (Result(f"{path}::{names[-1]}", "failed", frames=tuple((path, line) for line in reversed(lines))),)
    return ()


def _rows(case: Case, clone: Path, history: History) -> Iterator[dict[str, Any]]:
    def read(commit: str, path: str) -> Source:
        return Source(path, git_bytes(clone, "show", f"{commit}:{path}"))

    source, after = (Source(case.path, content) for content in case.versions(clone))
    if not (hunk := _hunk(source, after)) or not source.syntax.changeable(hunk[0]):
        return
    branch = Branch(True, {case.path: read(case.base, case.path).content}) if case.base else Branch()
    workspace = workspace_of([source, *(read(case.fix, path) for path in case.select[:1] if case.overlay)], branch)
    site, failure = Site(source, hunk[0], 1, (), True), Failure(Run(), new_test(case, clone))
    clues, sampler = read_clues(workspace, failure), random.Random(case.fix)
    ranker, found = EditRanker(site, failure, clues, branch), False
    for candidate in propose(workspace, failure, clues, history, site):
        right = not found and (candidate.gained, candidate.lost) == hunk[1:]
        right = right and same_program(case.path, candidate.change.after, after.content)
        found, chance = found or right, 1 if right else min(1, candidate.likelihood / _ALWAYS_KEPT + 0.02)
        if sampler.random() < chance and not candidate.changes_nothing:
            features = {name: round(value, 2) for name, value in ranker.features(candidate).items()}
            yield {"right": right, "weight": round(1 / chance, 1), "features": features}


def gather(repository: str, clone: Path, most: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        history = Corpus.open(f"sqlite:///{home}/db", Path(home)).history_of_clone(clone)
        # Oldest first, so that the history never holds a later commit.
        for number, case in enumerate(reversed(list(islice(small_fixes(clone), most)))):
            with suppress(SargamError, SyntaxError, UnicodeError):
                if number % 10 == 0:
                    history.learn(clone, case.head, newest=1000)
                if case.path.endswith(".py") and (rows := list(_rows(case, clone, history))):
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
