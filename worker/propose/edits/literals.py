"""Slips in literals: a template written as a plain string, a wrong text, a list that lacks a word or a comma."""

import re
from collections import defaultdict
from difflib import get_close_matches

from index.parsing.source import Edit
from index.parsing.syntax import Node, first_line, last_line, text, walk
from index.parsing.usage import lost_commas
from index.tokens import tokenize
from worker.contract.clues import Clues
from worker.contract.site import Site
from worker.propose.edits.statements import Edits

_SIMPLE_TEXT = re.compile(r"""(["'])([^"'\\]*)\1""")
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")


def edit_literals(site: Site, clues: Clues) -> Edits:
    yield from _fill_in(site)
    yield from _add_comma(site)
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
    source, statement, template = site.source, site.statement, site.source.language.phrases.template
    if not template or not statement or ".format" in source.text(statement.first, statement.last):
        return
    pieces: dict[int, list[tuple[Node, str]]] = defaultdict(list)
    for node in walk(statement.node):
        plain = node.type == "string" and first_line(node) == last_line(node) <= statement.last
        if plain and (new := re.sub(*template, text(node))) != text(node):
            pieces[first_line(node)].append((node, new))
    if site.line in pieces:
        lines = range(min(pieces), max(pieces) + 1)
        spliced = (source.margin(line) + source.syntax.splice(line, *pieces[line]) for line in lines)
        yield Edit(lines.start, lines.stop, tuple(spliced)), 0.4


def _add_comma(site: Site) -> Edits:
    source = site.source
    found = lost_commas(site.statement) if site.statement else []
    for node, likelihood in found:
        row, column = node.end_point
        line = source.lines[row].encode()
        yield Edit(row + 1, row + 2, ((line[:column] + b"," + line[column:]).decode(),)), likelihood / len(found)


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
