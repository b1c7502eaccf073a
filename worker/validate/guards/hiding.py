"""Patches that pass by keeping a failure from showing."""

import re
from collections import Counter
from functools import lru_cache

from index.languages.language import words
from index.parsing.difference import is_literal
from index.parsing.syntax import Node, operator_of, text, walk
from index.parsing.usage import dead_statements, undefined_names
from index.tokens import spelling
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.validate.guards.revision import Revision

_ESCAPES = words(
    "pytest unittest mock junit jest vitest assumeTrue Assume PYTEST_CURRENT_TEST exit _exit Exit quit halt SystemExit "
    "suppress eval exec Function settrace unsafe cfg"
)
_CATCHES_ANYTHING = words("Exception BaseException Throwable")
_PLAIN_LITERALS = frozenset({"0", "1", "2", '""'})
_ASSERTION = re.compile(
    r"((debug_|console\.|self\.)?assert\w*|expect|Objects\.requireNonNull|Preconditions\.\w+)[!(. ]"
)
_BRANCHING = ("if_statement", "elif_clause", "conditional_expression")
_undefined = lru_cache(maxsize=64)(undefined_names)


def weakens(revision: Revision) -> str | None:
    if revision.before.syntax.root.has_error:
        return None
    (raised, raises), (asserted, asserts) = revision.nodes("raise_statement"), _assertions(revision)
    if len(asserts) < len(asserted):
        return "drops an assertion"
    return "drops a raise" if len(raises) < len(raised) else None


def spoils_code(revision: Revision) -> str | None:
    if revision.before.syntax.root.has_error:
        return None
    old, new = revision.nodes(*_BRANCHING)
    if sum(map(_is_settled, new)) > sum(map(_is_settled, old)):
        return "adds a condition that always comes out the same"
    old, new = revision.nodes("boolean_operator")
    if sum(map(_repeats_itself, new)) > sum(map(_repeats_itself, old)):
        return "says a condition twice"
    old, new = revision.units
    if sum(map(dead_statements, new)) > sum(map(dead_statements, old)):
        return "leaves a statement dead or without effect"
    difference = revision.difference
    if any(map(str.isidentifier, difference.gained + difference.lost)):
        names = _undefined(revision.after) - _undefined(revision.before)
        # Without scopes, any other name that is new to the file may be a global.
        calls = re.findall(r"(?<![\w.])(?<!new )([a-z]\w*)\(", revision.new_code)
        if names := names if revision.language.undefined_names else names & {*difference.lost, *calls}:
            return f"leaves `{min(names)}` undefined"
    return None


def hides_failure(revision: Revision, failure: Failure, clues: Clues) -> str | None:
    gained, lost = revision.difference.gained, revision.difference.lost
    if _ESCAPES.intersection(gained):
        return "evades the tests"
    if any(edit.first in revision.before.syntax.test_lines for edit in revision.edits):
        return "changes a test"
    asserted, asserts = (
        Counter(tuple(spelling(text(node), revision.language)) for node in side) for side in _assertions(revision)
    )
    if asserted - asserts and not revision.before.syntax.root.has_error:
        return "changes an assertion"
    if "sleep(" in revision.old_code.lower() and any(target.hung for target in failure.targets):
        return "shortens a wait, where the test may only be slow"
    unchecked = lost["err"] and (gained["_"] or gained["None"] or lost["return"])
    if unchecked or lost["Err"] or lost["Errorf"] or _swallows(revision, failure):
        return "swallows an error"
    return "makes a special case of a test's value" if _special_case(revision, clues) else None


def _assertions(revision: Revision) -> tuple[list[Node], list[Node]]:
    sides = revision.nodes("assert_statement", "expression_statement")
    old, new = ([node for node in side if node.type[0] == "a" or _ASSERTION.match(text(node))] for side in sides)
    return old, new


def _is_settled(branch: Node) -> bool:
    is_unlabelled = branch.type == "conditional_expression" and len(branch.named_children) == 3
    condition = branch.child_by_field_name("condition") or (branch.named_children[1] if is_unlabelled else None)
    return bool(condition and _is_constant(condition))


def _repeats_itself(chain: Node) -> bool:
    """Of `a and b and a`, whose last part replaces a condition with nothing."""

    def operands(node: Node) -> list[str]:
        if node.type != chain.type or operator_of(node) != operator_of(chain):
            return [" ".join(text(node).split())]
        return [*operands(node.named_children[0]), *operands(node.named_children[-1])]

    return len(set(found := operands(chain))) < len(found)


def _is_constant(node: Node) -> bool:
    """Or has a constant among its `and`s and `or`s, which either settles it or does nothing."""
    parts = node.named_children
    if node.type in ("boolean_operator", "not_operator", "parenthesized_expression"):
        return any(map(_is_constant, parts))
    if node.type == "comparison_operator":
        return len(set(map(text, parts))) == 1 or all(map(_is_constant, parts))
    return bool(re.fullmatch(r"""[Tt]rue|[Ff]alse|None|null|[\d.]+|""|''|\[\]|\(\)|\{\}""", text(node)))


def _swallows(revision: Revision, failure: Failure) -> bool:
    """Whether a handler is added that does not raise, or one is widened to anything, or to the error and is idle."""
    old, new = revision.nodes("finally_clause")
    if sum(_holds(each, "return_statement") for each in new) > sum(_holds(each, "return_statement") for each in old):
        return True
    # An iterator that has run out is no error.
    old, new = (
        [each for each in side if not _holds(each, "raise_statement") and _header(each) != ["except", "StopIteration"]]
        for side in revision.nodes("except_clause")
    )
    if len(new) > len(old):
        return True
    known = [_header(each) for each in old]
    for handler, header in ((each, _header(each)) for each in new if _header(each) not in known):
        is_idle = text(handler.named_children[-1]).strip("{};\n\t ") in ("", "pass", "continue", "...")
        if header == ["except"] or _CATCHES_ANYTHING.intersection(header):
            return True
        if is_idle and any(target.kind in header for target in failure.targets):
            return True
    return False


def _holds(node: Node, kind: str) -> bool:
    return any(each.type == kind for each in walk(node))


def _header(handler: Node) -> list[str]:
    return re.findall(r"\w+", text(handler).removesuffix(text(handler.named_children[-1])))


def _special_case(revision: Revision, clues: Clues) -> bool:
    """Whether a value that only the test knows comes to decide a branch or a look-up, or to be the whole result."""
    language, gained = revision.language, revision.difference.gained
    borrowed = {literal.replace("'", '"') for literal in clues.test_literals}.intersection(gained) - _PLAIN_LITERALS
    borrowed -= {token for unit in revision.units[0] for token in spelling(text(unit), language)}

    def tokens(node: Node) -> list[str]:
        return [token for token in spelling(text(node), language) if token not in ("return", ";", "-")]

    if not borrowed:
        return False
    old, new = revision.nodes(
        *_BRANCHING, "boolean_operator", "comparison_operator", "case_clause", "dictionary", "object"
    )
    if len(new) > len(old) and any(borrowed.intersection(tokens(node)) for node in new):
        return True
    results = ([tokens(node) for node in side] for side in revision.nodes("return_statement", "result_statement"))
    fixed_before, fixed = ([each for each in side if not any(map(_is_name, each))] for side in results)
    return len(fixed) > len(fixed_before) and any(map(borrowed.intersection, fixed))


def _is_name(token: str) -> bool:
    return token.isidentifier() and not is_literal(token)
