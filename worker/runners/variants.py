"""Writes many candidates into one program, as branches of their function, so that one compilation serves them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from index.parsing.importing import with_imports
from index.parsing.source import Edit, Source
from index.parsing.syntax import Node, ancestors, first_line, last_line, text
from worker.contract.results import Line

Variant = tuple[Source, tuple[Edit, ...]]

_MOST_LINES = 1200
"""In one function. The JVM takes no method of more than 64 kB."""


@dataclass(frozen=True)
class Branching:
    """How a language picks one of a function's bodies by number."""

    test: str
    preamble: str = ""
    opening: str = "if {0} {{"
    otherwise: str = "} else {"
    no_result: str = ""
    """Ends a function that has a result. Without it, one body that forgets to return would spoil them all."""


def body_of(variant: Variant) -> Node | None:
    """The body of the outermost function, if the edits lie between braces that have their lines to themselves."""
    source, edits = variant
    inner = source.syntax.function(edits[0].first) or source.syntax.function(edits[0].first - 1)
    body = list(ancestors(inner, "function_definition"))[-1].child_by_field_name("body") if inner else None
    if not body or not all(first_line(body) < edit.first <= edit.stop <= last_line(body) for edit in edits):
        return None
    opened = source.line(first_line(body)).encode()[body.start_point[1] :].partition(b"//")[0].strip()
    return body if opened == b"{" and source.line(last_line(body)).strip() in ("}", "};") else None


class Batch:
    def __init__(self, variants: Iterable[Variant], branching: Branching) -> None:
        """Takes as many as fit. Each must have a `body_of`."""
        self.numbers: dict[Variant, int] = {}
        self._branching = branching
        self._bodies: dict[Source, dict[Node, list[Variant]]] = defaultdict(lambda: defaultdict(list))
        self._owners: dict[Line, tuple[Node, Variant | None]] = {}
        for variant in variants:
            body = body_of(variant)
            assert body
            own = self._bodies[variant[0]][body]
            if len(own) * (last_line(body) - first_line(body)) < _MOST_LINES:
                own.append(variant)
                self.numbers[variant] = len(self.numbers) + 1
        self.files = {
            source.path: with_imports(source, self._write(source), keep_lines=True) for source in self._bodies
        }

    def blame(self, errors: Iterable[Line]) -> tuple[set[Variant], set[Node]]:
        """The variants that do not compile, and the bodies that do not compile as branches even without an edit."""
        owners = [self._owners[place] for place in errors if place in self._owners]
        return {variant for _, variant in owners if variant}, {body for body, variant in owners if not variant}

    def _write(self, source: Source) -> bytes:
        lines: list[str] = []
        done = 0
        for body in sorted(self._bodies[source], key=first_line):
            lines += source.lines[done : first_line(body)]
            for variant, part in self._branches(source, body):
                numbers = range(len(lines) + 1, len(lines) + len(part) + 1)
                self._owners |= {(source.path, number): (body, variant) for number in numbers}
                lines += part
            done = last_line(body) - 1
        return "\n".join([*lines, *source.lines[done:], ""]).encode()

    def _branches(self, source: Source, body: Node) -> Iterable[tuple[Variant | None, list[str]]]:
        """The unedited body comes first and last, so that a fault of the branching itself is blamed on no variant."""
        branching = self._branching

        def opening(number: int) -> str:
            return branching.opening.format(branching.test.format(number))

        yield None, [branching.preamble, opening(-1), *_edited(source, body, ())]
        for variant in self._bodies[source][body]:
            yield variant, [f"}} else {opening(self.numbers[variant])}", *_edited(source, body, variant[1])]
        assert body.parent
        result = body.parent.child_by_field_name("type") or body.parent.child_by_field_name("result")
        ending = branching.no_result if text(result) not in ("", "void") else ""
        yield None, [branching.otherwise, *_edited(source, body, ()), "}", ending]


def _edited(source: Source, body: Node, edits: Sequence[Edit]) -> list[str]:
    offset = first_line(body) + 1
    lines = source.lines[offset - 1 : last_line(body) - 1]
    for edit in sorted(edits, reverse=True):
        lines[edit.first - offset : edit.stop - offset] = edit.lines
    return lines
