"""The small slips that any line can hold: a wrong operator, name or argument, or a missing call or condition.

Mined edits know what is frequent; these families are exhaustive where history has gaps.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, product

from rapidfuzz.fuzz import ratio

from index.languages import Language
from index.parsing.source import Edit
from index.parsing.syntax import Node, ancestors, is_field, operator_of, text, walk
from index.parsing.usage import is_variable
from index.tokens import tokenize
from worker.contract.site import Site
from worker.propose.edits.scope import Surroundings, parameter_names
from worker.propose.edits.statements import Edits

Rewrites = Iterator[tuple[str, float]]
"""New lines, each with a weight relative to the others of its family."""

_TYPES = ("str", "bytes", "int", "float", "list", "tuple", "set", "dict")
_ATOMS = ("identifier", "attribute", "call", "subscript")
_OPERATIONS = ("binary_operator", "boolean_operator", "comparison_operator")


@cache
def _alike(language: Language) -> list[list[str]]:
    return [group.split(",") for group in re.split(r"\s{2,}", language.phrases.alike.strip())]


def condition_of(node: Node) -> bool:
    """Whether the node's truth is what is used."""
    parent = node.parent
    if not parent:
        return False
    ternary = parent.type == "conditional_expression" and parent.named_children[1:2] == [node]
    ternary = ternary and not parent.child_by_field_name("condition")
    return is_field(node, "condition") or ternary or parent.type in ("boolean_operator", "not_operator", "if_clause")


