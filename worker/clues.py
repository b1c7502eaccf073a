"""The words and values in a failure that hint at where the fault is and what the fix says."""

import re
from dataclasses import dataclass
from functools import lru_cache

from index.tokens import tokenize
from worker.reproduce import Failure
from worker.runners.results import Result
from worker.syntax import first_line, last_line
from worker.workspace import Workspace

_TESTS_READ = 3


@dataclass(frozen=True)
class Clues:
    error: str
    test: str
    """The source of the first failing tests, each as far as where it failed."""
    intent: str
    error_names: frozenset[str]
    test_names: frozenset[str]
    test_literals: frozenset[str]
    intent_tokens: frozenset[str]
    title_words: frozenset[str]


@lru_cache(maxsize=2**16)
def words(name: str) -> frozenset[str]:
    """The parts of a snake-case or camel-case name, less their plural endings."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return frozenset(part.lower().removesuffix("s") for part in parts if len(part) > 2) - {"test", "self"}


def read_clues(workspace: Workspace, failure: Failure) -> Clues:
    first = failure.targets[:_TESTS_READ]
    test = "\n\n".join(dict.fromkeys(_excerpt(workspace, target) for target in reversed(first)))
    tokens = tokenize(test)
    # An assertion's message holds values, which may be long; any other error's holds names.
    messages = [target.message.partition(":")[2][: 200 if target.compared else 600] for target in first]
    intent = workspace.request.message
    return Clues(
        error=first[0].message.strip() if first else "",
        test=test,
        intent=intent,
        error_names=frozenset(re.findall(r"[^\W\d]\w*", " ".join(messages))),
        test_names=frozenset(token.text for token in tokens if token.kind == "name"),
        test_literals=frozenset(token.text for token in tokens if token.kind in ("string", "number")),
        intent_tokens=frozenset(token.text for token in tokenize(intent)) | frozenset(re.findall(r"\w+", intent)),
        title_words=words(" ".join([intent, *(target.test.rpartition("/")[2] for target in first)])),
    )


def _excerpt(workspace: Workspace, target: Result) -> str:
    for path, line in (*target.frames, *target.lines):
        source = workspace.source(path) if workspace.is_test(path) else None
        statement = source.syntax.statement(line) if source else None
        if source and statement and statement.function:
            last = statement.last if (path, line) in target.frames else last_line(statement.function)
            return source.text(first_line(statement.function), last)
        if source and statement and (path, line) in target.frames:
            return source.text(statement.first, statement.last)
    return ""
