"""Edits that the error itself spells out: a misspelt name, or text that differs from the expected."""

import builtins
import re
from difflib import get_close_matches
from itertools import product
from pathlib import PurePosixPath
from posixpath import dirname

from rapidfuzz.fuzz import ratio

from index.parsing.source import Edit
from index.parsing.syntax import Node, ancestors, text
from index.parsing.usage import is_variable
from index.tokens import tokenize
from worker.contract.clues import Clues, not_exported
from worker.contract.results import Result
from worker.contract.site import Site
from worker.propose.edits.imports import homes_of, import_missing, standard_homes
from worker.propose.edits.removed import renamed
from worker.propose.edits.scope import Surroundings
from worker.propose.edits.statements import Edits, indent_unit

_UNKNOWN_NAME = re.compile(r"(?:name|named|attribute|argument|variable|KeyError:) '(?:\w+\.)*(\w+)'")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[sdr]")
_SUGGESTED = re.compile(r"(?:[Dd]id you mean|maybe|similar name[^`]*|but does have (?:field|method)):? ?\W?(\w+)")


def follow_error(site: Site, surroundings: Surroundings, target: Result) -> Edits:
    if unknown := _UNKNOWN_NAME.search(target.message):
        yield from respell(site, surroundings, unknown[1], target.message)
        yield from _requalify(site, surroundings, unknown[1])
        yield from _rename_definition(site, unknown[1])
    if target.frames[-1:] == ((site.source.path, site.line),):
        yield from import_missing(surroundings.copy, site, target)
    if imported := re.match(r"from (\S+) import (\w+)", site.code):
        yield from _import_elsewhere(site, surroundings, target, imported[1], imported[2])
    if "'module' object is not callable" in target.message:
        for name in re.findall(r"(?<![.\w])(\w+)\(", site.code):
            is_module = any(re.fullmatch(rf"(from \S+ )?import {name}", line) for line in site.source.lines)
            yield site.source.rewrite(site.line, site.code.replace(f"{name}(", f"{name}.{name}(")), 0.5 * is_module
    if (caught := re.fullmatch(r"except \(?([\w., ]+?)\)?((?: as \w+)?:)", site.code)) and hasattr(
        builtins, target.kind
    ):
        yield (
            site.source.rewrite(site.line, f"except ({caught[1]}, {target.kind}){caught[2]}"),
            0.03 if "NoneType" in target.message else 0.3,
        )
        yield site.source.rewrite(site.line, f"except {target.kind}{caught[2]}"), 0.05


def _import_elsewhere(site: Site, surroundings: Surroundings, target: Result, module: str, first: str) -> Edits:
    """The line imports from a module that is gone, or that no longer has the name."""
    lacking = not_exported(target.message)
    gone = target.kind == "ModuleNotFoundError" and (site.source.path, site.line) in target.frames[-1:]
    if not gone and not (lacking and lacking[0] == module):
        return
    for home in filter(None, homes_of(surroundings.copy, site.source, lacking[1] if lacking else first)):
        code = site.code.replace(module, home, 1)
        yield site.source.rewrite(site.line, code), 0.5 if gone or home.startswith(module) else 0.1


def respell(site: Site, surroundings: Surroundings, unknown: str, message: str) -> Edits:
    """Puts in what the branch renamed it to, what the message suggests, or a known name that is spelt much the same."""
    source, copy, language = site.source, surroundings.copy, site.source.language
    word = re.compile(rf"\b{unknown}\b")
    if not word.search(site.code):
        return
    for name in renamed(copy, unknown):
        yield source.rewrite(site.line, word.sub(name, site.code)), 0.8
    beside = (copy.source(path) for path in copy.snapshot.files if dirname(path) == dirname(source.path))
    sources = {*copy.sources_read(), *filter(None, beside if language.folder_is_module else ())}
    known = {name for each in sources for name in re.findall(r"\w+", "\n".join(each.lines))}
    known |= {PurePosixPath(path).stem for path in copy.snapshot.files} | language.standard_modules
    known |= {*language.builtins, *language.methods, *language.keywords, *re.findall(r"\w+", language.phrases.alike)}
    near = {*surroundings.scope.names, *surroundings.scope.attributes} - {unknown}
    suggested = [name for name in _SUGGESTED.findall(message) if name != unknown]
    matches = [*get_close_matches(unknown, near, 3, 0.6), *suggested, *get_close_matches(unknown, known - {unknown}, 8)]
    # A name that the file defines is spelt rightly, and only used too early.
    doubt = 0.1 if unknown in source.syntax.definitions and message.startswith("NameError") else 1
    for rank, name in enumerate(dict.fromkeys(matches), 1):
        likeness = (ratio(unknown.lower(), name.lower()) / 100) ** (3 if name in near or name in suggested else 10)
        yield source.rewrite(site.line, word.sub(name, site.code)), 0.6 * doubt * likeness / rank


