"""Slips in literals: a template written as a plain string, a wrong or misspelt text, a list that lacks a word."""

import re
from difflib import get_close_matches

from index.languages import PYTHON
from index.parsing.source import Edit
from index.parsing.syntax import first_line, last_line, text, walk
from index.tokens import tokenize
from worker.contract.clues import Clues
from worker.contract.site import Site
from worker.propose.edits.statements import Edits

_UNFILLED = re.compile(r"""["'].*\{[A-Za-z_][^{}]*\}""")
_PLAIN_TEMPLATE = re.compile(r"""(["'])([^"'`]*\$\{\w[^"'`]*)\1""")
_SIMPLE_TEXT = re.compile(r"""(["'])([^"'\\]*)\1""")
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")


def edit_literals(site: Site, clues: Clues) -> Edits:
    if site.source.language is PYTHON:
        yield from _fill_in(site)
    elif "${" in site.code:
        yield site.source.rewrite(site.line, _PLAIN_TEMPLATE.sub(r"`\2`", site.code)), 0.4
    yield from _add_word(site, clues)
    yield from _retype(site, clues)


def _retype(site: Site, clues: Clues) -> Edits:
    """A word spelt as the test spells it, or other punctuation where a text holds nothing else."""
    tested = [literal[1:-1] for literal in clues.test_literals if literal[0] in "'\""]
    known = set(re.findall(r"[^\W\d]{4,}", " ".join(tested)))
    marks = {" ", "", *re.findall(r"[^\w\\'\"]", "".join(tested))}
    for token in tokenize(site.code, site.source.language):
        if not (found := _SIMPLE_TEXT.fullmatch(token.text)):
            continue
        quote, old = found.groups()
        options = {
            old.replace(word, near): 0.05
            for word in set(re.findall(r"[^\W\d]{4,}", old)) - known
            for near in get_close_matches(word, known, 1, 0.8)
        }
        if re.fullmatch(r"[\W_]{0,3}", old):
            near = {old[1:], old[:-1], old * 2, old + " ", old.translate(_MIRRORED)}
            options |= dict.fromkeys(marks, 0.01 / len(marks)) | dict.fromkeys(near, 0.004)
        for new in sorted(options.keys() - {old}):
            code = f"{site.code[: token.start]}{quote}{new}{quote}{site.code[token.end :]}"
            yield site.source.rewrite(site.line, code), options[new]


def _fill_in(site: Site) -> Edits:
    """Every piece of the statement gets its prefix at once, since a message is often written over several lines."""
    statement, source = site.statement, site.source
    if not statement or ".format" in source.text(statement.first, statement.last):
        return
    lines = [line.encode() for line in source.lines[statement.first - 1 : statement.last]]
    pieces = [
        node
        for node in walk(statement.node)
        if node.type == "string" and last_line(node) <= statement.last and _UNFILLED.match(text(node))
    ]
    for row, column in (node.start_point for node in reversed(pieces)):
        line = lines[row + 1 - statement.first]
        lines[row + 1 - statement.first] = line[:column] + b"f" + line[column:]
    if any(first_line(node) == site.line for node in pieces):
        yield Edit(statement.first, statement.last + 1, tuple(line.decode() for line in lines)), 0.4


def _add_word(site: Site, clues: Clues) -> Edits:
    """Appends a word that the test uses to a collection of words, spelt as its neighbours are."""
    for last in site.source.syntax.nodes(site.line):
        holder = last.parent
        if (
            last.type != "string"
            or not holder
            or holder.type not in ("tuple", "list", "set")
            or last.next_named_sibling
        ):
            continue
        members = [text(member)[1:-1] for member in holder.named_children]
        case = str.upper if all(map(str.isupper, members)) else str.lower if all(map(str.islower, members)) else str
        texts = " ".join(literal[1:-1] for literal in clues.test_literals)
        found = sorted({case(word) for word in re.findall(r"[A-Za-z][\w-]+", texts)}.difference(members))
        weights = {word: 5 if word.lower().removesuffix("s") in clues.title_words else 1 for word in found[:80]}
        quote = text(last)[-1]
        for word, weight in weights.items():
            code = site.source.syntax.splice(site.line, (last, f"{text(last)}, {quote}{word}{quote}"))
            yield site.source.rewrite(site.line, code), 0.1 * weight / max(sum(weights.values()), 10)
