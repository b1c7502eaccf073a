"""One source file without a patch and with it."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from index.parsing.difference import Difference
from index.parsing.source import Source
from index.parsing.syntax import Node, text, walk

_HOLDERS = ("module", "class_definition", "decorated_definition", "block", "export_statement", "ERROR")


class Revision:
    def __init__(self, before: Source, after: Source) -> None:
        self.before, self.after, self.language = before, after, before.language
        self.edits = before.edits_to(after.lines)
        self.old_code = "\n".join(before.text(edit.first, edit.stop - 1) for edit in self.edits)
        self.new_code = "\n".join(line for edit in self.edits for line in edit.lines)
        self.difference = Difference(self.old_code, self.new_code, self.language)

    @cached_property
    def units(self) -> tuple[list[Node], list[Node]]:
        """On each side, the functions and outer statements that the other side lacks."""
        old, new = (list(_units(source.syntax.root)) for source in (self.before, self.after))
        old_texts, new_texts = Counter(map(text, old)), Counter(map(text, new))
        gone, come = old_texts - new_texts, new_texts - old_texts
        return [unit for unit in old if text(unit) in gone], [unit for unit in new if text(unit) in come]

    @cached_property
    def _nodes(self) -> list[list[Node]]:
        return [[node for unit in side for node in walk(unit)] for side in self.units]

    def nodes(self, *types: str) -> tuple[list[Node], list[Node]]:
        """Those of these types in each side's `units`."""
        old, new = ([node for node in side if node.type in types] for side in self._nodes)
        return old, new


def _units(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type in _HOLDERS:
            yield from _units(child)
        else:
            yield child
