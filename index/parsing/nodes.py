"""Syntax trees in neutral node kinds and fields, which are those of Python's grammar.

Python's own nodes are used as they are. Another language's are translated when they are first looked at.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from typing import Protocol

import tree_sitter

from index.languages import Language

_SIGNS = {"&&": "boolean_operator", "||": "boolean_operator", "??": "boolean_operator", "!": "not_operator"}
_SIGNS |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!=", "===", "!==", "in", "instanceof"), "comparison_operator")
_SIDES = {"name": "left", "pattern": "left", "property": "left", "value": "right"}
_FIELDS = {
    "assignment": _SIDES,
    "for_statement": _SIDES,
    "attribute": {"field": "attribute", "property": "attribute", "operand": "object", "value": "object"},
    "subscript": {"array": "value", "object": "value", "operand": "value"},
    "call": {"constructor": "function", "type": "function", "name": "function"},
    "class_definition": {"type": "name"},
}
_ASCII = bytes(range(128)) + b"x" * 128
"""A letter for each byte of a wider character, so that offsets in the text are those of the bytes."""
CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause", "case_clause", "decorator")


class Node(Protocol):
    @property
    def type(self) -> str: ...
    @property
    def text(self) -> bytes | None: ...
    @property
    def parent(self) -> Node | None: ...
    @property
    def children(self) -> Sequence[Node]: ...
    @property
    def named_children(self) -> Sequence[Node]: ...
    @property
    def prev_named_sibling(self) -> Node | None: ...
    @property
    def next_named_sibling(self) -> Node | None: ...
    @property
    def start_point(self) -> tuple[int, int]: ...
    @property
    def end_point(self) -> tuple[int, int]: ...
    @property
    def start_byte(self) -> int: ...
    @property
    def end_byte(self) -> int: ...
    @property
    def has_error(self) -> bool: ...
    def child_by_field_name(self, name: str, /) -> Node | None: ...


def is_statement(kind: str) -> bool:
    return kind.endswith(("_statement", "_definition")) or kind in CLAUSES


@cache
def grammar(name: str) -> tree_sitter.Language:
    module, _, function = name.partition(".")
    return tree_sitter.Language(getattr(import_module(module), function)())


def parse(code: bytes, language: Language) -> tree_sitter.Tree:
    """The tree in the grammar's own kinds."""
    trees = []
    for name in language.grammars:
        trees.append(tree_sitter.Parser(grammar(name)).parse(code))
        if not trees[-1].root_node.has_error:
            return trees[-1]
    return _respelled(code, language) or trees[0]


def _respelled(code: bytes, language: Language) -> tree_sitter.Tree | None:
    if not language.respellings:
        return None
    buffer = bytearray(code)
    tokens = language.lexer.finditer(code.translate(_ASCII).decode())
    for start, text in language.respellings([token for token in tokens if token.lastgroup != "comment"]):
        buffer[start : start + len(text)] = text.encode()
    if buffer == code:
        return None
    tree = tree_sitter.Parser(grammar(language.grammars[0])).parse(buffer)
    # A node reads its text from the buffer when asked, and so gives the file's own.
    buffer[:] = code
    return tree


def neutral(root: tree_sitter.Node, language: Language) -> Node:
    return _Translated(language.kinds, "module", None, root) if language.kinds else root


Part = tuple[str, tree_sitter.Node]
"""A field's name, which may be empty, and the grammar's node in it."""


