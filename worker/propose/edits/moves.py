"""Code that is one too many or out of place: a statement, a branch, or two results that have changed places."""

import re

from index.languages import PYTHON
from index.parsing.source import Edit
from index.parsing.syntax import Node, Statement, first_line, last_line, text, walk
from worker.contract.site import Site
from worker.propose.edits.statements import Edits, JointEdits, begun_at, indent_unit

_LOOPS = ("for_statement", "while_statement")
_LONGEST_MOVE = 60


def move(site: Site) -> Edits:
    if (statement := begun_at(site)) and last_line(statement.node) - site.line < _LONGEST_MOVE:
        yield from _shifts(site, statement)
        if site.source.language is PYTHON and re.match(r"\w+ = ", site.code):
            yield from _across_loops(site, statement.node)
    elif not statement and site.statement and site.code.endswith(","):
        yield Edit(site.line, site.line + 1, ()), 0.01
    if site.statement and site.source.language is PYTHON and site.code.startswith(("if ", "elif ")):
        yield from _overtaking(site, site.statement.node)


def exchanged(site: Site) -> JointEdits:
    """Two results of one function, each in the other's place."""
    source, function = site.source, site.source.syntax.function(site.line)
    if not function or not site.code.startswith("return"):
        return
    nodes = (node for node in walk(function) if node.type == "return_statement")
    results = {first_line(node): text(node) for node in nodes if text(node) == source.line(first_line(node)).strip()}
    others = {line: code for line, code in results.items() if code != site.code} if site.line in results else {}
    for line, code in others.items():
        yield (source.rewrite(site.line, code), source.rewrite(line, site.code)), 0.004 / len(others)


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


def _across_loops(site: Site, node: Node) -> Edits:
    """A variable that is set once where each turn of a loop needs it afresh, or the other way round."""
    source, unit, stop = site.source, indent_unit(site), last_line(node) + 1
    lines = source.lines[site.line - 1 : stop - 1]
    siblings = node.parent.named_children if node.parent else []
    loop = next((each for each in siblings if each.type in _LOOPS and first_line(each) >= stop), None)
    if loop and (start := first_line(loop.child_by_field_name("body") or loop)) - stop < _LONGEST_MOVE:
        yield Edit(site.line, start, (*source.lines[stop - 1 : start - 1], *(unit + line for line in lines))), 0.004
    loop = node.parent and node.parent.parent
    if loop and loop.type in _LOOPS and len(siblings) > 1 and site.line - first_line(loop) < _LONGEST_MOVE:
        passed = source.lines[first_line(loop) - 1 : site.line - 1]
        yield Edit(first_line(loop), stop, (*(line.removeprefix(unit) for line in lines), *passed)), 0.003


def _overtaking(site: Site, node: Node) -> Edits:
    """A later branch goes before this one, which catches its cases too."""
    chain = node.parent if node.type == "elif_clause" and node.parent else node
    later = [each for each in chain.named_children if each.type == "elif_clause" and first_line(each) > site.line]
    for rank, clause in enumerate(each for each in later[:4] if last_line(each) - site.line < _LONGEST_MOVE):
        own, *overtaken = site.source.lines[site.line - 1 : first_line(clause) - 1]
        header, *body = site.source.lines[first_line(clause) - 1 : last_line(clause)]
        if site.code.startswith("if "):
            header, own = header.replace("elif", "if", 1), own.replace("if", "elif", 1)
        yield Edit(site.line, last_line(clause) + 1, (header, *body, own, *overtaken)), 0.01 / (rank + 1)
