"""Compares a fix with the real one."""

import ast
import warnings
from contextlib import suppress

from index.languages import PYTHON, language_of
from index.tokens import spelling


def same_program(path: str, one: bytes, other: bytes) -> bool:
    """Whether two versions of a file differ in nothing but layout, comments and docstrings."""
    if path.endswith(".py"):
        with suppress(SyntaxError, ValueError):
            return _tree(one) == _tree(other)
    return _tokens(path, one) == _tokens(path, other)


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
