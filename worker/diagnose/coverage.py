"""How many of the traced tests run each line. A statement's lines count together."""

import math
from collections import Counter
from collections.abc import Iterable

from index.parsing.source import Source
from worker.contract.failure import Failure
from worker.contract.results import Line
from worker.workspace.copy import WorkingCopy


class Coverage:
    def __init__(self, copy: WorkingCopy, failure: Failure) -> None:
        self._copy = copy
        traced = [target for target in failure.targets if target.lines]
        self.failures = len(traced)
        self.failing = Counter(
            place for target in traced if not target.collector for place in self._spread(target.lines)
        )
        self.imported = self._spread((*failure.import_lines, *(p for t in traced if t.collector for p in t.lines)))
        self._passing = Counter(place for lines in failure.passing.values() for place in lines)
        self._most_passing: dict[tuple[str, range], int] = {}

    def _spread(self, places: Iterable[Line]) -> set[Line]:
        # Each statement once: a table can be one statement of thousands of lines.
        editable = self._copy.editable
        statements = {(path, _statement_lines(source, line)) for path, line in places if (source := editable(path))}
        return {(path, line) for path, lines in statements for line in lines}

    def passing(self, source: Source, line: int) -> int:
        path, lines = statement = source.path, _statement_lines(source, line)
        if statement not in self._most_passing:
            self._most_passing[statement] = max(self._passing[path, number] for number in lines)
        return self._most_passing[statement]

    def ochiai(self, source: Source, line: int) -> float:
        failed = self.failing[source.path, line]
        return failed and failed / math.sqrt(self.failures * (failed + self.passing(source, line)))


def _statement_lines(source: Source, line: int) -> range:
    statement = source.syntax.statement(line)
    return statement.lines if statement and line in statement.lines else range(line, line + 1)
