"""Compares two versions of a file."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from index.languages import PYTHON, language_of
from index.parsing.nodes import parse
from index.tokens import spelling

_OPTIONAL = (";", ",", "(", ")", '"', "'")
_GROUPED = re.compile(r"(?<!parenthesized)_expression$|^(arguments|array|block)$")


def same_program(path: str, one: bytes, other: bytes) -> bool:
    """Whether they differ in nothing but layout, comments and docstrings."""
    return _program(path, one, sort_imports=False) == _program(path, other, sort_imports=False)


def differs_only_in_layout(path: str, one: bytes, other: bytes) -> bool:
    """Or in the order of imports. The words of comments and docstrings must stay."""
    words, others = (set(re.findall(rb"[a-z]{3,}", each.lower())) for each in (one, other))
    return words == others and _program(path, one, sort_imports=True) == _program(path, other, sort_imports=True)


def _program(path: str, source: bytes, sort_imports: bool) -> object:
    code, language = source.decode("utf-8-sig", "replace"), language_of(path)
    if not language:
        return code.split()
    if language is PYTHON:
        with suppress(SyntaxError, ValueError):
            return _python(source, sort_imports)
    elif not (root := parse(code.encode(), language).root_node).has_error:
        imports = [node for node in root.children if sort_imports and node.type.startswith("import")]
        rest = [leaf for node in root.children if node not in imports for leaf in _leaves(node)]
        return sorted(sorted(_leaves(node)) for node in imports), rest
    return spelling(code, language)


def _python(source: bytes, sort_imports: bool) -> tuple[set[str], str]:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    imports: set[str] = set()
    for node in ast.walk(tree):
        for part in [*body] if isinstance(body := getattr(node, "body", None), list) else ():
            if sort_imports and isinstance(part, ast.Import | ast.ImportFrom):
                origin = ast.unparse(part).partition("import ")[0]
                imports |= {f"{getattr(node, 'name', type(node))} {origin}{ast.unparse(each)}" for each in part.names}
            elif not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant)):
                continue
            body.remove(part)
    return imports, ast.dump(tree)


def _leaves(node: Node) -> Iterator[bytes]:
    """Without the punctuation that a formatter may add or drop. Brackets of our own keep the grouping."""
    if "comment" in node.type or (not node.is_named and node.type in _OPTIONAL):
        return
    grouped = bool(_GROUPED.search(node.type))
    yield from [b"("] * grouped
    yield from (leaf for child in node.children for leaf in _leaves(child)) if node.children else [node.text or b""]
    yield from [b")"] * grouped
