"""Keeps a file's imports of the standard library in step with an edit, where the compiler insists on that."""

import re
from collections.abc import Iterator

from index.parsing.source import Edit, Source
from index.parsing.syntax import last_line
from index.tokens import tokenize


def with_imports(before: Source, after: bytes, keep_lines: bool = False) -> bytes:
    """With `keep_lines`, no line moves, so that the compiler's messages still point at the right ones."""
    if not before.language.phrases.imports or not (source := Source.decode(before.path, after)):
        return after
    (old, was_used), (_, used) = _names(before), _names(source)
    wildcards = {line.strip() for line in source.lines if "*" in line}
    for template, names in source.language.phrases.imports.items():
        for name in names.split():
            if name in used and name not in old and template.format("*") not in wildcards:
                line = template.format(name)
                edits = [_beside_package(source, line) if keep_lines else place_import(source, line)]
            elif name in was_used - used:
                edits = list(_drop(source, name, keep_lines))
            else:
                continue
            source = Source(source.path, source.apply(edits))
    return source.content


def place_import(source: Source, line: str) -> Edit:
    """In alphabetical order among the others, or in their bracketed group."""
    ends = [last_line(each.node) for each in source.syntax.statements if each.node.type == "import_statement"]
    word, _, rest = line.partition(" ")
    if ends and source.line(ends[-1]) == ")":
        spot = ends[-1]
        while source.line(spot - 1).strip() > rest and not source.line(spot - 1).endswith("("):
            spot -= 1
        return Edit(spot, spot, (source.margin(ends[-1] - 1) + rest,))
    others = [end for end in ends if source.line(end).startswith(word)]
    if not others:
        return Edit(ends[-1] + 1, ends[-1] + 1, ("", line)) if ends else Edit(1, 1, (line, ""))
    spot = max((end + 1 for end in others if source.line(end) < line), default=others[0])
    return Edit(spot, spot, (line,))


def _names(source: Source) -> tuple[set[str], set[str]]:
    """All that the file spells or imports, and those that it uses as a package or a class."""
    code = "\n".join(source.lines)
    texts = [token.text for token in tokenize(code, source.language)]
    triples = zip(texts, texts[1:], texts[2:], strict=False)
    used = {name for before, name, after in triples if before != "." and (after == "." or name[0].isupper())}
    return {*texts, *re.findall(r'(?m)^(?:import)?\s+"(?:.*/)?(\w+)"$', code)}, used


def _beside_package(source: Source, line: str) -> Edit:
    for number, code in enumerate(source.lines, 1):
        if package := re.match(r"package [\w.]+", code):
            return source.rewrite(number, f"{package[0]}; {line}")
    return Edit(1, 2, (f"{line} {source.line(1)}",))


def _drop(source: Source, name: str, keep_lines: bool) -> Iterator[Edit]:
    """Go's import of a package that has lost its last use. Java has no objection to one."""
    for number, code in enumerate(source.lines, 1):
        if re.fullmatch(rf'(import|\s) *"{name}"', code):
            yield Edit(number, number + 1, ("",) * keep_lines)
