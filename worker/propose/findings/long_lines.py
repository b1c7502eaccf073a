"""Wraps lines that are too long: prose at its spaces, strings into adjacent pieces, and code as a formatter would."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from index.languages import PYTHON
from index.parsing.source import Edit, Source
from index.parsing.syntax import first_line, last_line
from worker.contract.check import Finding
from worker.propose.findings.ruff import wrapped

_TOO_LONG = re.compile(r"(?:line too long \(\d+ ?[>/] ?|maximum allowed is )(\d+)", re.IGNORECASE)
_PRAGMA = re.compile(r"noqa|pragma|\b(type|pyright|pylint|fmt|isort|ruff):|eslint|@ts-|^#!")
_LONE_STRING = re.compile(
    r"""(?P<margin>\s*)(?P<lead>(?:return |[\w.]+ ?\+?= ?|["']\w+["']: )?)(?P<prefix>[bfrBFR]{0,2})(?P<quote>["'])"""
    r"(?P<body>(?:\\.|(?!(?P=quote))[^\\])+)(?P=quote)(?P<comma>,?)"
)
_WORD = re.compile(r"(?:\{[^}]*\}|\\.|[^ ])* +|.+")
_ITEM = re.compile(r"\s*([-*] |\d+\. |:\w[^:]*: |\*{0,2}\w+( \(.*\))?: )")
_MOST_WRAPPED = 100


def wrap_long_lines(source: Source, findings: Sequence[Finding]) -> Iterator[list[Edit]]:
    for finding in findings[:_MOST_WRAPPED]:
        if (limit := _TOO_LONG.search(finding.message)) and source.line(finding.line):
            yield _wrap(source, finding.line, int(limit[1]))


def _wrap(source: Source, number: int, width: int) -> list[Edit]:
    line, margin, sign = source.line(number), source.margin(number), source.language.comment
    statement = source.syntax.statement(number)
    if statement and statement.is_docstring:
        if line.lstrip().startswith((">>>", "...", "|", "+-")):
            return []
        if statement.first < statement.last:
            return [_reflow(source, number, statement.last, margin + "    " * bool(_ITEM.match(line)), width)]
        lines = _prose(line[:-3], margin, width)
        return [Edit(number, number + 1, (*lines, margin + line[-3:]))]
    if opening := re.match(rf"\s*({sign}[:/]?|\*) ", line):
        return [] if _PRAGMA.search(line) else [_reflow(source, number, len(source.lines) + 1, opening[0], width)]
    comments = (each for each in source.language.lexer.finditer(line) if each.lastgroup == "comment")
    if (comment := next(comments, None)) and comment[0].startswith(sign) and not _PRAGMA.search(comment[0]):
        above = _prose(margin + comment[0], f"{margin}{sign} ", width)
        return [Edit(number, number + 1, (*above, line[: comment.start()].rstrip()))]
    if source.language is not PYTHON or not statement:
        return []
    lines = source.lines
    if not _LONE_STRING.fullmatch(line):
        lines = wrapped(lines, statement.first, statement.last, width)
    start, stop = statement.first - 1, statement.last + len(lines) - len(source.lines)
    in_brackets = first_line(statement.node) < number <= last_line(statement.node) or lines != source.lines
    split = [piece for each in lines[start:stop] for piece in _split_string(each, width, in_brackets)]
    return source.edits_to([*lines[:start], *split, *lines[stop:]]) if '"""' not in "".join(split) else []


def _reflow(source: Source, first: int, limit: int, continuation: str, width: int) -> Edit:
    """The line, with those before `limit` that carry on its sentence."""
    words, stop = source.line(first), first + 1
    while stop < limit and re.search(r"[\w,]$", words) and source.line(stop).startswith(continuation):
        rest = source.line(stop).removeprefix(continuation)
        if not re.match("[a-z]", rest) or _ITEM.match(rest) or _PRAGMA.search(rest):
            break
        words, stop = f"{words} {rest}", stop + 1
    return Edit(first, stop, tuple(_prose(words, continuation, width)))


def _prose(line: str, continuation: str, width: int) -> list[str]:
    return textwrap.wrap(
        line, width, subsequent_indent=continuation, expand_tabs=False, break_long_words=False, break_on_hyphens=False
    )


def _split_string(line: str, width: int, in_brackets: bool) -> list[str]:
    if len(line) <= width or not (found := _LONE_STRING.fullmatch(line)):
        return [line]
    margin, lead, prefix, quote, body, comma = found.groups()
    is_bare = in_brackets and not lead
    inner = margin if is_bare else margin + ("\t" if "\t" in margin else "    ")
    pieces = [""]
    for word in _WORD.findall(body):
        if pieces[-1] and len(f"{inner}{prefix}{quote}{pieces[-1]}{word}{quote},") > width:
            pieces.append("")
        pieces[-1] += word
    plain = re.sub("[fF]", "", prefix)
    lines = [f"{inner}{prefix if re.search('[{}]', each) else plain}{quote}{each}{quote}" for each in pieces]
    return [*lines[:-1], lines[-1] + comma] if is_bare else [f"{margin}{lead}(", *lines, f"{margin}){comma}"]
