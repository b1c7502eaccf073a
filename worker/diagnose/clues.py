"""The words and values in a failure that hint at where the fault is and what the fix says."""

import builtins
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import permutations

from rapidfuzz.fuzz import partial_ratio_alignment

from index.languages import PYTHON, Language
from index.parsing.syntax import first_line, last_line, text
from index.tokens import tokenize
from worker.contract.clues import Clues, words
from worker.contract.failure import Failure
from worker.contract.remark import read_remark
from worker.contract.results import Result
from worker.workspace import Workspace

_TESTS_READ = 3
_ASSERTION = re.compile(r"^.*(?:[aA]ssert|\bexpect\(|\braises\(|\bt\.(?:Error|Fatal))", re.MULTILINE)
_COMMONPLACE = frozenset({*dir(builtins), *keyword.kwlist, "self", "where"})


def read_clues(workspace: Workspace, failure: Failure) -> Clues:
    first = failure.targets[:_TESTS_READ]
    excerpts = list(dict.fromkeys(filter(None, (_excerpt(workspace, target) for target in reversed(first)))))
    test = "\n\n".join(excerpt.until_failure for excerpt in excerpts)
    language = excerpts[0].language if excerpts else PYTHON
    tokens = tokenize(test, language)
    commonplace = _COMMONPLACE | language.keywords | (set() if language is PYTHON else language.builtins)
    # An assertion's message holds values, which may be long; any other error's holds names.
    messages = [target.message.partition(":")[2][: 200 if target.compared else 600] for target in first]
    pairs = [pair for target in first for pair in permutations(_compared(target)[:2], 2)]
    intent = workspace.request.message
    remark = read_remark(intent)
    error_names = frozenset(re.findall(r"[^\W\d]\w*", " ".join(messages))) - commonplace
    return Clues(
        error=first[0].message.strip() if first else "",
        test=test,
        intent=intent,
        error_names=error_names,
        test_names=frozenset(token.text for token in tokens if token.kind == "name") - commonplace,
        test_literals=frozenset(token.text for token in tokens if token.kind in ("string", "number")),
        intent_tokens=frozenset(re.findall(r"\w+", " ".join([*remark.terms, *remark.blocks, remark.new_name]))),
        title_words=words(" ".join([intent, *(target.test.rpartition("/")[2] for target in first)])),
        assertions=sum(len(_ASSERTION.findall(excerpt.whole)) for excerpt in excerpts),
        numbers=tuple((int(a), int(b)) for a, b in pairs if re.fullmatch(r"\d{1,9} \d{1,9}", f"{a} {b}")),
        rewordings=tuple(tuple(_differences(*pair)) for pair in pairs),
    )


@dataclass(frozen=True)
class _Excerpt:
    until_failure: str
    whole: str
    language: Language


def _excerpt(workspace: Workspace, target: Result) -> _Excerpt | None:
    for path, line in (*target.frames, *target.lines):
        source = workspace.copy.source(path) if workspace.copy.in_test(path, line) else None
        statement = source.syntax.statement(line) if source else None
        raised = (path, line) in target.frames
        if source and statement and (statement.function or raised):
            whole = statement.function or statement.node
            until_failure = source.text(first_line(whole), statement.last if raised else last_line(whole))
            return _Excerpt(until_failure, text(whole), source.language)
    return None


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
