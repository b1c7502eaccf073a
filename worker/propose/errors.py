"""Edits that the error itself spells out: a misspelt name, broken syntax, or text that differs from the expected."""

import builtins
import keyword
import re
import sys
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches

from rapidfuzz.fuzz import partial_ratio_alignment

from index.tokens import tokenize
from worker.locate import Site
from worker.propose.scope import Surroundings
from worker.propose.statements import Edits, indent_unit
from worker.runners.results import Result
from worker.source import Edit

_UNKNOWN_NAME = re.compile(r"(?:name|named|attribute|argument|variable|KeyError:) '(?:\w+\.)*(\w+)'")
_BUILT_IN = {name for kind in (builtins, str, list, dict, set) for name in dir(kind)} | sys.stdlib_module_names


def follow_error(site: Site, surroundings: Surroundings, target: Result) -> Edits:
    if target.kind in ("SyntaxError", "IndentationError", "TabError"):
        yield from _mend_syntax(site)
    if unknown := _UNKNOWN_NAME.search(target.message):
        yield from _respell(site, surroundings, unknown[1])
    if (caught := re.fullmatch(r"except \(?([\w., ]+?)\)?((?: as \w+)?:)", site.code)) and target.kind in _BUILT_IN:
        yield site.source.rewrite(site.line, f"except ({caught[1]}, {target.kind}){caught[2]}"), 0.3
        yield site.source.rewrite(site.line, f"except {target.kind}{caught[2]}"), 0.05
    regex = re.search(r"(?:Regex|regex): '(.*)'\n.*(?:Input|message): '(.*)'", target.message)
    if sides := regex.groups() if regex else target.compared:
        yield from _reword(site, *sides)


def _respell(site: Site, surroundings: Surroundings, unknown: str) -> Edits:
    word = re.compile(rf"\b{unknown}\b")
    if not word.search(site.code):
        return
    workspace = surroundings.workspace
    known = {name for source in workspace.sources_read() for name in re.findall(r"\w+", "\n".join(source.lines))}
    known |= {path.rpartition("/")[2].removesuffix(".py") for path in workspace.snapshot.files}
    near = {*surroundings.scope.names, *surroundings.scope.attributes}
    matches = get_close_matches(unknown, near - {unknown}, 3, 0.6)
    matches += get_close_matches(unknown, (known | _BUILT_IN) - {unknown}, 8, 0.6)
    for rank, name in enumerate(dict.fromkeys(matches)):
        yield site.source.rewrite(site.line, word.sub(name, site.code)), 0.3 / (rank + 1) ** 1.5


def _mend_syntax(site: Site) -> Edits:
    source, code = site.source, site.code
    tokens = tokenize(code)
    end = tokens[-1].end if tokens else 0
    for index, token in enumerate(tokens):
        head, tail = code[: token.start], code[token.end :]
        last = token.end == end or (index == len(tokens) - 2 and tokens[-1].text == ":")
        for mark in (":", ")", ",", "]", "}", '"', "'", "(", "):"):
            yield source.rewrite(site.line, head + token.text + mark + tail), 0.1 if last else 0.01
        yield source.rewrite(site.line, (head + tail).rstrip()), 0.03 if token.kind == "operator" else 0.002
        swaps = {"=": ["=="], "==": ["="], ";": [":"], ")": ["]", "}"], "]": [")"], "}": [")"]}.get(token.text, [])
        for new in swaps + (get_close_matches(token.text, keyword.kwlist, 1) if token.kind == "name" else []):
            yield source.rewrite(site.line, head + new + tail), 0.1
    above = next((line for line in range(site.line - 1, 0, -1) if source.line(line).strip()), 1)
    margin, unit = source.margin(above), indent_unit(site)
    for new, likelihood in ((margin, 0.2), (margin + unit, 0.15), (margin.removeprefix(unit), 0.1)):
        yield Edit(site.line, site.line + 1, (new + code,)), likelihood


def _reword(site: Site, left: str, right: str) -> Edits:
    """Carries the difference between two compared texts into a literal that holds part of one of them."""
    code = site.code
    for literal in (token for token in tokenize(code) if token.kind == "string"):
        for actual, expected in ((left, right), (right, left)):
            new = literal.text
            for old_text, new_text in _differences(actual, expected):
                if old_text in new[1:-1] and literal.text[-1] not in new_text:
                    new = new.replace(old_text, new_text, 1)
            if new != literal.text:
                yield site.source.rewrite(site.line, code[: literal.start] + new + code[literal.end :]), 0.08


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
