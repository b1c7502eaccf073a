"""The structure of a file, by line, in the same terms for every language. Tree-sitter reads broken files too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from index.languages import PYTHON, Language
from index.parsing.nodes import Node, is_statement, neutral, parse

__all__ = ["Node", "Statement", "Syntax", "ancestors", "first_line", "is_field", "last_line", "text", "walk"]

_TEST_ATTRIBUTE = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)*test\b)")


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
        parts = self.node.named_children if self.node.type == "expression_statement" else ()
        return bool(parts) and parts[0].type == "string"


class Syntax:
    def __init__(self, lines: Sequence[str], language: Language = PYTHON) -> None:
        self._lines, self.language = lines, language
        self.root = neutral(parse("\n".join([*lines, ""]).encode(), language).root_node, language)
        self.statements: list[Statement] = []
        self._by_line: dict[int, Statement] = {}
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self._signatures: dict[int, Node] = {}
        if language.indented:
            self._gather_indented(self.root, None)
            self._by_line = {line: statement for statement in self.statements for line in statement.lines}
        else:
            self._gather_braced()
        for statement in self.statements:
            if statement.node.type in ("function_definition", "class_definition"):
                self.definitions[text(statement.node.child_by_field_name("name"))].append(statement.node)

    def _gather_indented(self, parent: Node, function: Node | None) -> None:
        for node in parent.named_children:
            if node.type in ("block", "decorated_definition", "ERROR"):
                self._gather_indented(node, function)
            elif is_statement(node.type):
                colon = next((child for child in node.children if child.type == ":"), node)
                self.statements.append(Statement(node, first_line(node), last_line(colon), function))
                self._gather_indented(node, node if node.type == "function_definition" else function)

    def _gather_braced(self) -> None:
        """Here statements lie inside expressions too, and share lines. A line goes to the first that starts on it."""
        stack: list[tuple[Node, Node | None]] = [(self.root, None)]
        while stack:
            node, function = stack.pop()
            if is_statement(node.type):
                statement = Statement(node, first_line(node), _end_of_header(node), function)
                self.statements.append(statement)
                sharing = self._by_line.get(statement.first)
                start = statement.first + (sharing is not None and sharing.first == statement.first)
                self._by_line |= dict.fromkeys(range(start, last_line(node) + 1), statement)
                if node.type == "function_definition" and node.child_by_field_name("name"):
                    self._signatures.setdefault(statement.first, node)
            inner = node if node.type == "function_definition" else function
            stack += ((child, inner) for child in reversed(node.named_children))

    def statement(self, line: int) -> Statement | None:
        return self._by_line.get(line)

    def function(self, line: int) -> Node | None:
        """The function that the line belongs to, be it by its signature."""
        statement = self.statement(line)
        if statement and statement.node.type == "function_definition":
            return statement.node
        return self._signatures.get(line) or (statement.function if statement else None)

    def asserts(self, line: int) -> bool:
        statement = self.statement(line)
        return bool(statement and re.match(self.language.assertion, text(statement.node)))

    def changeable(self, line: int) -> bool:
        """False for lines that hold only brackets, a comment, a docstring, an assertion or part of a test."""
        nothing = re.compile(self.language.without_code)
        if not 0 < line <= len(self._lines) or nothing.match(self._lines[line - 1]) or line in self.test_lines:
            return False
        statement = self.statement(line)
        return not statement or not (statement.is_docstring or self.asserts(line))

    @cached_property
    def test_lines(self) -> frozenset[int]:
        """Those of tests that share the file with the code, as Rust's do."""
        found: set[int] = set()
        for mark in (statement.node for statement in self.statements if statement.node.type == "decorator"):
            item = mark if _TEST_ATTRIBUTE.match(text(mark)) else None
            while item and item.type in ("decorator", "comment"):
                item = item.next_named_sibling
            found.update(range(first_line(mark), last_line(item) + 1) if item else ())
        return frozenset(found)

    def nodes(self, line: int) -> list[Node]:
        """The named nodes that lie wholly on the line."""
        statement = self.statement(line)
        found, stack = [], [statement.node if self.language.indented else self.root] if statement else []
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


def _end_of_header(statement: Node) -> int:
    """The line on which its first block opens, or the one before the first statement inside it."""
    for node in walk(statement):
        if node.type.endswith(("block", "_body")):
            return first_line(node)
        if node is not statement and is_statement(node.type) and first_line(node) > first_line(statement):
            return first_line(node) - 1
    return last_line(statement)


def operator_of(operation: Node) -> str:
    left, right = operation.named_children[0], operation.named_children[-1]
    between = (operation.text or b"")[left.end_byte - operation.start_byte : right.start_byte - operation.start_byte]
    return between.decode().strip()
