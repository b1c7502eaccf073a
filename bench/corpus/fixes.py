"""Real small edits as questions: the line or gap, its function and its scope, as they stood before the edit."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from index.adapt import Adaptation, Scope
from index.diffs import Edit
from index.edits.gaps import Gap
from index.edits.spans import Line
from index.git import git_bytes
from index.history import Commit
from index.languages import PYTHON

_POOLS = {"$N": 0, "$A": 1, "$S": 2, "$D": 3}


@dataclass(frozen=True)
class Question:
    line: str
    function: str
    scope: Scope
    answer: list[str]
    above: str
    below: str

    def rank(self, adaptations: Sequence[Adaptation]) -> float:
        """Where the real edit stands, from 1."""
        ranks = (n for n, found in enumerate(adaptations, 1) if _tokens(found.text) == self.answer)
        return next(ranks, float("inf"))


def code_edits(commit: Commit) -> list[Edit]:
    """The commit's one-line edits of code, as opposed to docstrings."""
    return [
        edit
        for edit in commit.edits
        if edit.is_one_line
        and edit.language == "python"
        and not any(Line(side.strip(), PYTHON).is_prose for side in (edit.before, edit.after))
    ]


def code_insertions(commit: Commit) -> list[Edit]:
    """The commit's insertions of up to three lines of code."""
    return [
        edit
        for edit in commit.edits
        if edit.is_insertion and edit.language == "python" and Gap(edit.above, edit.below, PYTHON).layout(edit.after)
    ]


def small_fixes(
    commits: Iterable[Commit], kind: Callable[[Commit], list[Edit]] = code_edits
) -> list[tuple[Commit, Edit]]:
    """Edits outside tests, from commits that call themselves fixes and change at most two such places."""
    small = (c for c in commits if c.is_fix and sum(not edit.in_test for edit in c.edits) <= 2)
    return [(commit, edit) for commit in small for edit in kind(commit) if not edit.in_test]


def ask(clone: Path, commit: Commit, edit: Edit) -> Question:
    diff = git_bytes(clone, "diff", "-U99999", f"{commit.sha}^", commit.sha, "--", edit.path).decode(errors="replace")
    lines = [line[1:] for line in diff.partition("\n@@")[2].split("\n")[1:] if line[:1] in (" ", "-")]
    at = min(edit.line, len(lines)) - 1
    opening = next((i for i in range(at, -1, -1) if re.match(PYTHON.definition, lines[i])), 0)
    closing = next((i for i in range(at + 1, len(lines)) if re.match(PYTHON.definition, lines[i])), len(lines))
    pools: list[defaultdict[str, float]] = [defaultdict(float) for _ in _POOLS]
    for number, text in enumerate(lines):
        weight = 0.4 + 0.6 / (1 + abs(number - at) / 5) if opening <= number < closing else 0.0
        for word, kind in _mentions(text.strip()):
            pool = pools[kind]
            pool[word] = max(weight, pool[word] if pool[word] > 0.1 else pool[word] + 0.02)
    function = "\n".join(lines[opening:closing]) if edit.function else ""
    return Question(
        edit.before.strip(), function, Scope(*map(dict, pools)), _tokens(edit.after), edit.above, edit.below
    )


@lru_cache(1 << 16)
def _mentions(text: str) -> list[tuple[str, int]]:
    line = Line(text, PYTHON)
    pairs = () if line.is_prose else zip(line.texts, line.labels, strict=True)
    return [(word, _POOLS[label]) for word, label in pairs if label in _POOLS and len(word) < 45]


def _tokens(text: str) -> list[str]:
    return [word.replace("'", '"') for word in Line(text, PYTHON).texts]