class Line:
    def __init__(self, site: Site, surroundings: Surroundings) -> None:
        self._site, self._around = site, surroundings
        self._language, self._phrases = site.source.language, site.source.language.phrases
        self._nodes = [node for node in site.source.syntax.nodes(site.line) if not any(ancestors(node, "type"))]
        self._values = [node for node in self._nodes if self._is_value(node)]
        self._variables = dict(sorted(surroundings.variables.items(), key=lambda pair: -pair[1])[:20])

    def _is_value(self, node: Node) -> bool:
        holder = node.parent.type if node.parent else ""
        if node.type == "identifier" and (
            not is_variable(node) or text(node) == self._phrases.receiver or "parameter" in holder
        ):
            return False
        assigned = is_field(node, "left") and holder not in _OPERATIONS
        assigned = assigned or (holder == "augmented_assignment" and not is_field(node, "right"))
        unused = holder in ("expression_statement", "pattern_list", "dotted_name") or is_field(node, "function")
        return node.type in (*_ATOMS, "binary_operator") and not assigned and not unused

    def _with(self, node: Node, new: str) -> str:
        return self._site.source.syntax.splice(self._site.line, (node, new))

    def _of(self, *types: str) -> list[Node]:
        return [node for node in self._nodes if node.type in types]

    def _loose(self, node: Node, new: str) -> str:
        """Puts in an expression that binds loosely, in brackets if what is around it binds more tightly."""
        holder = node.parent.type if node.parent else ""
        receiver = is_field(node, "object") or (holder == "subscript" and is_field(node, "value"))
        additive = node.parent and holder == "binary_operator" and operator_of(node.parent) == "+"
        logical = re.search(r" (or|and|if|&&|\|\|) ", new) and holder in (*_OPERATIONS, "not_operator", "list_splat")
        tight = receiver or logical or (holder in ("binary_operator", "unary_operator", "cast") and not additive)
        return self._with(node, f"({new})" if tight else new)

    def _filled(self, template: str, node: Node) -> str:
        """Puts the node into one of the language's templates."""
        receiver = re.match(r"(-|\*|&)\{0\}|\{0\}[.\[]", template)
        code = f"({text(node)})" if receiver and node.type not in _ATOMS else text(node)
        return self._with(node, template.format(code))

    def _words(self) -> list[tuple[str, int]]:
        """The line's words and operators, with their offsets."""
        # Outside a comparison, angle brackets are those of a generic type.
        angles = () if self._of("comparison_operator") else ("<", ">")
        found: list[tuple[str, int]] = []
        for token in (token for token in tokenize(self._site.code, self._language) if token.text not in angles):
            if found and any(f"{found[-1][0]} {token.text}" in group for group in _alike(self._language)):
                # Two words make one operator, as in `is not`.
                found[-1] = (self._site.code[found[-1][1] : token.end], found[-1][1])
            else:
                found.append((token.text, token.start))
        return found

    def alike(self) -> Rewrites:
        code, found = self._site.code, self._words()
        for old, start in found:
            twins = [place for word, place in found if word == old]
            for group in (group for group in _alike(self._language) if old in group):
                for new in (word for word in group if word != old):
                    near = new.rstrip("=") == old.rstrip("=")
                    weight = (2 if near else 1) / len(group) ** 0.5
                    yield code[:start] + new + code[start + len(old) :], weight
                    if start in twins[1:2]:
                        ends = (0, *(place + len(old) for place in twins))
                        yield new.join(code[a:b] for a, b in zip(ends, (*twins, None), strict=True)), weight / 2
        for node in self._of("comparison_operator"):
            if template := self._phrases.comparisons.get(operator_of(node)):
                yield self._with(node, template.format(*map(text, node.named_children))), 1

    def names(self) -> Rewrites:
        for node in filter(is_variable, self._nodes):
            old = text(node)
            for name, weight in self._around.scope.names.items():
                alike = (name in self._variables) == (old in self._variables)
                fit = (1 if alike else 0.25) * (0.2 if self._phrases.receiver in (name, old) else 1)
                yield self._with(node, name), weight * fit * _resemblance(old, name)

    def attributes(self) -> Rewrites:
        for node in self._of("attribute"):
            receiver, attribute = node.named_children[0], node.named_children[-1]
            seen = self._around.members.get(text(receiver), {})
            for name, weight in {**self._around.scope.attributes, **seen}.items():
                fit = 1 if name in seen else 0.3
                yield self._with(attribute, name), weight * fit * _resemblance(text(attribute), name)

    def substitutions(self) -> Rewrites:
        for node in self._values:
            whole = node.type != "identifier"
            for new, weight in (self._around.expressions | (self._variables if whole else {})).items():
                yield self._with(node, new), weight * _resemblance(text(node), new)
            for name, weight in self._around.members.get(text(node), {}).items():
                yield self._with(node, f"{text(node)}.{name}"), weight
            if text(node) in self._around.members.get(self._phrases.receiver, ()):
                yield self._with(node, f"{self._phrases.receiver}.{text(node)}"), 3
        for node in (node for node in self._of("subscript", "attribute") if is_field(node, "left")):
            # The result goes to the wrong place, and the right one is usually read in the same statement.
            if node.parent and "assignment" in node.parent.type:
                places = {text(part) for part in walk(node.parent) if part.type == node.type}
                yield from ((self._with(node, new), _resemblance(text(node), new)) for new in sorted(places)[:12])

    def off_by_one(self) -> Rewrites:
        for node in self._of("integer"):
            if text(node).isdecimal():
                value = int(text(node))
                for new, weight in {-value: 0.5, 0: 1.0, value + 1: 2.0, value - 1: 2.0}.items():
                    yield self._with(node, str(new)), weight
        for node in self._values:
            if not is_field(node, "object") and not condition_of(node):
                yield from ((self._loose(node, f"{text(node)} {sign} 1"), 1) for sign in "+-")

    def swaps(self) -> Rewrites:
        splice, line = self._site.source.syntax.splice, self._site.line
        lists = ("argument_list", "tuple", "expression_list", "pattern_list", "subscript", "slice", "list", "pair")
        for node in self._of(*lists, *_OPERATIONS, "conditional_expression", "assignment"):
            parts = [part for part in node.named_children if part.type not in ("keyword_argument", "comment")]
            for one, other in combinations(parts[:6], 2):
                yield splice(line, (one, text(other)), (other, text(one))), 1
        for one, other in combinations(list(filter(is_variable, self._nodes))[:10], 2):
            yield splice(line, (one, text(other)), (other, text(one))), 0.15

    def negations(self) -> Rewrites:
        negation, (absent, present) = self._phrases.negation, self._phrases.checks[0]
        for node in filter(condition_of, self._nodes):
            code = text(node)
            if node.type in _ATOMS:
                yield from ((self._with(node, new), 1) for new in (negation + code, present.format(code)))
                yield self._with(node, absent.format(code)), 0.3
            elif node.type == "not_operator":
                yield self._with(node, absent.format(code[len(negation) :])), 1
            else:
                for check, sign in ((present, ""), (absent, negation)):
                    if check.startswith("{0}") and code.endswith(check[3:]):
                        yield self._with(node, sign + code.removesuffix(check[3:])), 1

    def removals(self) -> Rewrites:
        wrappers = ("not_operator", "unary_operator", "conditional_expression", "attribute", "subscript", "await")
        for node in self._of(*_OPERATIONS, *wrappers, "list", "list_splat", "cast"):
            yield from ((self._with(node, text(part)), 1) for part in node.named_children[:3])
        for call in self._of("call"):
            function, arguments = call.named_children[0], call.named_children[-1]
            inner = [*arguments.named_children[:2], function.child_by_field_name("object"), function]
            yield from ((self._with(call, text(part)), 1) for part in inner if part)
        for node in self._of("argument_list", "tuple", "list", "set", "dictionary"):
            parts = list(map(text, node.named_children))
            for index in range(len(parts)):
                kept = ", ".join(parts[:index] + parts[index + 1 :])
                yield self._with(node, text(node)[0] + kept + text(node)[-1]), 0.7
        for clause in self._of("if_clause"):
            yield self._site.code.replace(f" {text(clause)}", ""), 0.5

    def wraps(self) -> Rewrites:
        for node in self._values:
            code = text(node)
            yield from ((self._filled(wrapper, node), weight) for wrapper, weight in self._phrases.wrappers.items())
            if node.type in _ATOMS:
                yield from ((self._with(node, code + end), weight) for end, weight in self._phrases.suffixes.items())
            if node.type == "binary_operator" and node.parent and node.parent.type == "binary_operator":
                yield self._with(node, f"({code})"), 2
        for node in self._of("comparison_operator"):
            if all(side.type in _ATOMS for side in node.named_children):
                suffixed = {f"{{0}}{end}": weight for end, weight in self._phrases.suffixes.items()}
                for template, weight in {**self._phrases.wrappers, **suffixed}.items():
                    sides = ((side, template.format(text(side))) for side in node.named_children)
                    yield self._site.source.syntax.splice(self._site.line, *sides), weight

    def defaults(self) -> Rewrites:
        for node in self._values:
            if not condition_of(node):
                yield from (
                    (self._loose(node, fallback.format(text(node))), 0.3) for fallback in self._phrases.fallbacks
                )
        literals = ("integer", "float", "string", "none", "true", "false", "list", "tuple", "dictionary")
        for node in self._of(*literals):
            scope = self._around.scope
            same = scope.strings if node.type == "string" else scope.numbers if node.type in literals[:2] else {}
            options = {
                **dict.fromkeys(self._phrases.empties, 0.5),
                **same,
                **self._variables,
                **self._around.expressions,
            }
            yield from ((self._with(node, new), weight) for new, weight in options.items())
            if node.type in ("true", "false"):
                for name, weight in self._variables.items():
                    yield from (
                        (self._loose(node, test), weight) for test in (self._phrases.negation + name, f"{name} == 0")
                    )
        for node, (empty, template) in product(self._nodes, self._phrases.singletons.items()):
            if node.type not in ("argument_list", "parameters") and (found := re.fullmatch(empty, text(node))):
                for inner, weight in {text(node): 1.0, "0": 0.5, **self._variables}.items():
                    yield self._with(node, template.format("".join(found.groups()), inner)), weight

    def arguments(self) -> Rewrites:
        function = self._site.source.syntax.function(self._site.line)
        own = parameter_names(function) if function else []
        statement = self._site.statement
        for call in self._of("call"):
            arguments = call.named_children[-1]
            given = list(map(text, arguments.named_children))
            positional = sum(part.type != "keyword_argument" for part in arguments.named_children)
            if arguments.type != "argument_list":
                continue
            for new, weight in self._keywords(call, own):
                spot = len(given) - (bool(given) and given[-1].startswith("**"))
                yield self._with(arguments, f"({', '.join([*given[:spot], new, *given[spot:]])})"), weight
            for new, weight in {
                **self._variables,
                self._phrases.empties[0]: 0.5,
                "1": 0.4,
                "0": 0.4,
                '""': 0.2,
            }.items():
                for spot in range(positional + 1):
                    share = weight * (0.5 if spot == positional else 0.15) * (new not in given)
                    yield self._with(arguments, f"({', '.join([*given[:spot], new, *given[spot:]])})"), share
            if positional and self._language.keyword_arguments:
                # An argument that went by position to the wrong parameter.
                last = arguments.named_children[positional - 1]
                if (label := text(last).rpartition(".")[2]) in self._around.parameters(call):
                    yield self._with(last, f"{label}={text(last)}"), 2
            if text(call.named_children[0]) == "isinstance" and given:
                known = given[1].strip("()") + ", " if given[1:] else ""
                for kind in _TYPES:
                    yield self._with(arguments, f"({given[0]}, {kind})"), 0.5
                    yield self._with(arguments, f"({given[0]}, ({known}{kind}))"), 0.5 * bool(known)
        for node in self._of("keyword_argument"):
            keyword = node.named_children[0]
            for name in self._around.parameters(next(ancestors(node, "call"), node)):
                yield self._with(keyword, name), 0.3 * _resemblance(text(keyword), name)
        if statement and statement.first < self._site.line and self._nodes and self._site.code.endswith(","):
            holder = self._nodes[0].parent
            if holder and holder.type == "argument_list" and holder.parent:
                margin = self._site.source.margin(self._site.line)
                for new, weight in self._keywords(holder.parent, own):
                    yield f"{self._site.code}\n{margin}{new},", weight / len(holder.named_children)

    def _keywords(self, call: Node, own: list[str]) -> Rewrites:
        if not self._language.keyword_arguments:
            return
        declared = self._around.parameters(call)
        members = self._around.members.get("self", {})
        for name in (name for name in dict.fromkeys([*declared, *own]) if f"{name}=" not in text(call)):
            weight = 1.0 if name in declared else 0.15
            if name in self._around.variables and name != "self":
                yield f"{name}={name}", 4 * weight
            yield from ((f"{name}=self.{member}", 3 * weight) for member in (name, f"_{name}") if member in members)
            if name in declared:
                yield from ((f"{name}={value}", 0.4) for value in ("True", "False", "None"))
        if "kwargs" in self._around.variables:
            yield "**kwargs", 2

    def conditions(self) -> Rewrites:
        phrases = self._phrases
        both, either, truth = phrases.both, phrases.either, ("{0}", f"{phrases.negation}{{0}}")
        checks = dict.fromkeys([*truth, *(check for pair in phrases.checks for check in pair)])
        present = {truth[0], *(check for _, check in phrases.checks)}
        for node in filter(condition_of, self._nodes):
            if node.parent and node.parent.type in ("boolean_operator", "not_operator"):
                continue
            code = text(node)
            inner = f"({code})" if f" {either} " in code else code
            used = {text(part): 2.0 for part in self._values if part.type in _ATOMS and text(part) in code}
            for subject, weight in (self._variables | self._around.expressions | used).items():
                for check in checks:
                    test = check.format(subject)
                    yield self._with(node, f"{inner} {both} {test}"), weight
                    yield self._with(node, f"{code} {either} {test}"), weight * 0.7
                    if subject in used and check in present:
                        yield self._with(node, f"{test} {both} {inner}"), weight * 2
                    elif subject in used:
                        yield self._with(node, f"{test} {either} {code}"), weight * 2
                    if check in truth or code == "true":
                        yield self._with(node, test), weight * (2 if code in ("True", "true") else 0.3)

    def statements(self) -> Rewrites:
        code = self._site.code
        for node in self._of("expression_statement"):
            if node.named_children and node.named_children[0].type == "call":
                yield f"return {code}", 1
                receiver = code.partition(".")[0]
                yield from (
                    (f"{name} = {code}", 1 if name in (receiver, *code.split()) else 0.1) for name in self._variables
                )
        for pattern, replacement, weight in self._phrases.rewrites:
            for found in re.finditer(pattern, code):
                yield code[: found.start()] + found.expand(replacement) + code[found.end() :], weight
        for node in self._of("return_statement", "result_statement"):
            end = ";" * text(node).endswith(";")
            for new, weight in {**dict.fromkeys(self._phrases.empties, 0.1), **self._variables}.items():
                yield self._with(node, f"return {new}{end}" if node.type == "return_statement" else new), weight / 2


