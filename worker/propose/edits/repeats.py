"""Makes a one-line edit wherever else the same slip stands."""

import re
from itertools import islice

from rapidfuzz.distance import Postfix, Prefix

from index.parsing.source import Edit
from index.tokens import tokenize
from worker.contract.candidate import Candidate
from worker.contract.site import LONGEST_LINE

_MOST_PLACES = 6
_MOST_SEEN = 500


def repeated(candidate: Candidate) -> list[tuple[Edit, ...]]:
    """The edit together with its twins, first within the function and then within the file."""
    source, (edit, *more) = candidate.site.source, candidate.edits
    if more or len(edit.lines) != 1 or edit.stop != edit.first + 1:
        return []
    line, new_line = source.line(edit.first), edit.lines[0]
    old, new = tokenize(line, source.language), tokenize(new_line, source.language)
    old_texts, new_texts = [token.text for token in old], [token.text for token in new]
    head = Prefix.similarity(old_texts, new_texts)
    tail = Postfix.similarity(old_texts[head:], new_texts[head:])
    if head + tail >= len(old) or not any(token.kind != "operator" for token in old[head : len(old) - tail]):
        # A bare operator, or nothing at all, stands in too many places to go by.
        head, tail = max(head - 1, 0), max(tail - 1, 0)
    if head + tail >= min(len(old), len(new)):
        return []
    was, becomes = line[old[head].start : old[-tail - 1].end], new_line[new[head].start : new[-tail - 1].end]
    pattern = re.compile(r"\b" * was[0].isalnum() + re.escape(was) + r"\b" * was[-1].isalnum())
    twins = (
        Edit(number, number + 1, (pattern.sub(lambda _: becomes, other),))
        for number, other in enumerate(source.lines, 1)
        if was in other and len(other) <= LONGEST_LINE and pattern.search(other.partition(source.language.comment)[0])
        if (statement := source.syntax.statement(number)) and not statement.is_docstring
        if number not in source.syntax.test_lines
    )
    found, function = tuple(islice(twins, _MOST_SEEN)), source.syntax.function(edit.first)
    groups = [tuple(twin for twin in found if source.syntax.function(twin.first) == function), found]
    return [group for group in dict.fromkeys(groups) if 0 < len(group) <= _MOST_PLACES and group != (edit,)]
