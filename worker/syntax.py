"""The structure of a Python file, by line. Tree-sitter reads broken files, and syntax newer than our own Python's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import tree_sitter_python
from tree_sitter import Language, Node, Parser

_PYTHON = Language(tree_sitter_python.language())
_CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause", "case_clause", "decorator")


def text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def walk(node: Node) -> Iterator[Node]:
    """The node and every named node below it, in source order."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def ancestors(node: Node, *types: str) -> Iterator[Node]:
    """The node's ancestors of these types, and itself if it is of one, innermost first."""
    current: Node | None = node
    while current:
        if current.type in types:
            yield current
        current = current.parent


def is_field(node: Node, name: str) -> bool:
    return node.parent is not None and node.parent.child_by_field_name(name) == node


@dataclass(frozen=True)
class Statement:
    """A simple statement, or the header of a compound one."""

    node: Node
    first: int
    last: int
    function: Node | None
    """The innermost function whose body holds it."""

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)

    @property
    def is_docstring(self) -> bool:
        return self.node.type == "expression_statement" and self.node.named_children[0].type == "string"


class Syntax:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self.root = Parser(_PYTHON).parse("\n".join([*lines, ""]).encode()).root_node
        self.statements: list[Statement] = []
        self._gather(self.root, None)
        self._by_line = {line: statement for statement in self.statements for line in statement.lines}
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        for statement in self.statements:
            if statement.node.type in ("function_definition", "class_definition"):
                self.definitions[text(statement.node.child_by_field_name("name"))].append(statement.node)

    def _gather(self, parent: Node, function: Node | None) -> None:
        for node in parent.named_children:
            if node.type in ("block", "decorated_definition", "ERROR"):
                self._gather(node, function)
            elif node.type.endswith(("_statement", "_definition")) or node.type in _CLAUSES:
                colon = next((child for child in node.children if child.type == ":"), node)
                self.statements.append(Statement(node, first_line(node), last_line(colon), function))
                self._gather(node, node if node.type == "function_definition" else function)

    def statement(self, line: int) -> Statement | None:
        return self._by_line.get(line)

    def function(self, line: int) -> Node | None:
        """The function that the line belongs to, be it by its signature."""
        statement = self.statement(line)
        if statement and statement.node.type == "function_definition":
            return statement.node
        return statement.function if statement else None

    def nodes(self, line: int) -> list[Node]:
        """The named nodes that lie wholly on the line."""
        statement = self.statement(line)
        found, stack = [], [statement.node] if statement else []
        while stack:
            node = stack.pop()
            if first_line(node) == last_line(node) == line:
                found += [inner for inner in walk(node) if inner.type != "comment"]
            elif first_line(node) <= line <= last_line(node):
                stack += reversed(node.named_children)
        return found

    def splice(self, line: int, *replacements: tuple[Node, str]) -> str:
        """The line, unindented, with other text for some of its nodes."""
        raw = self._lines[line - 1].encode()
        for node, new in sorted(replacements, key=lambda pair: -pair[0].start_byte):
            raw = raw[: node.start_point[1]] + new.encode() + raw[node.end_point[1] :]
        return raw.decode().lstrip()