def _resemblance(old: str, new: str) -> float:
    return 1 + 6 * (ratio(old, new) / 100) ** 3


_FAMILIES: tuple[tuple[Callable[[Line], Rewrites], float, float], ...] = (
    # A family's share of all fixes, and the total weight at which a line offers that family enough to earn it all.
    (Line.alike, 0.07, 3),
    (Line.names, 0.05, 6),
    (Line.attributes, 0.03, 4),
    (Line.substitutions, 0.025, 10),
    (Line.off_by_one, 0.03, 5),
    (Line.swaps, 0.02, 2),
    (Line.negations, 0.025, 2),
    (Line.removals, 0.035, 4),
    (Line.wraps, 0.03, 12),
    (Line.defaults, 0.02, 8),
    (Line.arguments, 0.04, 6),
    (Line.conditions, 0.035, 15),
    (Line.statements, 0.01, 2),
)


def rewrite_expressions(site: Site, surroundings: Surroundings) -> Iterator[tuple[str, Edits]]:
    """Each family's name, with its edits."""
    line, margin = Line(site, surroundings), site.source.margin(site.line)
    for family, share, enough in _FAMILIES:
        found = [(code, weight) for code, weight in family(line) if code != site.code and weight]
        total = max(sum(weight for _, weight in found), enough)
        edits = [
            (Edit(site.line, site.line + 1, tuple((margin + code).split("\n"))), share * weight / total)
            for code, weight in found
        ]
        yield family.__name__, iter(edits)
