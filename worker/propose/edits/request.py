"""Edits that a reviewer's words spell out. Tests cannot judge them, so each estimate is the chance of being right."""

import re
import textwrap

from rapidfuzz.fuzz import ratio

from index.parsing.source import Edit
from index.parsing.syntax import Node, first_line, last_line, text, walk
from index.parsing.usage import is_bound
from index.tokens import tokenize
from worker.contract.remark import Remark, read_remark
from worker.contract.site import Site
from worker.propose.edits.statements import Edits

_ACCESS = ("public", "protected", "private")
_MODIFIERS = (*_ACCESS, "static", "final")
_LEVELS = ("trace", "debug", "info", "warn", "warning", "error")
_PARTS = frozenset(("check", "cast", "parameter", "param", "argument", "try", "these", "null", "else", "if", "final"))
"""Words that make it a part of the line, or more than the line, that is not wanted."""
_BRIEF = 14
"""A remark of more words than this is as likely to be about something else."""


def follow_request(site: Site, message: str) -> Edits:
    if not message:
        return
    remark = read_remark(message)
    if outright := [*_replacements(site, remark), *_renaming(site, remark), *_blocks(site, remark)]:
        yield from outright
        return
    # The shorter the remark, the likelier that what was recognised in it is all that it asks.
    weight = 1.0 if len(remark.words) <= _BRIEF else 0.7 if len(remark.words) <= 2 * _BRIEF else 0.5
    for family in (_modifiers, _splices, _removals, _words):
        yield from ((edit, estimate * weight) for edit, estimate in family(site, remark))


def _pattern(code: str) -> re.Pattern[str]:
    edge = r"\w" if re.search(r"\w", code) else r"[-+*/<>=!%&|]"
    return re.compile(f"(?<!{edge})" * (code[0] not in ".(") + re.escape(code) + f"(?!{edge})" * (code[-1] != ")"))


def _declared(site: Site) -> list[str]:
    function = site.source.syntax.function(site.line)
    names = [text(node) for node in site.source.syntax.nodes(site.line) if node.type == "identifier" and is_bound(node)]
    opens = function and first_line(function) <= site.line <= first_line(
        function.child_by_field_name("body") or function
    )
    return [text(function.child_by_field_name("name"))] * bool(opens) + names if function else names


def _rename(site: Site, old: str, new: str) -> Edit:
    """Throughout the function."""
    source, function = site.source, site.source.syntax.function(site.line)
    pattern = re.compile(rf"(?<![\w.\"']){re.escape(old)}\b")
    numbers = range(first_line(function), last_line(function) + 1) if function else ()
    using = [site.line, *(number for number in numbers if pattern.search(source.line(number)))]
    lines = source.lines[min(using) - 1 : max(using)]
    return Edit(min(using), max(using) + 1, tuple(pattern.sub(lambda _: new, line) for line in lines))


def _replacements(site: Site, remark: Remark) -> Edits:
    for old, new in remark.replacements:
        if re.fullmatch(r"[\w.]+(\(\w*\))?", old) and (old not in site.code or f"{old}(" in site.code):
            old, new = old.partition("(")[0], new.partition("(")[0]
        quoted = any(term.startswith(new) for term in remark.terms) or not new.isalpha() or len(remark.words) < 5
        if not old or not _pattern(old).search(site.code) or not quoted:
            continue
        if old in _declared(site) and new.isidentifier():
            yield _rename(site, old, new), 0.8
        else:
            code = _pattern(old).sub(new.replace("\\", r"\\"), site.code)
            yield site.source.rewrite(site.line, code), 0.75


def _renaming(site: Site, remark: Remark) -> Edits:
    new, declared = remark.new_name.removesuffix("()"), _declared(site)
    if new.isidentifier() and declared and new not in declared:
        mentioned = [name for name in declared if name in remark.terms]
        old = max(mentioned or declared, key=lambda name: ratio(name.lower(), new.lower()))
        yield _rename(site, old, new), 0.7


def _blocks(site: Site, remark: Remark) -> Edits:
    """A fenced block takes the place of the run of lines that it most resembles."""
    source = site.source
    for block in remark.blocks[-1:]:
        lines = textwrap.dedent(block).strip().splitlines()
        spans = [(site.line, site.line + size) for size in range(1, len(lines) + 4)]
        likeness = {
            (first, stop): ratio("".join(block.split()), "".join(source.text(first, stop - 1).split())) / 100
            for first, stop in spans
            if _balance(source.text(first, stop - 1)) == _balance(block)
        }
        if lines and likeness and "..." not in block and max(likeness.values()) > 0.5:
            first, stop = max(likeness, key=likeness.__getitem__)
            indented = tuple(source.margin(first) + line if line else line for line in lines)
            yield Edit(first, stop, indented), 0.8 * likeness[first, stop] ** 0.5


