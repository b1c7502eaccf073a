"""Code that is one too many or out of place: a statement, an entry, or an `if` around code that should always run."""

import re

from index.parsing.source import Edit
from index.parsing.syntax import Statement, first_line, last_line
from worker.contract.site import Site
from worker.propose.edits.statements import Edits, begun_at, indent_unit

_LONGEST_STATEMENT = 60


def remove_or_move(site: Site) -> Edits:
    if (statement := begun_at(site)) and last_line(statement.node) - site.line < _LONGEST_STATEMENT:
        yield from _shifts(site, statement)
    elif not statement and site.statement and site.code.endswith(","):
        yield Edit(site.line, site.line + 1, ()), 0.01


def _shifts(site: Site, statement: Statement) -> Edits:
    source, node, unit = site.source, statement.node, indent_unit(site)
    first, stop = statement.first, last_line(node) + 1
    lines = tuple(source.lines[first - 1 : stop - 1])
    before, after = node.prev_named_sibling, node.next_named_sibling
    closing = len(source.language.phrases.closing)
    if before or after or closing:
        yield Edit(first, stop, ()), 0.3 if re.match(source.language.debugging, site.code) else 0.008 / len(lines)
    passed, steps = after, 1
    while after and passed and after.type != "comment" and last_line(passed) - first < 12:
        gap = source.lines[stop - 1 : first_line(after) - 1]
        following = source.lines[first_line(after) - 1 : last_line(passed)]
        yield Edit(first, last_line(passed) + 1, (*following, *gap, *lines)), 0.004 / steps**2
        passed, steps = passed.next_named_sibling, steps + 1
    # Where a line closes the block, it changes places with the statement that leaves the block or enters it.
    if before and not after and (not closing or source.line(stop).strip() == "}"):
        moved = (*source.lines[stop - 1 : stop - 1 + closing], *(line.removeprefix(unit) for line in lines))
        yield Edit(first, stop + closing, moved), 0.006
    is_block = before and before.type in ("if_statement", "for_statement", "while_statement", "with_statement")
    if before and is_block and (not closing or source.line(last_line(before)).strip() == "}"):
        start = last_line(before) if closing else first
        closed = source.lines[start - 1 : start - 1 + closing]
        yield Edit(start, stop, (*(unit + line if line else line for line in lines), *closed)), 0.004
    if (
        node.type == "if_statement"
        and not node.child_by_field_name("alternative")
        and len(lines) < 8
        and (not closing or lines[-1].strip() == "}")
    ):
        inner = lines[len(statement.lines) : len(lines) - closing]
        yield Edit(first, stop, tuple(line.removeprefix(unit) for line in inner)), 0.002
