"""Writes the annotations that mypy spells out."""

import re
from collections.abc import Iterator, Sequence

from index.parsing.source import Edit, Source
from index.parsing.syntax import Node, first_line, text, walk
from worker.contract.check import Finding

_DEFAULTS_TO_NONE = re.compile(r'Incompatible default for (?:argument|parameter) "(\w+)" \(default has type "None"')
_EMPTY = re.compile(r"""Need type annotation for ["'](\w+)["']""")
_CONSTANTS = {"string": "str", "integer": "int", "float": "float", "true": "bool", "false": "bool"}


def annotate(source: Source, findings: Sequence[Finding]) -> Iterator[list[Edit]]:
    for finding in findings:
        if not (function := source.syntax.function(finding.line)):
            continue
        if (empty := _EMPTY.search(finding.message)) and (declared := _returned_as(function, empty[1])):
            code = source.line(finding.line).strip()
            yield [source.rewrite(finding.line, code.replace(f"{empty[1]} = ", f"{empty[1]}: {declared} = ", 1))]
        parameters = function.child_by_field_name("parameters")
        if parameters and "missing a return type annotation" in finding.message and (result := _result(function)):
            yield [_after(source, parameters, f" -> {result}")]
        elif parameters and (named := _DEFAULTS_TO_NONE.search(finding.message)):
            for each in parameters.named_children:
                if text(each.child_by_field_name("name")) == named[1] and (kind := each.child_by_field_name("type")):
                    yield _optional(source, kind)


def _returned_as(function: Node, name: str) -> str:
    """The function's declared result, if that is what the variable is."""
    returned = {text(node) for node in walk(function) if node.type == "return_statement"}
    return text(function.child_by_field_name("return_type")) if returned == {f"return {name}"} else ""


def _result(function: Node) -> str | None:
    """Where it returns nothing, or constants of one type."""
    inside = list(walk(function))
    if any(node.type in ("yield", "function_definition") for node in inside[1:]):
        return None
    returned = (node.named_children for node in inside if node.type == "return_statement")
    kinds = {_CONSTANTS.get(value[0].type) if value else "None" for value in returned} or {"None"}
    return kinds.pop() if len(kinds) == 1 else None


def _optional(source: Source, kind: Node) -> list[Edit]:
    """In a spelling that the file shows its Python to take."""
    whole, line = "\n".join(source.lines), first_line(kind)
    if "\n" in text(kind) or '"' in text(kind):
        return []
    if optional := re.search(r"\b(\w+\.)?Optional\[", whole):
        return [source.rewrite(line, source.syntax.splice(line, (kind, f"{optional[0]}{text(kind)}]")))]
    return [_after(source, kind, " | None")] if re.search(r"\| None|__future__ import annotations", whole) else []


def _after(source: Source, node: Node, addition: str) -> Edit:
    row, column = node.end_point
    raw = source.lines[row].encode()
    return Edit(row + 1, row + 2, (f"{raw[:column].decode()}{addition}{raw[column:].decode()}",))
