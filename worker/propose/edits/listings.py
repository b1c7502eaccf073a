"""Adds what the test brings up to a listing that lacks it: a table's entry, a pattern's alternative, a type."""

import builtins
import re
from collections import Counter
from collections.abc import Callable
from operator import countOf

from index.parsing.source import Edit
from index.parsing.syntax import text
from worker.contract.clues import WORD, Clues, as_entry, words
from worker.contract.site import Site
from worker.propose.edits.statements import Edits

_ALTERNATIVES = re.compile(r"\((?:\?:)?((?:\w+\|)+\w+)\)")
_ABSENT = re.compile(r"(?:attribute|import name|KeyError:|AttributeError:) '?(\w+)'?(?:\s|$)")
_LOOKED_AT = 6


def extend_listing(site: Site, clues: Clues) -> Edits:
    yield from _entries(site, clues)
    yield from _types(site, clues)
    for listed in _ALTERNATIVES.finditer(site.code):
        for word, weight in _newcomers(listed[1].split("|"), site.code, clues).items():
            code = f"{site.code[: listed.end(1)]}|{word}{site.code[listed.end(1) :]}"
            yield site.source.rewrite(site.line, code), 0.15 * weight


def _newcomers(members: list[str], listing: str, clues: Clues) -> dict[str, float]:
    """Words from the error and the test that the listing lacks, spelt as its members are, each with a share."""
    case: Callable[[str], str] = str.upper if all(map(str.isupper, members)) else str
    weights = Counter({case(word): 1.0 for word in sorted(set(WORD.findall(" ".join(clues.test_literals))))[:80]})
    weights.update({word: 6.0 for word in weights if words(word) & clues.title_words})
    weights.update({case(word): 60.0 for word in (*_ABSENT.findall(clues.error), *clues.newcomers)})
    present = set(WORD.findall(listing))
    weights = Counter({word: weight for word, weight in weights.items() if word not in present})
    return {word: weight / max(weights.total(), 10) for word, weight in weights.most_common(12)}


def _entries(site: Site, clues: Clues) -> Edits:
    """Where neighbouring lines differ in a word alone: one more such line, in alphabetical order if they are."""
    source, (key, shape) = site.source, as_entry(site.source.line(site.line))
    nearby = (as_entry(source.line(site.line + step))[1] for step in range(-_LOOKED_AT, _LOOKED_AT + 1))
    if not key or site.code.startswith(("import ", "from ")) or countOf(nearby, shape) < 3:
        return
    statement = site.statement
    table = statement.lines if statement and len(statement.lines) > 3 else None
    rows = table or range(1, len(source.lines) + 1)
    members = {number: entry[0] for number in rows if (entry := as_entry(source.line(number)))[1] == shape}
    names, listing = list(members.values()), "\n".join(map(source.line, table or members))
    ordered = sum(map(str.__le__, names, names[1:], strict=False)) >= 0.8 * (len(names) - 1)
    for word, weight in _newcomers(names, listing, clues).items():
        earlier = [number for number, name in members.items() if name < word or not ordered]
        spot = max(earlier, key=members.__getitem__ if ordered else None) + 1 if earlier else min(members)
        line = re.sub(rf"(?i)\b{key}\b", lambda old: _like(old[0], key, word), source.line(site.line))  # noqa: B023
        yield Edit(spot, spot, (line,)), 0.3 * weight


def _like(old: str, key: str, word: str) -> str:
    return word if old == key else word.lower() if old.islower() else word.upper()


def _types(site: Site, clues: Clues) -> Edits:
    """A type that the test or the error names, beside those that a line checks for."""
    source = site.source
    for call in (node for node in source.syntax.nodes(site.line) if node.type == "call"):
        arguments = call.named_children[-1].named_children
        if text(call.named_children[0]) != "isinstance" or len(arguments) != 2:
            continue
        known = text(arguments[1]).strip("()")
        at_hand = source.language.builtins | set(WORD.findall("\n".join(source.lines)))
        named = set(WORD.findall(f"{clues.test} {clues.error}")) & at_hand - set(WORD.findall(site.code))
        kinds = {name for name in named if name[0].isupper() or isinstance(getattr(builtins, name, None), type)}
        for name in sorted(kinds - {"None", "True", "False"})[:20]:
            code = source.syntax.splice(site.line, (arguments[1], f"({known}, {name})"))
            yield (
                source.rewrite(site.line, code),
                0.1 * (3 if words(name) & clues.title_words else 1) / (len(kinds) + 2),
            )
