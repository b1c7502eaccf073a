"""One-line fixes to measure on: commits that change a single line outside tests."""

import random
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from bench.models.data import change, code_edits, is_version_bump, name_of, read
from index.history import Commit, read_history
from index.parsing.source import Source
from worker.contract.site import Site
from worker.models.training.sources import contents, one_line_fixes


@dataclass(frozen=True)
class Case:
    clone: Path
    commit: Commit
    site: Site
    """In the file as it was before the fix."""
    fixed: str

    @property
    def name(self) -> str:
        return f"{name_of(self.clone)} {self.commit.sha[:12]}"


def cases(training: Path, clones: list[Path]) -> list[Case]:
    """Shuffled, with those whose subject says that they fix something first.

    Version bumps and changes seen in training are left out.
    """
    records = chain.from_iterable(read(training, "fixes").values())
    seen = {change(record["bug"], record["fixed"]) for record in records}
    found = []
    for clone in clones:
        commits = (commit for commit in read_history(clone, context=0) if code_edits(commit) == 1)
        fixes = list(one_line_fixes(clone, commits))
        files = contents(clone, [f"{commit.sha}^:{edit.path}" for commit, edit, _ in fixes])
        for (commit, edit, _), text in zip(fixes, files, strict=True):
            key = change(edit.before, edit.after)
            source = Source.decode(edit.path, text.encode())
            is_bump = is_version_bump(edit.before)
            if source and source.line(edit.line).rstrip() == edit.before and key not in seen and not is_bump:
                seen.add(key)
                found.append(Case(clone, commit, Site(source, edit.line, 1.0, (), True), edit.after))
    random.Random(0).shuffle(found)
    return sorted(found, key=lambda case: not case.commit.is_fix)
