"""Tells when two edits move a bound in the same way, as `n >= 18`, `n > 17` and `n + 1 > 18` do for whole numbers."""

from collections import Counter
from functools import lru_cache

from index.parsing.syntax import Node, operator_of, text
from worker.contract.candidate import Candidate


def same_bounds(one: Candidate, other: Candidate) -> bool:
    return one.site is other.site and bool(_normal_form(one)) and _normal_form(one) == _normal_form(other)


@lru_cache(maxsize=128)
def _normal_form(candidate: Candidate) -> str:
    """The new line, with each inequality as a sum that is at least 0. Empty unless just that line is replaced."""
    line, code = candidate.site.line, candidate.new_code
    if [(edit.first, edit.stop, len(edit.lines)) for edit in candidate.edits] != [(line, line + 1, 1)]:
        return ""
    for node in candidate.fixed_source.syntax.nodes(line):
        if node.type == "comparison_operator" and (operator := operator_of(node)) in ("<", "<=", ">", ">="):
            sign, terms = 1 if ">" in operator else -1, Counter({"": -("=" not in operator)})
            _add(terms, node.named_children[0], sign)
            _add(terms, node.named_children[-1], -sign)
            code = code.replace(text(node), str(sorted(pair for pair in terms.items() if pair[1])))
    return code


def _add(terms: Counter[str], node: Node, sign: int) -> None:
    if node.type == "binary_operator" and operator_of(node) in ("+", "-"):
        _add(terms, node.named_children[0], sign)
        _add(terms, node.named_children[-1], sign if operator_of(node) == "+" else -sign)
    elif node.type == "parenthesized_expression" and node.named_children:
        _add(terms, node.named_children[0], sign)
    elif text(node).removeprefix("-").isdecimal():
        terms[""] += sign * int(text(node))
    else:
        terms[text(node)] += sign