def _requalify(site: Site, surroundings: Surroundings, unknown: str) -> Edits:
    """The name is spelt rightly, and lacks its owner, has the wrong one, or needs quotes."""
    word = re.compile(rf"\b{unknown}\b")
    for node in site.source.syntax.nodes(site.line):
        if node.type == "type" and word.search(text(node)) and not set("'\"").intersection(text(node)):
            # The name is imported for type checkers alone, or is defined further down.
            ahead = sum(
                bool(word.search(line)) for line in site.source.lines if re.match(r"\s*(from|class) |\s+\w+,$", line)
            )
            yield _spliced(site, node, f'"{text(node)}"'), 0.6 if ahead else 0.01
        elif node.type == "attribute" and text(node.named_children[0]) == unknown:
            name = text(node.named_children[-1])
            yield _spliced(site, node, name), 0.6 if name in surroundings.scope.names else 0.02
        elif node.type == "attribute" and text(node.named_children[-1]) == unknown:
            module = text(node.named_children[0])
            for home in standard_homes(unknown):
                yield _spliced(site, node, f"{home}.{unknown}"), 0.3 * home.startswith(module)
        elif is_variable(node) and text(node) == unknown and unknown in surroundings.members.get("self", ()):
            yield _spliced(site, node, f"self.{unknown}"), 0.5


def _rename_definition(site: Site, unknown: str) -> Edits:
    """The slip may be where the name is given, if nothing reads it as it is spelt there."""
    source = site.source
    for name in get_close_matches(unknown, set(re.findall(r"\w+", site.code)) - {unknown}, 1, 0.8):
        given = re.compile(rf"((def|class) |self\.|^\s*){name}\b\s*[(:=]")
        uses = [line for line in source.lines if re.search(rf"\b{name}\b", line)]
        if all(map(given.search, uses)):
            yield source.rewrite(site.line, re.sub(rf"\b{name}\b", unknown, site.code)), 0.7


def _spliced(site: Site, node: Node, new: str) -> Edit:
    return site.source.rewrite(site.line, site.source.syntax.splice(site.line, (node, new)))


def end_iteration(site: Site, target: Result) -> Edits:
    """An iterator that has run out is no error. No other handler is added, since it would only hide the cause."""
    statement, source = site.statement, site.source
    ran_out = "StopIteration" in target.message and "next(" in site.code and (source.path, site.line) in target.frames
    if ran_out and statement and not source.line(statement.last).endswith(":"):
        margin, unit = source.margin(statement.first), indent_unit(site)
        body = (unit + line for line in source.lines[statement.first - 1 : statement.last])
        leave = "break" if any(ancestors(statement.node, "for_statement", "while_statement")) else "return"
        lines = (f"{margin}try:", *body, f"{margin}except StopIteration:", margin + unit + leave)
        yield Edit(statement.first, statement.last + 1, lines), 0.4


def reword(site: Site, clues: Clues) -> Edits:
    """Carries the difference between two compared values into a literal that holds part of one of them."""
    code = site.code
    tokens = tokenize(code, site.source.language)
    for token, (one, other) in product(tokens, clues.numbers):
        # A constant that is the wrong value itself, or is off by as much.
        if token.text.isdecimal() and (value := int(token.text) + other - one) >= 0:
            new = f"{code[: token.start]}{value}{code[token.end :]}"
            yield site.source.rewrite(site.line, new), 0.04 if value == other else 0.002
    spans = [(token.start, token.end) for token in tokens if token.kind == "string"]
    if site.statement and site.line > site.statement.first and not site.source.syntax.nodes(site.line):
        # The line lies inside a long string.
        spans = [(0, len(code))]
    for (start, end), pairs in product(spans, clues.rewordings):
        new = code[start:end]
        for was, becomes in pairs:
            if was in new and (was not in becomes or becomes not in new):
                new = new.replace(was, becomes, 1)
        # Writing the test's value where a placeholder stood would be a special case for that test.
        if _PLACEHOLDER.findall(new) == _PLACEHOLDER.findall(code[start:end]):
            yield site.source.rewrite(site.line, code[:start] + new + code[end:]), 0.08
