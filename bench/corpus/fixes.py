"""Real one-line edits as questions: the line, its function and its scope, as they stood before the edit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from index.adapt import Adaptation, Scope
from index.diffs import Edit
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

    def rank(self, adaptations: Sequence[Adaptation]) -> float:
        """Where the real edit stands, from 1."""
        ranks = (n for n, found in enumerate(adaptations, 1) if _tokens(found.text) == self.answer)
        return next(ranks, float("inf"))


def code_edits(commit: Commit) -> list[Edit]:
    """The commit's one-line edits of code, as opposed to docstrings."""
    return [
        edit
        for edit in commit.edits
        if edit.is_one_line and not any(Line(side.strip(), PYTHON).is_prose for side in (edit.before, edit.after))
    ]


def small_fixes(commits: Iterable[Commit]) -> list[tuple[Commit, Edit]]:
    """Edits outside tests, from commits that call themselves fixes and change at most two such places."""
    small = (c for c in commits if c.is_fix and sum(not edit.in_test for edit in c.edits) <= 2)
    return [(commit, edit) for commit in small for edit in code_edits(commit) if not edit.in_test]


def ask(clone: Path, commit: Commit, edit: Edit) -> Question:
    diff = git_bytes(clone, "diff", "-U99999", f"{commit.sha}^", commit.sha, "--", edit.path).decode(errors="replace")
    lines = [line[1:] for line in diff.partition("\n@@")[2].split("\n")[1:] if line[:1] in (" ", "-")]
    at = min(edit.line, len(lines)) - 1
    opening = next((i for i in range(at, -1, -1) if re.match(PYTHON.definition, lines[i])), 0)
    closing = next((i for i in range(at + 1, len(lines)) if re.match(PYTHON.definition, lines[i])), len(lines))
    pools: list[defaultdict[str, float]] = [defaultdict(float) for _ in _POOLS]
    for number, text in enumerate(lines):
        line = Line(text.strip(), PYTHON)
        weight = 0.4 + 0.6 / (1 + abs(number - at) / 5) if opening <= number < closing else 0.0
        for word, label in () if line.is_prose else zip(line.texts, line.labels, strict=True):
            if label in _POOLS and len(word) < 45:
                pool = pools[_POOLS[label]]
                pool[word] = max(weight, pool[word] if pool[word] > 0.1 else pool[word] + 0.02)
    function = "\n".join(lines[opening:closing]) if edit.function else ""
    return Question(edit.before.strip(), function, Scope(*map(dict, pools)), _tokens(edit.after))


def _tokens(text: str) -> list[str]:
    return [word.replace("'", '"') for word in Line(text, PYTHON).texts]
