"""Mends a file that does not parse: a bracket that is never closed, a mark too many or too few, or a wrong indent."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from index.edits.render import ends_operand
from index.edits.spans import CLOSERS
from index.parsing.nodes import parse
from index.parsing.source import Edit, Source
from index.tokens import tokenize
from worker.contract.results import Line
from worker.contract.site import Site
from worker.propose.edits.statements import Edits, indent_unit

_MOST_TOKENS = 60
_MOST_BRACKETS = 3
_CONFUSED = {"=": ["=="], "==": ["="], ";": [",", ":"], ",": [";"], ")": ["]", "}"], "]": [")"], "}": [")"]}


def mend_syntax(site: Site, errors: Sequence[Line]) -> Edits:
    source = site.source
    near = any(path == source.path and abs(line - site.line) < 3 for path, line in errors)
    if not near or _parses(source):
        return
    # The error names one line, and the bracket may be far from it.
    closings = [pair for pair in _closings(source) if _parses(source, pair[0])]
    yield from closings
    slips = sorted(_slips(site), key=lambda pair: -pair[1])
    if source.language.parses:
        # These are compiled before they are tested, and one that mends the first of two errors is worth a round.
        yield from ((edit, likelihood / (60 if closings else 6)) for edit, likelihood in slips)
    else:
        mending = (pair for pair in slips if _parses(source, pair[0]))
        yield from ((edit, likelihood / rank) for rank, (edit, likelihood) in enumerate(mending, 1 + len(closings)))


@lru_cache(maxsize=256)
def _parses(source: Source, *edits: Edit) -> bool:
    content, language = source.apply(edits), source.language
    return language.parses(content) if language.parses else not parse(content, language).root_node.has_error


def _closings(source: Source) -> Edits:
    """Closes a bracket at the end of what its indentation encloses, or anywhere in a short stretch."""
    for rank, (opener, first, last) in enumerate(islice(_unclosed(source), _MOST_BRACKETS), 1):
        closer, opening = CLOSERS[opener], tokenize(source.line(first), source.language)
        own_line = last > first and [token.text for token in opening[-1:]] == [opener]
        if own_line:
            yield Edit(last + 1, last + 1, (source.margin(first) + closer,)), 0.7 / rank
            if not source.language.indented:
                yield Edit(last + 1, last + 1, (f"{source.margin(first)}{closer};",)), 0.1 / rank
        for number in range(max(first, last - 3), last + 1):
            line = source.line(number)
            tokens = tokenize(line, source.language)[-_MOST_TOKENS:]
            for index, token in enumerate(tokens):
                if ends_operand(token.text, source.language) or token.text == opener:
                    at_end = number == last and all(other.text in ";{:," for other in tokens[index + 1 :])
                    code = line[: token.end] + closer + line[token.end :]
                    yield Edit(number, number + 1, (code,)), (0.7 if at_end and not own_line else 0.03) / rank


def _unclosed(source: Source) -> Iterator[tuple[str, int, int]]:
    """Brackets still open where the indentation has come back to theirs, with the first and last lines they hold."""
    code = "\n".join(source.lines)
    opened: list[tuple[str, int]] = []
    line, previous, done = 1, 0, 0
    for token in tokenize(code, source.language):
        line += code.count("\n", done, token.start)
        closes = token.text in CLOSERS.values()
        # A closing bracket, or a label of a switch, may stand as far left as the opening line.
        depth = len(source.margin(line)) + (closes or token.text in ("case", "default", "{"))
        while opened and line > previous and depth <= len(source.margin(opened[-1][1])):
            yield *opened.pop(), previous
        while closes and opened and CLOSERS[opened[-1][0]] != token.text:
            yield *opened.pop(), previous
        if token.text in CLOSERS:
            opened.append((token.text, line))
        elif closes and opened:
            opened.pop()
        line += token.text.count("\n")
        previous, done = line, token.end
    yield from ((*bracket, previous) for bracket in reversed(opened))


def _slips(site: Site) -> Edits:
    """One mark more, fewer or changed, or another indentation."""
    source, code, language = site.source, site.code, site.source.language
    tokens = tokenize(code, language)[:_MOST_TOKENS]
    marks = (")", ",", "]", "}", ":", '"', "'", "(", *(("):",) if language.indented else (";", " {")))
    for index, token in enumerate(tokens):
        head, tail = code[: token.start], code[token.end :]
        last = all(other.text in ";{:" for other in tokens[index + 1 :])
        yield from (
            (source.rewrite(site.line, head + token.text + mark + tail), 0.6 if last else 0.1) for mark in marks
        )
        yield source.rewrite(site.line, (head + tail).rstrip()), 0.15 if token.kind == "operator" else 0.01
        keywords = get_close_matches(token.text, language.keywords, 1) if token.kind == "name" else []
        yield from ((source.rewrite(site.line, head + new + tail), 0.5) for new in _CONFUSED.get(token.text, keywords))
    above = next((line for line in range(site.line - 1, 0, -1) if source.line(line).strip()), 1)
    if tokens and (ending := tokenize(source.line(above), language)[-1:]) and above < site.line:
        # A comma that is lost at the end of a line is noticed on the next.
        line = source.line(above)
        yield Edit(above, above + 1, (f"{line[: ending[0].end]},{line[ending[0].end :]}",)), 0.6
    if language.indented:
        margin, unit = source.margin(above), indent_unit(site)
        for new, likelihood in ((margin, 1.2), (margin + unit, 0.9), (margin.removeprefix(unit), 0.6)):
            yield Edit(site.line, site.line + 1, (new + code,)), likelihood
