"""Removes the imports and variables that a JavaScript or TypeScript checker finds unused."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from index.parsing.source import Edit, Source
from index.parsing.syntax import Node, first_line, last_line, text, walk
from worker.contract.check import Finding

_UNUSED = re.compile(
    r"'(?P<name>[\w$]+)' is (?:defined|declared|assigned a value) but (?:never used|its value is never read)"
    r"|All imports in import declaration are unused"
)
_IMPORT = re.compile(r"import\b|(?:const|let|var)\b[^=]*= *require\(")


def drop_unused(source: Source, findings: Sequence[Finding]) -> Iterator[list[Edit]]:
    names = defaultdict[Node, set[str | None]](set)
    for finding in findings:
        if (unused := _UNUSED.search(finding.message)) and (statement := source.syntax.statement(finding.line)):
            names[statement.node].add(unused["name"])
    for node, own in names.items():
        first, last = first_line(node), last_line(node)
        if source.text(first, last).strip() != text(node).strip():
            continue
        code = source.text(first, last)
        if _IMPORT.match(code.lstrip()):
            lines = [] if None in own else _import_without(code, {name for name in own if name})
        elif (declared := re.match(r"(\s*)(?:const|let|var) ([\w$]+)(?:: [^=]+)?(?: = |;?$)", code)) and declared[
            2
        ] in own:
            acts = any(each.type == "call" for each in walk(node))
            lines = (declared[1] + code[declared.end() :]).split("\n") if acts else []
        else:
            continue
        # No two blank lines are left where it stood.
        is_alone = not lines and not source.line(first - 1).strip() and source.lines[last : last + 1] == [""]
        yield [Edit(first, last + 1 + is_alone, tuple(lines))]


def _import_without(code: str, names: set[str]) -> list[str]:
    head, source = re.split(r"(?=\sfrom\s*['\"]|= *require\()|$", code, maxsplit=1)
    for name in map(re.escape, names):
        binding = rf"(?<![\w$])(?:type )?(?:[\w$*]+(?: as |: ))?{name}(?![\w$]| as |:)"
        for pattern in (rf"(?m)^\s*{binding},?\n", rf"{binding}, *", rf",\s*{binding}", binding):
            head, count = re.subn(pattern, "", head, count=1)
            if count:
                break
    head = re.sub(r", *\{\s*\}", "", head)
    return (
        (head + source).split("\n")
        if {*re.findall(r"[\w$]+", head)} - {"import", "type", "const", "let", "var"}
        else []
    )
