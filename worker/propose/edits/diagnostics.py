"""Edits that a compiler, a type checker or a linter spells out, in any language."""

import re
from itertools import permutations

from index.parsing.source import Edit, Source
from index.parsing.syntax import first_line
from index.tokens import tokenize
from worker.contract.results import COMPILE_ERROR, Result
from worker.contract.site import Site
from worker.propose.edits.errors import respell
from worker.propose.edits.imports import import_name
from worker.propose.edits.scope import Surroundings
from worker.propose.edits.statements import Edits

_UNKNOWN = re.compile(
    r"cannot find|undefined|not defined|not a (function|constructor)|has no|no (method|field|function|variant)"
    r"|does not exist|unresolved|unexpected keyword|undeclared|does not provide|unknown field|must override",
    re.IGNORECASE,
)
_UNUSED = re.compile(r"unused|not used|never (used|read)|unreachable", re.IGNORECASE)
_MISMATCH = re.compile(r"[Ii]ncompatible|not assignable|mismatched|cannot use|cannot be converted")
_TYPE = re.compile(
    r"""["'`]([\w&][\w\[\]<>|&,. ]*)["'`]|(\S+) cannot be converted to (\S+)|type (\w+)\) as (?:type )?(\w+)"""
)
_CONVERSIONS = ("str", "int", "float", "list", "tuple", "set", "string", "float64", "int64", "rune", "byte")


def follow_compiler(site: Site, surroundings: Surroundings, target: Result) -> Edits:
    source = site.source
    if target.kind != COMPILE_ERROR and source.language.traced:
        return
    if target.kind == COMPILE_ERROR:
        said = re.split(r"(?m)^(?:CompileError: )?(\S+):(\d+): ", target.message)
        complaints = zip(said[1::3], said[2::3], said[3::3], strict=True)
        here = [words for path, line, words in complaints if (path, int(line)) == (source.path, site.line)]
    else:
        here = [target.message] * (target.frames[-1:] == ((source.path, site.line),))
    for words in dict.fromkeys(here):
        yield from follow_complaint(site, surroundings, words)


def follow_complaint(site: Site, surroundings: Surroundings, words: str) -> Edits:
    source = site.source
    yield from _take_help(source, words)
    own = {token.text for token in tokenize(site.code, source.language) if token.kind == "name"}
    told = re.search(r"symbol: +\w+ (\w+)", words) or re.match(r"(.*)", words)
    named = [name for name in dict.fromkeys(re.findall(r"\w+", told[1] if told else "")) if name in own]
    if _UNKNOWN.search(words):
        for name in named[:3]:
            yield from respell(site, surroundings, name, words)
            yield from import_name(surroundings.copy, site, name)
    elif _UNUSED.search(words) and not source.path.endswith("__init__.py"):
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
            for found in re.finditer(rf"(?<![\w.]){re.escape(old)}(?![\w(])", code):
                # What a function returns is no reason to have it take something else.
                if line == site.line or code.count("(", 0, found.start()) == code.count(")", 0, found.start()):
                    yield source.rewrite(line, code[: found.start()] + new + code[found.end() :]), 0.4
    if value := re.fullmatch(r"(return |[^=(]+ :?= )(.+)", site.code):
        for name in set(types).intersection(_CONVERSIONS, source.language.builtins):
            yield source.rewrite(site.line, f"{value[1]}{name}({value[2]})"), 0.03
