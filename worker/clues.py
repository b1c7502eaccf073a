"""The words and values in a failure that hint at where the fault is and what the fix says."""

import builtins
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import permutations

from rapidfuzz.fuzz import partial_ratio_alignment

from index.tokens import tokenize
from worker.reproduce import Failure
from worker.runners.results import Result
from worker.syntax import first_line, last_line
from worker.workspace import Workspace

_TESTS_READ = 3
_COMMONPLACE = frozenset({*dir(builtins), *keyword.kwlist, "self", "where"})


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
    rewordings: tuple[tuple[tuple[str, str], ...], ...] = ()
    """For each way round of each failed comparison, the replacements that turn one side into the other."""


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
        error_names=frozenset(re.findall(r"[^\W\d]\w*", " ".join(messages))) - _COMMONPLACE,
        test_names=frozenset(token.text for token in tokens if token.kind == "name") - _COMMONPLACE,
        test_literals=frozenset(token.text for token in tokens if token.kind in ("string", "number")),
        intent_tokens=frozenset(token.text for token in tokenize(intent)) | frozenset(re.findall(r"\w+", intent)),
        title_words=words(" ".join([intent, *(target.test.rpartition("/")[2] for target in first)])),
        rewordings=tuple(
            tuple(_differences(*pair)) for target in first for pair in permutations(_compared(target)[:2], 2)
        ),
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


def _compared(target: Result) -> tuple[str, ...]:
    unmatched = re.search(r"[Rr]egex: '(.*)'\n.*(?:Input|message): '(.*)'", target.message)
    return unmatched.groups() if unmatched else target.compared


def _differences(actual: str, expected: str) -> Iterator[tuple[str, str]]:
    """Each differing stretch as it would be written in source, with less and less of the text around it."""
    if 0 < len(expected) < len(actual) / 2 and (found := partial_ratio_alignment(expected, actual)):
        actual = actual[max(found.dest_start - 3, 0) : found.dest_end + 3]
    old, new = (re.findall(r"\w+|\W", side[:1500]) for side in (actual, expected))
    opcodes = [
        opcode for opcode in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if opcode[0] != "equal"
    ]
    for _, a, b, c, d in opcodes if len(opcodes) < 6 else ():
        for before, after in ((2, 2), (2, 0), (0, 2), (1, 1), (1, 0), (0, 1), (0, 0)):
            head, tail = "".join(old[max(a - before, 0) : a]), "".join(old[b : b + after])
            was, becomes = (repr(head + "".join(middle) + tail)[1:-1] for middle in (old[a:b], new[c:d]))
            if was and (was not in becomes or before + after >= 2):
                yield was, becomes
                if a == b:
                    break
