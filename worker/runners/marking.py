"""Coverage for any language and runner: a marker before each statement, which prints its number when it first runs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from index.languages import Language
from index.parsing.nodes import parse
from index.parsing.source import Source
from worker.contract.results import Line, Result

_MARK = re.compile(r"@@(\d{1,7})@@")


def marks(output: str) -> tuple[Line, ...]:
    """The markers that ran, as lines of no file, for `Marking.read`."""
    return tuple(("", int(number)) for number in dict.fromkeys(_MARK.findall(output)))


class Marking:
    """No line moves, so tracebacks and compiler errors still point at the right ones."""

    def __init__(self, sources: Iterable[Source], spared: Iterable[Line] = ()) -> None:
        """Statements that hold a `spared` line get no marker."""
        self.sources, self._spared = list(sources), frozenset(spared)
        self._lines: list[list[Line]] = []
        self.files = {source.path: self._mark(source, number) for number, source in enumerate(self.sources)}

    def sparing(self, lines: Iterable[Line]) -> Marking:
        return Marking(self.sources, self._spared.union(lines))

    def read(self, result: Result) -> Result:
        known = (
            self._lines[line] if not path else [(path, line)]
            for path, line in result.lines
            if path or 0 <= line < len(self._lines)
        )
        return replace(result, lines=tuple(dict.fromkeys(place for places in known for place in places)))

    def _mark(self, source: Source, file_number: int) -> bytes:
        language, start = source.language, len(self._lines)
        nodes = _statements(source.content, language)
        nodes = [node for node in nodes if (source.path, node.start_point[0] + 1) not in self._spared]
        owners: dict[int, tuple[int, ...]] = {}
        for index, node in enumerate(nodes):
            first, last = node.start_point[0] + 1, node.end_point[0] + 1
            # A line goes to the innermost statement around it, and to each that starts on it.
            earlier = [other for other in owners.get(first, ()) if nodes[other].start_point[0] + 1 == first]
            owners |= dict.fromkeys(range(first, last + 1), (index,)) | {first: (*earlier, index)}
        self._lines += ([] for _ in nodes)
        for line, indexes in sorted(owners.items()):
            for index in indexes:
                self._lines[start + index].append((source.path, line))
        markers = [language.marker.format(start + index, file_number, index) for index in range(len(nodes))]
        return _insert(source.content, nodes, markers) + f"\n{language.marker_state.format(0, file_number)}\n".encode()


def interruptible(content: bytes, language: Language, check: str) -> bytes:
    """Puts the check at the start of every block, so that an endless loop or recursion has to pass it."""
    firsts = {node.parent.id if node.parent else 0: node for node in reversed(_statements(content, language))}
    nodes = sorted(firsts.values(), key=lambda node: node.start_byte)
    return _insert(content, nodes, [check] * len(nodes))


def _statements(content: bytes, language: Language) -> list[Node]:
    tree = parse(content, language)
    found = QueryCursor(_query(tree.language, language.statements)).captures(tree.root_node).get("statement", [])
    nodes = [node for node in found if "comment" not in node.type and not _follows_attribute(node)]
    return sorted(nodes, key=lambda node: node.start_byte)


def _follows_attribute(node: Node) -> bool:
    return (before := node.prev_named_sibling) is not None and before.type == "attribute_item"


def _insert(content: bytes, nodes: Sequence[Node], texts: Sequence[str]) -> bytes:
    parts, done = [], 0
    for node, text in zip(nodes, texts, strict=True):
        parts += [content[done : node.start_byte], text.encode(), b" "]
        done = node.start_byte
    return b"".join([*parts, content[done:]])


_query = cache(Query)
