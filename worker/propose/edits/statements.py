"""Edits of whole statements: one that is missing, or one that should be like another."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from rapidfuzz import process
from rapidfuzz.fuzz import ratio

from index.parsing.source import Edit
from index.parsing.syntax import Statement, ancestors, last_line, text, walk
from worker.contract.site import Site
from worker.propose.edits.scope import Surroundings, parameter_names

Edits = Iterator[tuple[Edit, float]]
"""Each with its family's own estimate of its likelihood."""
JointEdits = Iterator[tuple[Sequence[Edit], float]]
"""Edits in several places that only work together."""


def indent_unit(site: Site) -> str:
    margins = (site.source.margin(statement.first) for statement in site.source.syntax.statements)
    return next(filter(None, margins), "    ")


def _ending(site: Site) -> str:
    """What ends a statement in this file, whose author may do without it."""
    end = site.source.language.phrases.end
    return end if any(line.endswith(end) for line in site.source.lines) else ""


def edit_statements(site: Site, surroundings: Surroundings) -> Iterator[tuple[str, Edits]]:
    """Each family's name, with its edits."""
    yield "siblings", _siblings(site)
    if (statement := begun_at(site)) and statement.function:
        yield "guards", _share(0.025, _guards(site, statement, surroundings))
        yield "missing", _share(0.025, _missing(site, statement, surroundings))


def begun_at(site: Site) -> Statement | None:
    statement = site.statement
    begins = statement and statement.first == site.line and not site.code.startswith("}")
    return statement if statement and begins and statement.node.type.endswith("_statement") else None


def _share(share: float, edits: Edits) -> Edits:
    found = list(edits)
    total = max(sum(weight for _, weight in found), 5)
    yield from ((edit, share * weight / total) for edit, weight in found)


def _siblings(site: Site) -> Edits:
    """Lines elsewhere in the file that nearly say the same."""
    others = {line.strip() for line in site.source.lines} - {site.code}
    for code, score, _ in process.extract(site.code, sorted(others), scorer=ratio, limit=6, score_cutoff=65):
        yield site.source.rewrite(site.line, code), 0.004 * (score / 100) ** 4


def _guards(site: Site, statement: Statement, surroundings: Surroundings) -> Edits:
    """A check for None or emptiness, which leaves early or skips the statement."""
    assert statement.function
    margin, unit = site.source.margin(site.line), indent_unit(site)
    phrases, end = site.source.language.phrases, _ending(site)
    last = last_line(statement.node) if phrases.closing else statement.last
    body = tuple(site.source.lines[statement.first - 1 : last])
    closing = tuple(margin + line for line in phrases.closing)
    used = {text(node) for node in site.source.syntax.nodes(site.line)}
    returns = [text(node).removesuffix(";") for node in walk(statement.function) if node.type == "return_statement"]
    exits = {code: 0.5 for code in returns if len(code) < 30 and "\n" not in code}
    plain = (value for value in phrases.empties if value.lower() in ("false", "0", '""', "[]", "vec![]"))
    exits = dict.fromkeys(map("return {}".format, plain), 0.2) | exits
    # A function that answers yes or no does not answer with nothing.
    decides = any(code.lower() in ("return true", "return false") for code in returns)
    exits |= {f"return {phrases.empties[0]}" if returns else "return": 0.02 if decides else 1.0}
    if any(loop != statement.node for loop in ancestors(statement.node, "for_statement", "while_statement")):
        exits |= {"continue": 1.0, "break": 0.5}
    for subject, weight in (surroundings.variables | surroundings.expressions).items():
        if subject not in used or subject == phrases.receiver:
            continue
        for pair in phrases.checks:
            absent, present = (margin + phrases.opening.format(check.format(subject)) for check in pair)
            for leave, share in {**exits, f"return {subject}": 0.4}.items():
                yield Edit(site.line, site.line, (absent, margin + unit + leave + end, *closing)), weight * share
            if statement.node.type == "expression_statement":
                guarded = (present, *(unit + line for line in body), *closing)
                yield Edit(statement.first, last + 1, guarded), weight * 2


def _missing(site: Site, statement: Statement, surroundings: Surroundings) -> Edits:
    """A statement that the file has elsewhere, or a plain one over the variables at hand."""
    assert statement.function
    source, variables = site.source, surroundings.variables
    language, end = source.language, _ending(site)
    receiver = language.phrases.receiver
    words = language.keywords | language.builtins - {receiver}
    options: dict[str, float] = {}
    for other in source.syntax.statements:
        code = source.line(other.first).strip().removesuffix(end)
        if other.function and other.first == last_line(other.node) and not other.is_docstring and code[-1:] != "{":
            free = set(re.findall(r"(?<![.\w\"'])[a-z_]\w*\b(?![(\"']|=[^=])", code)) - words
            if free <= surroundings.scope.names.keys():
                options[code] = 1.0 if other.function == statement.function else 0.3
    for name, weight in variables.items():
        options[f"return {name}"] = weight * 0.3
        options |= {f"{name} {sign} 1": weight * 0.2 for sign in ("+=", "-=")}
        for other_name, other_weight in variables.items() if len(variables) < 12 else ():
            if receiver not in (name, other_name) and name != other_name:
                options.setdefault(f"{name} = {other_name}", weight * other_weight * 0.2)
    body = text(statement.function)
    outermost = text(list(ancestors(statement.function, "function_definition"))[-1])
    for empty, adding in language.phrases.collections:
        for name in re.findall(rf"(\w+)(?:: .+)? :?= (?:{empty})", outermost):
            # A collection that starts empty and is never filled all but asks for it.
            filled = adding.format(name, "").partition("(")[0] in outermost
            options |= {
                adding.format(name, other): weight * (0.3 if filled else 4)
                for other, weight in variables.items()
                if other != name
            }
    if receiver in variables or receiver != "self":
        own = parameter_names(statement.function)[receiver == "self" :]
        held = (
            own if receiver in variables else [name for name in own if name in surroundings.members.get(receiver, ())]
        )
        options |= {f"{receiver}.{name} = {name}": 1.0 for name in held}
    options |= {"break": 0.5, "continue": 0.3}
    for given, opposite in permutations(word for word in language.phrases.empties if word.lower() in ("true", "false")):
        if f"return {given}" in body:
            options[f"return {opposite}"] = 0.5 if f"return {opposite}" in body else 3
    spots = [site.line, *([last_line(statement.node) + 1] if not statement.node.next_named_sibling else [])]
    for code, weight in options.items():
        if not code.startswith("return") or len(spots) > 1:
            for spot in spots[code.startswith("return") :]:
                yield Edit(spot, spot, (source.margin(site.line) + code + end,)), weight
