"""The names and values that an edit at a site could use, weighted by how near to hand they are."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache

from index.edits.fillings import Scope
from index.parsing.source import Source
from index.parsing.syntax import Node, ancestors, first_line, is_field, text, walk
from index.parsing.usage import is_bound, is_variable, unread
from worker.contract.clues import Clues
from worker.contract.site import Site
from worker.workspace.copy import WorkingCopy


@dataclass(frozen=True)
class Surroundings:
    scope: Scope
    variables: dict[str, float]
    """The function's parameters and locals."""
    members: dict[str, dict[str, float]]
    """For each receiver, such as `self`, the attributes seen on it."""
    expressions: dict[str, float]
    """Calls, attributes and subscripts that the function uses elsewhere."""
    copy: WorkingCopy

    def parameters(self, call: Node) -> list[str]:
        """The parameters of whatever the project defines under the name that is called."""
        name = text(call.child_by_field_name("function")).rpartition(".")[2]
        found = []
        for source in self.copy.sources_read():
            for node in source.syntax.definitions.get(name, ()):
                initialisers = [f for f in source.syntax.definitions.get("__init__", ()) if _class_of(f) == node]
                found += [name for function in initialisers or [node] for name in parameter_names(function)]
        return [name for name in dict.fromkeys(found) if name not in ("self", "cls")]


def parameter_names(function: Node) -> list[str]:
    parameters = function.child_by_field_name("parameters")
    nodes = parameters.named_children if parameters else []
    firsts = (node.named_children[0] if node.named_children else node for node in nodes if "splat" not in node.type)
    return [text(node) for node in firsts if node.type == "identifier"]


def _class_of(node: Node) -> Node | None:
    return next(ancestors(node, "class_definition"), None)


@lru_cache(maxsize=64)
def _file_wide(source: Source) -> tuple[Counter[str], dict[str, Counter[str]], Counter[str], Counter[str]]:
    names: Counter[str] = Counter()
    members: dict[str, Counter[str]] = defaultdict(Counter)
    strings: Counter[str] = Counter()
    numbers: Counter[str] = Counter()
    phrases = source.language.phrases
    for node in walk(source.syntax.root):
        if node.type == "attribute":
            members[text(node.child_by_field_name("object"))][text(node.child_by_field_name("attribute"))] += 1
        elif node.type == "string" and node.end_byte - node.start_byte < 30:
            strings[text(node)] += "\n" not in text(node)
        elif node.type in ("integer", "float"):
            numbers[text(node)] += 1
    for statement in source.syntax.statements:
        node = statement.node
        if statement.function:
            continue
        if node.type.endswith("definition"):
            owner = node.parent and _class_of(node.parent)
            (members[phrases.receiver] if owner else names)[text(node.child_by_field_name("name"))] += 1
        elif node.type.startswith("import"):
            names.update(re.findall(source.language.imported, text(node)))
        elif node.named_children and (left := node.named_children[0].child_by_field_name("left")):
            (members[phrases.receiver] if _class_of(node) else names)[text(left)] += left.type == "identifier"
    if phrases.bare_members:
        names += members[phrases.receiver]
    return +names, members, +strings, numbers


def survey(copy: WorkingCopy, site: Site, clues: Clues) -> Surroundings:
    source = site.source
    file_names, file_members, file_strings, file_numbers = _file_wide(source)
    names, strings, numbers = (_faint(counts) for counts in (file_names, file_strings, file_numbers))
    members = {receiver: _faint(counts, 0.25) for receiver, counts in file_members.items()}
    attributes = _faint(sum(file_members.values(), Counter()))
    variables: dict[str, float] = {}
    expressions: dict[str, float] = {}

    def note(weights: dict[str, float], key: str, weight: float) -> None:
        weights[key] = max(weight, weights.get(key, 0))

    function = source.syntax.function(site.line)
    outermost = list(ancestors(function, "function_definition"))[-1] if function else None
    for node in walk(outermost) if outermost else source.syntax.nodes(site.line):
        nearness = 0.4 + 0.6 / (1 + abs(first_line(node) - site.line) / 5)
        if is_variable(node) and text(node) != source.language.discard:
            note(names, text(node), nearness)
            if is_bound(node):
                note(variables, text(node), 1.0 if first_line(node) <= site.line else 0.3)
        elif node.type == "attribute":
            attribute = text(node.child_by_field_name("attribute"))
            note(attributes, attribute, nearness)
            note(members.setdefault(text(node.child_by_field_name("object")), {}), attribute, nearness)
        short = node.end_byte - node.start_byte < 45 and "\n" not in text(node)
        if short and node.type in ("attribute", "call", "subscript") and not is_field(node, "function"):
            note(expressions, text(node), nearness)
        elif short and node.type in ("string", "integer", "float"):
            note(strings if node.type == "string" else numbers, text(node), nearness)
    idle = unread(function) if function else ()
    variables = {name: weight * names[name] * (3 if name in idle else 1) for name, weight in variables.items()}
    names = {name: variables.get(name, weight * 0.5) for name, weight in names.items()}
    for name in clues.intent_tokens:
        if name.isidentifier() and f"`{name}" in clues.intent.replace(".", "`"):
            note(names, name, 0.5)
            note(attributes, name, 0.5)
    for weights in (names, attributes, variables, *members.values()):
        for name in weights.keys() & (clues.error_names | clues.test_names | clues.intent_tokens):
            weights[name] *= 2
    return Surroundings(Scope(names, attributes, strings, numbers), variables, members, expressions, copy)


def _faint(counts: Counter[str], weight: float = 0.06) -> dict[str, float]:
    return {key: weight * min(count, 9) ** 0.5 for key, count in counts.most_common(80)}
