"""GitHub's `${{ }}` expressions, as far as a workflow's own text decides them."""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

UNKNOWN = "\ufffc"
"""Stands for what only the run knew: a secret, a step's output, the event's fields. It taints any text around it."""

LONGEST_TEXT = 100_000

_TEMPLATE = re.compile(r"\$\{\{((?:'[^']*+'|[^'}$])*+)\}\}")
_TOKEN = re.compile(r"'(?:[^']|'')*+'|-?\d[\d.]*|[\w-]+|[=!<>]=|&&|\|\||\S")
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))
_CONSTANTS = {"true": True, "false": False, "null": None}


class Partial(dict[str, Any]):
    """A context of which we know only some keys."""


def is_unknown(value: Any) -> bool:
    return UNKNOWN in (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def resolve(value: Any, contexts: Mapping[str, Any]) -> Any:
    """Fills in every expression. One that is a whole string keeps its type."""
    if isinstance(value, dict):
        return {key: resolve(each, contexts) for key, each in value.items()}
    if isinstance(value, list):
        return [resolve(each, contexts) for each in value]
    if not isinstance(value, str):
        return value
    if whole := _TEMPLATE.fullmatch(value.strip()):
        return evaluate(whole[1], contexts)
    return _bounded(_TEMPLATE.sub(lambda found: as_text(evaluate(found[1], contexts)), value))


def may_hold(condition: Any, contexts: Mapping[str, Any]) -> bool:
    """An `if:`, whose braces are optional."""
    if isinstance(condition, str) and "${{" not in condition:
        return bool(evaluate(condition, contexts))
    return bool(resolve(condition, contexts))


def evaluate(expression: str, contexts: Mapping[str, Any]) -> Any:
    tokens = _TOKEN.findall(expression)[::-1]
    try:
        value = _binary(tokens, contexts, 0)
    except IndexError, ValueError, TypeError, RecursionError:
        return UNKNOWN
    return UNKNOWN if tokens else value


def _binary(tokens: list[str], contexts: Mapping[str, Any], level: int) -> Any:
    if level == len(_LEVELS):
        return _operand(tokens, contexts)
    left = _binary(tokens, contexts, level + 1)
    while tokens and tokens[-1] in _LEVELS[level]:
        left = _applied(tokens.pop(), left, _binary(tokens, contexts, level + 1))
    return left


def _applied(operator: str, left: Any, right: Any) -> Any:
    if operator == "&&":
        return (right and UNKNOWN) if left == UNKNOWN else (left and right)
    if operator == "||":
        return left or right
    if is_unknown([left, right]):
        return UNKNOWN
    both_text = isinstance(left, str) and isinstance(right, str)
    a, b = (left.lower(), right.lower()) if both_text else (_number(left), _number(right))
    return {"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator]


def _number(value: Any) -> Any:
    try:
        return float(value or 0)
    except ValueError, TypeError:
        return math.nan


def _operand(tokens: list[str], contexts: Mapping[str, Any]) -> Any:
    token = tokens.pop()
    value: Any
    if token == "!":
        value = _operand(tokens, contexts)
        return UNKNOWN if value == UNKNOWN else not value
    if token == "(":
        value = _binary(tokens, contexts, 0)
        tokens.pop()
    elif token.startswith("'"):
        value = token[1:-1].replace("''", "'")
    elif re.match(r"-?\d", token):
        value = float(token)
    elif tokens[-1:] == ["("]:
        arguments = []
        while tokens.pop() != ")" and tokens[-1] != ")":
            arguments.append(_binary(tokens, contexts, 0))
        if not arguments:
            tokens.pop()
        function = _FUNCTIONS.get(token.lower())
        value = _bounded(function(*arguments)) if function and not is_unknown(arguments) else UNKNOWN
    else:
        value = _CONSTANTS.get(token, contexts.get(token.lower(), UNKNOWN))
    while tokens and tokens[-1] in (".", "["):
        if tokens.pop() == ".":
            key = tokens.pop()
        else:
            key = as_text(_binary(tokens, contexts, 0))
            tokens.pop()
        value = _member(value, key)
    return value


def _member(holder: Any, key: str) -> Any:
    if holder == UNKNOWN or key in ("*", UNKNOWN):
        return UNKNOWN
    if isinstance(holder, list):
        return holder[int(key)]
    members = {str(name).lower(): each for name, each in holder.items()} if isinstance(holder, dict) else {}
    return members.get(key.lower(), UNKNOWN if isinstance(holder, Partial) else None)


def _bounded(value: Any) -> Any:
    """Variables that each repeat the last would otherwise double at every level."""
    return UNKNOWN if isinstance(value, str) and len(value) > LONGEST_TEXT else value


def _folded(value: Any) -> str:
    return as_text(value).lower()


def _format(template: str, *values: Any) -> str:
    return re.sub(r"\{\{|\}\}|\{(\d+)\}", lambda at: as_text(values[int(at[1])]) if at[1] else at[0][0], template)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": lambda whole, part: (
        _folded(part) in ([*map(_folded, whole)] if type(whole) is list else _folded(whole))
    ),
    "startswith": lambda whole, part: _folded(whole).startswith(_folded(part)),
    "endswith": lambda whole, part: _folded(whole).endswith(_folded(part)),
    "format": _format,
    "join": lambda items, glue=",": glue.join(map(as_text, items)) if isinstance(items, list) else as_text(items),
    "fromjson": json.loads,
    "tojson": json.dumps,
}
