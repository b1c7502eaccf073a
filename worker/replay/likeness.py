"""Compares a fix with the real one."""

import ast
import warnings
from contextlib import suppress
from difflib import SequenceMatcher

from index.languages import PYTHON, language_of
from index.tokens import spelling
from worker.source import Source


def same_program(path: str, one: bytes, other: bytes) -> bool:
    """Whether two versions of a file differ in nothing but layout, comments and docstrings."""
    if path.endswith(".py"):
        with suppress(SyntaxError, ValueError):
            return _tree(one) == _tree(other)
    return _tokens(path, one) == _tokens(path, other)


def guilty_lines(path: str, before: bytes, after: bytes) -> set[int]:
    """The lines of code that the real fix changes, and the two around a gap that it fills."""
    old, new = _code(Source(path, before)), _code(Source(path, after))
    numbers, matcher = list(old), SequenceMatcher(None, [*old.values()], [*new.values()], autojunk=False)
    changes = (
        numbers[a:b] or numbers[max(a - 1, 0) : a + 1] for tag, a, b, _, _ in matcher.get_opcodes() if tag != "equal"
    )
    return set().union(*changes)


def _code(source: Source) -> dict[int, tuple[str, ...]]:
    docstrings = {line for statement in source.syntax.statements if statement.is_docstring for line in statement.lines}
    lines = {number: spelling(line, source.language) for number, line in enumerate(source.lines, 1)}
    return {n: (source.margin(n), *tokens) for n, tokens in lines.items() if tokens and n not in docstrings}


def _tokens(path: str, source: bytes) -> list[str]:
    return spelling(source.decode(errors="replace"), language_of(path) or PYTHON)


def _tree(source: bytes) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                part for part in body if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
            ]
    return ast.dump(tree)
