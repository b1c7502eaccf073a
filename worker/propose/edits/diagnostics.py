"""Edits that a compiler, a type checker or a linter spells out, in any language."""

import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import permutations

from rapidfuzz.fuzz import ratio

from index.languages import PYTHON
from index.parsing.importing import place_import
from index.parsing.nodes import parse
from index.parsing.source import Edit, Source
from index.parsing.syntax import first_line
from index.tokens import tokenize
from worker.contract.results import COMPILE_ERROR, Result
from worker.contract.site import Site
from worker.propose.edits.scope import Surroundings
from worker.propose.edits.statements import Edits

_UNKNOWN = re.compile(
    r"cannot find|undefined|not defined|not a (function|constructor)|has no|no (method|field|function|variant)"
    r"|does not exist|unresolved|unexpected keyword|undeclared|does not provide|unknown field|must override",
    re.IGNORECASE,
)
_SUGGESTED = re.compile(r"(?:[Dd]id you mean|maybe|similar name[^`]*|but does have (?:field|method)) ?\W?(\w+)")
_UNUSED = re.compile(r"unused|not used|never (used|read)|unreachable", re.IGNORECASE)
_MISMATCH = re.compile(r"[Ii]ncompatible|not assignable|mismatched|cannot use|cannot be converted")
_TYPE = re.compile(
    r"""["'`]([\w&][\w\[\]<>|&,. ]*)["'`]|(\S+) cannot be converted to (\S+)|type (\w+)\) as (?:type )?(\w+)"""
)
_CONVERSIONS = ("str", "int", "float", "list", "tuple", "set", "string", "float64", "int64", "rune", "byte")


def follow_compiler(site: Site, surroundings: Surroundings, target: Result) -> Edits:
    source = site.source
    if target.kind != COMPILE_ERROR and source.language is PYTHON:
        return
    if source.syntax.root.has_error and any(
        abs(line - site.line) < 3 for path, line in target.frames if path == source.path
    ):
        yield from _mend_syntax(site)
    if target.kind == COMPILE_ERROR:
        said = re.split(r"(?m)^(?:CompileError: )?(\S+):(\d+): ", target.message)
        complaints = zip(said[1::3], said[2::3], said[3::3], strict=True)
        here = [words for path, line, words in complaints if (path, int(line)) == (source.path, site.line)]
    else:
        here = [target.message] * (target.frames[-1:] == ((source.path, site.line),))
    for words in dict.fromkeys(here):
        yield from _take_help(source, words)
        own = {token.text for token in tokenize(site.code, source.language) if token.kind == "name"}
        told = re.search(r"symbol: +\w+ (\w+)", words) or re.match(r"(.*)", words)
        named = [name for name in dict.fromkeys(re.findall(r"\w+", told[1] if told else "")) if name in own]
        if _UNKNOWN.search(words):
            for name in named[:3]:
                yield from _respell(site, surroundings, name, words)
                yield from _import(site, surroundings, name) if source.language is not PYTHON else ()
        elif _UNUSED.search(words):
            yield from _drop(site, named)
        elif _MISMATCH.search(words):
            yield from _retype(site, words)


def _take_help(source: Source, words: str) -> Edits:
    """Rustc and ruff print the lines as they should be."""
    for advice in re.split(r"(?m)^(?:help|note)\b", words)[1:]:
        rows = re.findall(r"(?m)^ *(\d*) +([-+~|]) (.*)$", advice)
        removed = [code for _, sign, code in rows if sign == "-"]
        for number, sign, code in ((int(number), sign, code) for number, sign, code in rows if number):
            if sign == "+" and not removed:
                yield Edit(number, number, (code,)), 0.5
            elif sign in ("+~" if removed else "|~") and source.line(number).strip() not in ("", code.strip()):
                yield source.rewrite(number, code.strip()), 0.5


def _respell(site: Site, surroundings: Surroundings, unknown: str, words: str) -> Edits:
    source, copy = site.source, surroundings.copy
    language, folder = source.language, posixpath.dirname(source.path)
    beside = (copy.source(path) for path in copy.snapshot.files if posixpath.dirname(path) == folder)
    texts = ("\n".join(each.lines) for each in {*filter(None, beside), *copy.sources_read()})
    known = {name for text in texts for name in re.findall(r"\w+", text)}
    known |= {*language.builtins, *language.methods, *language.keywords, *re.findall(r"\w+", language.phrases.alike)}
    near = {*surroundings.scope.names, *surroundings.scope.attributes}
    suggested = [name for name in _SUGGESTED.findall(words) if name != unknown]
    matches = get_close_matches(unknown, near - {unknown}, 3, 0.6) + get_close_matches(
        unknown, known - {unknown}, 6, 0.6
    )
    for rank, name in enumerate(dict.fromkeys(suggested + matches)):
        likeness = (
            1 if name in suggested else (ratio(unknown.lower(), name.lower()) / 100) ** (3 if name in near else 8)
        )
        yield source.rewrite(site.line, re.sub(rf"\b{unknown}\b", name, site.code)), 0.6 * likeness / (rank + 1) ** 2


