"""Compares two versions of a file."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from index.languages import PYTHON, language_of
from index.parsing.meaning import content
from index.parsing.nodes import parse
from index.parsing.source import Source
from index.tokens import spelling

_OPTIONAL = (";", ",", "(", ")", '"', "'")
_GROUPED = re.compile(r"(?<!parenthesized)_expression$|^(arguments|array|block)$")


def same_program(path: str, one: bytes, other: bytes) -> bool:
    """Whether they differ in nothing but layout, comments and docstrings."""
    return _program(path, one, sort_imports=False) == _program(path, other, sort_imports=False)


def differs_only_in_layout(path: str, one: bytes, other: bytes) -> bool:
    """Or in the order of imports. The words of comments and docstrings must stay."""
    if language_of(path) is PYTHON:
        return content(Source(path, one)) == content(Source(path, other))
    # In other languages `content` overlooks brackets, and so a change of grouping.
    words, others = (set(re.findall(rb"[a-z]{3,}", each.lower())) for each in (one, other))
    return words == others and _program(path, one, sort_imports=True) == _program(path, other, sort_imports=True)


def _program(path: str, source: bytes, sort_imports: bool) -> object:
    code, language = source.decode("utf-8-sig", "replace"), language_of(path)
    if not language:
        return code.split()
    if language is PYTHON:
        with suppress(SyntaxError, ValueError):
            return _without_docstrings(source)
    elif not (root := parse(code.encode(), language).root_node).has_error:
        imports = [node for node in root.children if sort_imports and node.type.startswith("import")]
        rest = [leaf for node in root.children if node not in imports for leaf in _leaves(node)]
        return sorted(sorted(_leaves(node)) for node in imports), rest
    return spelling(code, language)


def _without_docstrings(source: bytes) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = (
                part for part in body if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
            )
    return ast.dump(tree)


def _leaves(node: Node) -> Iterator[bytes]:
    """Without the punctuation that a formatter may add or drop. Brackets of our own keep the grouping."""
    if "comment" in node.type or (not node.is_named and node.type in _OPTIONAL):
        return
    grouped = bool(_GROUPED.search(node.type))
    yield from [b"("] * grouped
    yield from (leaf for child in node.children for leaf in _leaves(child)) if node.children else [node.text or b""]
    yield from [b")"] * grouped
