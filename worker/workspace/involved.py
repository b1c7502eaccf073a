"""The code that a test's result can depend on."""

import re
from collections import defaultdict
from collections.abc import Iterable

from worker.contract.results import Line, Result
from worker.workspace.copy import WorkingCopy


def code_involved(copy: WorkingCopy, test: Result, import_lines: Iterable[Line]) -> dict[Line, str]:
    """The statements that the test ran, and those run on import that define a name which they use, and so on."""
    found = _statements(copy, (*test.lines, *test.frames))
    definitions: dict[tuple[str, int], dict[Line, str]] = defaultdict(dict)
    for (path, line), code in _statements(copy, import_lines).items():
        # Whatever is indented belongs to the statement above it that is not.
        source, top = copy.source(path), line
        while source and top > 1 and (source.margin(top) or not source.line(top)):
            top -= 1
        definitions[path, top][path, line] = code
    by_name: dict[str, list[dict[Line, str]]] = defaultdict(list)
    for statements in definitions.values():
        for name in {name for code in statements.values() for name in _defined(code)}:
            by_name[name].append(statements)
    pending = list(found.values())
    while pending:
        for statements in (each for name in re.findall(r"\w+", pending.pop()) for each in by_name.pop(name, ())):
            pending += (code for place, code in statements.items() if place not in found)
            found |= statements
    return found


def _statements(copy: WorkingCopy, places: Iterable[Line]) -> dict[Line, str]:
    found = {}
    for path, line in places:
        if source := copy.source(path):
            statement = source.syntax.statement(line)
            first, last = (statement.first, statement.last) if statement else (line, line)
            if (path, first) not in found and not (statement and statement.is_docstring):
                found[path, first] = source.text(first, last)
    return found


def _defined(code: str) -> list[str]:
    """The name that a statement assigns, defines or calls a method of."""
    found = re.match(r"\s*(?:\w+ +)*?(\w+(?:, *\w+)*) *[=:(.\[]", code)
    return re.findall(r"\w+", found[1]) if found else []
