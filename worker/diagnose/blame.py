"""Finds which of the branch's changes break a test, by leaving them out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.fuzz import ratio

from index.parsing.source import Edit, Source
from worker.contract.failure import Failure
from worker.contract.patch import Files
from worker.contract.results import Result, Run, within
from worker.workspace import Workspace
from worker.workspace.involved import code_involved
from worker.workspace.shrinking import smallest

_LONGEST_SPLIT = 40
_NO_EDIT = Edit(1, 1, ())
_ALIKE = 55
"""How similar, in per cent, two lines have to be to count as one line that was changed."""


@dataclass(frozen=True)
class Part:
    """The least of a branch that can be left out: some lines of a source file, or the whole of any other file."""

    path: str
    source: Source | None = None
    undo: Edit = _NO_EDIT
    hunk: Edit = _NO_EDIT
    """What would undo all the changed lines around it."""


class Blame:
    def __init__(self, workspace: Workspace, failure: Failure, tests: Sequence[Result]) -> None:
        self._workspace, self._failure, self._tests = workspace, failure, tests
        self._deadline = workspace.budget.elapsed + workspace.budget.seconds / 6
        self._runs: dict[frozenset[Part], Run] = {}
        self.parts = list(self._parts())

    def guilty(self, test: Result) -> list[Part]:
        """Without these the test passes. Empty if it fails without the branch's changes too."""
        involved = code_involved(self._workspace.copy, test, self._failure.import_lines)
        files = {path for path, _ in involved}
        in_reach = [part for part in self.parts if part.source and part.path in files]
        in_reach.sort(key=lambda part: (part.path, part.undo.first) not in involved)
        known = (list(parts) for parts, run in self._runs.items() if _passes(test, run))
        for parts in filter(None, (min(known, key=len, default=[]), in_reach, self.parts)):
            run = self._without(parts)
            if _passes(test, run):
                return sorted(smallest(parts, lambda rest: _passes(test, self._without(rest))), key=self.parts.index)
            if not run.failed or any(result.timed_out for result in run.results.values()):
                # A time limit clears nobody.
                return parts if self._is_old(test) else []
        return []

    def has_passed(self, test: Result) -> bool:
        """Whether it was seen to pass without some of the branch, as opposed to running out of time."""
        return any(_passes(test, run) for run in self._runs.values())

    def run_without(self, parts: Sequence[Part], tests: list[str]) -> Run:
        workspace, failure = self._workspace, self._failure
        seconds = min(self._deadline - workspace.budget.elapsed, workspace.budget.left)
        files = self._files_without(parts)
        return workspace.suite.rerun(tests, files, seconds, hang=10 * failure.patience) if seconds > 0 else Run()

    def _without(self, parts: Sequence[Part]) -> Run:
        if (key := frozenset(parts)) not in self._runs:
            self._runs[key] = self.run_without(parts, [*self._failure.spoilers, *(each.test for each in self._tests)])
        return self._runs[key]

    def _files_without(self, parts: Sequence[Part]) -> Files:
        base, edits = self._workspace.copy.branch.base_files, defaultdict(list)
        for part in parts:
            edits[part.source].append(part.undo)
        whole = {part.path: base[part.path] for part in parts if not part.source}
        return {source.path: source.apply(own) for source, own in edits.items() if source} | whole

    def _parts(self) -> Iterator[Part]:
        copy = self._workspace.copy
        for path in (path for path in copy.branch.paths if not copy.is_test(path)):
            if source := copy.source(path):
                for hunk in copy.branch.hunks(source):
                    pieces = (undo for each in _split(source, hunk) for undo in _around_debugging(source, each))
                    yield from (Part(path, source, undo, hunk) for undo in pieces if not copy.in_test(path, undo.first))
            else:
                yield Part(path)

    def _is_old(self, test: Result) -> bool:
        copy = self._workspace.copy
        places = (
            (source, line) for path, line in test.frames if copy.in_test(path, line) and (source := copy.source(path))
        )
        return not any(hunk.first <= line < hunk.stop for source, line in places for hunk in copy.branch.hunks(source))


def _passes(test: Result, run: Run) -> bool:
    """A file that could not be imported passes if it can be."""
    if test.test in run.results:
        return test.test in run.passed
    return any(within(name, test.test) or "::" not in test.test for name in run.passed)


def _around_debugging(source: Source, undo: Edit) -> Iterator[Edit]:
    """A line that only prints can be left out of new code by itself."""
    if undo.lines or undo.first == undo.stop:
        yield undo
        return
    numbers = range(undo.first, undo.stop)
    for _, run in groupby(numbers, lambda line: bool(re.match(source.language.debugging, source.line(line)))):
        lines = list(run)
        yield Edit(lines[0], lines[-1] + 1, ())


def _split(source: Source, hunk: Edit) -> Iterator[Edit]:
    """Each line that was changed rather than replaced by itself, and the stretches between those."""
    line, done = hunk.first, 0
    for number in range(hunk.first, hunk.stop) if hunk.stop - hunk.first <= _LONGEST_SPLIT else ():
        scores = [ratio(source.line(number).strip(), old.strip()) for old in hunk.lines[done : done + _LONGEST_SPLIT]]
        if scores and max(scores) >= _ALIKE:
            index = done + scores.index(max(scores))
            if line < number or done < index:
                yield Edit(line, number, hunk.lines[done:index])
            yield Edit(number, number + 1, hunk.lines[index : index + 1])
            line, done = number + 1, index + 1
    if line < hunk.stop or done < len(hunk.lines):
        yield Edit(line, hunk.stop, hunk.lines[done:])