def _balance(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def _modifiers(site: Site, remark: Remark) -> Edits:
    named = [
        word for word in dict.fromkeys(remark.words) if word in _MODIFIERS and word in site.source.language.keywords
    ]
    leading = re.match(rf"((?:(?:{'|'.join(_MODIFIERS)}) )*)(.*)", site.code)
    declaring = re.match(r"[\w<>\[\].,? ]+ \w+ *[(=;]", site.code) and _declared(site)
    if not leading or not declaring or {"import", "constant", "class", "field"}.intersection(remark.words):
        return
    present, against = leading[1].split(), remark.unwanted or bool({"not", "why", "don't"}.intersection(remark.words))
    default_access = site.source.language.phrases.default_access
    if default_access and re.search(default_access, " ".join(remark.words)):
        wanted = [word for word in present if word not in _ACCESS]
    elif missing := [word for word in named if word not in present]:
        displaced = _ACCESS if missing[-1] in _ACCESS else ()
        wanted = [word for word in _MODIFIERS if word == missing[-1] or (word in present and word not in displaced)]
    else:
        wanted = [word for word in present if word not in named or not against]
    if wanted != present:
        yield site.source.rewrite(site.line, " ".join([*wanted, leading[2]])), 0.75 if len(named) < 2 else 0.55


def _splices(site: Site, remark: Remark) -> Edits:
    """Quoted code takes the place of the part of the line that it most resembles."""
    source, code = site.source, site.code
    for term in (term for term in remark.terms if not _pattern(term).search(code) and not _balance(term)):
        called = re.fullmatch(r"\.?([\w.]+)\((?:\.\.\.?)?\)", term)
        options: dict[str, float] = {}
        for node in source.syntax.nodes(site.line):
            callee = node.child_by_field_name("function")
            receiver = text(callee.child_by_field_name("object")) if callee else ""
            method = f"{receiver}.{term.lstrip('.')}" if receiver and re.match(r"\.?[a-z]\w*\(", term) else term
            for new in {term.removesuffix(";"), method.removesuffix(";"), called[1] if called else term}:
                if _fits(node, new, site):
                    line = source.syntax.splice(site.line, (node, new))
                    options[line] = ratio(text(node), new) / 100 + 0.2 * (len(text(node)) / len(code))
        end = source.language.phrases.end if code.endswith(source.language.phrases.end) else ""
        if len(tokenize(term, source.language)) > 3 and "..." not in term:
            options[term.removesuffix(end) + end] = ratio(code, term) / 100 + 0.1 * bool(
                re.search("^return| = |;$", term)
            )
        best = max(options, key=options.__getitem__, default="")
        if best and options[best] > 0.4:
            alone = sum(not _pattern(other).search(code) for other in remark.terms) == 1
            estimate = min(options[best] ** 2 * 0.62, 0.7) * (1 if alone else 0.7) * (1 if remark.proposes else 0.4)
            declares = term.isidentifier() and [old for old in _declared(site) if _pattern(old).sub(term, code) == best]
            yield _rename(site, declares[0], term) if declares else source.rewrite(site.line, best), estimate


def _fits(node: Node, new: str, site: Site) -> bool:
    """A name stands for a name, a call for a call, and so on."""
    old = text(node)
    if old.isidentifier() or new.isidentifier():
        return old.isidentifier() and new.isidentifier() and old[0].isupper() == new[0].isupper()
    if node.type in ("argument_list", "parameters", "assignment") or node.type.endswith("statement"):
        return False
    whole_statement = re.search(r"^(return|if|throw|raise)\b| = |\.\.\.", new)
    return (
        old.endswith(")") == new.endswith(")") and (" " in new or " " not in old or ")" in old) and not whole_statement
    )


def _removals(site: Site, remark: Remark) -> Edits:
    if not remark.unwanted:
        return
    source, code, statement = site.source, site.code, site.statement
    parts = [term for term in remark.terms if not code.startswith(term.removesuffix("()")) and term in code]
    for term in map(re.escape, parts):
        for pattern in (rf"\.{term}(\(\))?(?![\w(])", rf", {term}(?=[,)])", rf"(?<=\(){term}, ", rf"\b{term}\."):
            if (shorter := re.sub(pattern, "", code)) != code:
                yield source.rewrite(site.line, shorter), 0.55
    if {"throws", "throw", "exception"}.intersection(remark.words) and re.search(r" throws [\w.]+[ {;]*$", code):
        yield source.rewrite(site.line, re.sub(r" throws [\w., ]*\w", "", code)), 0.7
    if _PARTS.intersection(remark.words):
        return
    simple = statement and statement.first == site.line and last_line(statement.node) == statement.last
    if statement and simple and statement.function and not parts:
        later = (node for node in walk(statement.function) if first_line(node) > statement.last)
        still_used = not {*_declared(site)}.isdisjoint(map(text, later))
        needed = still_used or (statement.node.type == "return_statement" and bool(statement.node.named_children))
        other_ideas = any(term not in text(statement.node) for term in remark.terms)
        yield Edit(statement.first, statement.last + 1, ()), 0.1 if needed else 0.4 if other_ideas else 0.7


def _words(site: Site, remark: Remark) -> Edits:
    """A plain word that names the other truth value, or another level of logging."""
    for group in (("true", "false"), _LEVELS):
        used = re.search(rf"(?i){'(?<=[.])' * (group is _LEVELS)}\b({'|'.join(group)})\b", site.code)
        named = [word for word in dict.fromkeys(remark.words) if word in group and used and word != used[0].lower()]
        if used and len(named) == 1:
            word = named[0].title() if used[0].istitle() else named[0]
            yield site.source.rewrite(site.line, site.code[: used.start()] + word + site.code[used.end() :]), 0.6