def _import(site: Site, surroundings: Surroundings, name: str) -> Edits:
    """From the standard library, or as another of the project's files does it."""
    source, snapshot = site.source, surroundings.copy.snapshot
    options = [line.format(name) for line, names in source.language.phrases.imports.items() if name in names.split()]
    importing = re.compile(rf"(?m)^(?:import [^{{\n]*|use |(?:import|const) \{{ )(?:\S*[.:/])?\b{name}\b[^,\n]*$")
    for path in sorted(path for path in snapshot.files if path.endswith(source.language.suffixes))[:2000]:
        text = snapshot.read(path).decode(errors="replace")
        options += (line.strip() for line in importing.findall(text) if name in text)
        if path.endswith(f"/{name}.java") and (package := re.search(r"(?m)^package (.*);", text)):
            options.append(f"import {package[1]}.{name};")
    for rank, line in enumerate(list(dict.fromkeys(options))[:3]):
        yield place_import(source, line), 0.7 / (rank + 1) ** 2


def _drop(site: Site, named: list[str]) -> Edits:
    source, statement = site.source, site.statement
    for name in named[-2:]:
        if (shorter := re.sub(rf"\b{name}, |, {name}\b", "", site.code, count=1)) != site.code:
            yield source.rewrite(site.line, shorter), 0.5
    importing = statement and "import" in statement.node.type
    # An idle variable more often means that a later line uses the wrong one.
    yield Edit(site.line, site.line + 1, ()), (0.1 if "," in site.code else 0.6) if importing else 0.02


def _retype(site: Site, words: str) -> Edits:
    """To correct an annotation changes no behaviour, and the checker judges it against every caller. So it is first."""
    source, function = site.source, site.source.syntax.function(site.line)
    types = list(dict.fromkeys(name for found in _TYPE.findall(words.partition("\n")[0]) for name in found if name))
    header = source.syntax.statement(first_line(function)) if function and site.code.startswith("return") else None
    for line in {site.line, header.last if header else site.line}:
        code = source.line(line).strip()
        for old, new in permutations(types[:4], 2):
            for found in list(re.finditer(rf"(?<![\w.]){re.escape(old)}(?![\w(])", code))[
                :: -1 if line != site.line else 1
            ]:
                yield source.rewrite(line, code[: found.start()] + new + code[found.end() :]), 0.4
    if value := re.fullmatch(r"(return |[^=(]+ :?= )(.+)", site.code):
        for name in set(types).intersection(_CONVERSIONS, source.language.builtins):
            yield source.rewrite(site.line, f"{value[1]}{name}({value[2]})"), 0.03


def _mend_syntax(site: Site) -> Edits:
    """One mark more, fewer or changed. Only what makes the file parse is proposed."""
    source, found = site.source, 0
    for edit, likelihood in sorted(_slips(site), key=lambda pair: -pair[1]):
        if not parse(source.apply([edit]), source.language).root_node.has_error:
            found += 1
            yield edit, likelihood / found


def _slips(site: Site) -> Iterator[tuple[Edit, float]]:
    source, code = site.source, site.code
    tokens = tokenize(code, source.language)[:60]
    for index, token in enumerate(tokens):
        head, tail = code[: token.start], code[token.end :]
        last = all(other.text in ";{:" for other in tokens[index + 1 :])
        for mark in (";", ")", ",", "]", " {", "}", ":", '"', "("):
            yield source.rewrite(site.line, head + token.text + mark + tail), 0.6 if last else 0.1
        if token.kind == "operator":
            yield source.rewrite(site.line, (head + tail).rstrip()), 0.15
        swaps = {"=": ["=="], ";": [","], ",": [";"], ")": ["]", "}"], "]": [")"], "}": [")"]}.get(token.text, [])
        for new in swaps + (get_close_matches(token.text, source.language.keywords, 1) if token.kind == "name" else []):
            yield source.rewrite(site.line, head + new + tail), 0.4
    # A missing brace is noticed only far below. The indentation tells which block lacks one.
    for number in (number for number, line in enumerate(source.lines, 1) if line.endswith("{")):
        margin, rest = source.margin(number), range(number + 1, len(source.lines) + 1)
        ends = (line for line in rest if source.line(line).strip() and len(source.margin(line)) <= len(margin))
        end = next(ends, len(source.lines) + 1)
        if not source.line(end).startswith((f"{margin}}}", f"{margin}case ", f"{margin}default")):
            end = max(line for line in range(number, end) if source.line(line).strip()) + 1
            yield Edit(end, end, (margin + "}",)), 0.7