class _Translated:
    def __init__(
        self,
        kinds: Mapping[str, str],
        kind: str,
        parent: _Translated | None,
        raw: tree_sitter.Node,
        parts: list[Part] | None = None,
        last: tree_sitter.Node | None = None,
    ) -> None:
        """With `parts`, a node that the grammar lacks, which runs from the start of `raw` to the end of `last`."""
        self._kinds, self._raw, self._parts = kinds, raw, parts
        self.type, self.parent, self.has_error = kind, parent, raw.has_error
        self.start_point, self.start_byte = raw.start_point, raw.start_byte
        self.end_point, self.end_byte = (last or raw).end_point, (last or raw).end_byte

    @property
    def text(self) -> bytes:
        return (self._raw.text or b"")[: self.end_byte - self.start_byte]

    @property
    def named_children(self) -> list[_Translated]:
        return self._contents[0]

    children = named_children

    def child_by_field_name(self, name: str) -> _Translated | None:
        found = self._contents[1].get(name)
        return self._given_name() if not found and (name, self.type) == ("name", "function_definition") else found

    @property
    def prev_named_sibling(self) -> _Translated | None:
        return self._sibling(-1)

    @property
    def next_named_sibling(self) -> _Translated | None:
        return self._sibling(+1)

    def _sibling(self, step: int) -> _Translated | None:
        siblings = self.parent.named_children if self.parent else []
        index = siblings.index(self) + step if self in siblings else -1
        return siblings[index] if 0 <= index < len(siblings) else None

    def _given_name(self) -> _Translated | None:
        """An anonymous function goes by the name that it is assigned to."""
        if not self.parent or self.parent.type not in ("assignment", "pair"):
            return None
        target = self.parent.named_children[0]
        return target.child_by_field_name("attribute") or target

    @cached_property
    def _contents(self) -> tuple[list[_Translated], dict[str, _Translated]]:
        children: list[_Translated] = []
        fields: dict[str, _Translated] = {}
        parts = list(self._own_parts(self._raw)) if self._parts is None else self._parts
        if self.type == "call" and [field for field, _ in parts[:2]] == ["object", "name"]:
            # A method's receiver and name hang directly from the call.
            pair = [parts[0], ("attribute", parts[1][1])]
            fields["function"] = _Translated(self._kinds, "attribute", self, self._raw, pair, parts[1][1])
            children, parts = [fields["function"]], parts[2:]
        for field, raw in parts:
            field = _FIELDS.get(self.type, {}).get(field, field)
            child = self._child(field, raw)
            fields.setdefault(field, child)
            if field not in ("type", "return_type"):
                children.append(child)
        if self.type == "while_statement" and self._raw.type == "for_statement":
            fields["condition"] = children[0]
        return children, fields

    def _own_parts(self, raw: tree_sitter.Node) -> Iterator[Part]:
        for index, child in enumerate(
            raw.named_children if self.type not in ("string", "comment", "decorator") else ()
        ):
            kind, field = self._kinds.get(child.type), raw.field_name_for_named_child(index) or ""
            if kind == "spliced":
                inner = (part for part in self._own_parts(child) if part[0] != "type")
                yield from ((field or ("body" if self.type == "case_clause" else ""), node) for _, node in inner)
            elif kind != "dropped" and (self.type in ("block", "module") or (kind or child.type) != "comment"):
                yield field, child

    def _child(self, field: str, raw: tree_sitter.Node) -> _Translated:
        only = raw.named_children[0] if raw.named_child_count == 1 else None
        bracketed = field == "condition" and raw.type == "parenthesized_expression" and self.type.endswith("statement")
        if only and (bracketed or raw.type == "expression_list"):
            raw = only
        kind = self._kind(field, raw)
        if kind == "identifier" and field in ("parameter", "parameters"):
            return _Translated(self._kinds, "parameters", self, raw, [("", raw)])
        if kind == "expression_statement" and only and (inner := self._kind("", only)).endswith("_statement"):
            # Where `if` and `return` are expressions, the statement around one says nothing more.
            return _Translated(self._kinds, inner, self, raw, list(self._own_parts(only)))
        stands_alone = self.type in ("block", "module") or (self.type == "case_clause" and field == "body")
        if stands_alone and not is_statement(kind) and kind not in ("block", "comment", "ERROR"):
            wrapper = "expression_statement" if kind.endswith(("assignment", "declaration")) else "result_statement"
            return _Translated(self._kinds, wrapper, self, raw, [("", raw)])
        return _Translated(self._kinds, kind, self, raw)

    def _kind(self, field: str, raw: tree_sitter.Node) -> str:
        kind = self._kinds.get(raw.type, raw.type)
        if kind in ("operation", "assignment"):
            sign = next((child.type for child in raw.children if not child.is_named), "")
            if kind == "operation":
                return _SIGNS.get(sign, "unary_operator" if "unary" in raw.type else "binary_operator")
            return "augmented_assignment" if sign.endswith("=") and sign not in ("=", ":=") else kind
        if kind == "for_statement" and raw.named_child_count == 2 and not raw.field_name_for_named_child(0):
            return kind if raw.named_children[0].type.endswith("clause") else "while_statement"
        return "pattern_list" if kind == "expression_list" and field == "left" else kind
