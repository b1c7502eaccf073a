"""Keeps a file's imports of the standard library in step with an edit, where the compiler insists on that."""

import re
from collections.abc import Iterator

from index.parsing.source import Edit, Source
from index.parsing.syntax import first_line, last_line, text
from index.tokens import tokenize

_REQUIRE = re.compile(r"^(const|let|var) [^=]+= require\(")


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
    """In the braces that name the same module, in the bracketed group, or in alphabetical order among the others."""
    top = [each.node for each in source.syntax.statements if each.node.parent == source.syntax.root]
    imports = [node for node in top if node.type == "import_statement" or _REQUIRE.match(text(node))]
    if (braced := re.search(r"\{ (\w+) \}(.*['\"])", line)) and (
        same := [node for node in imports if f"}}{braced[2]}" in text(node)]
    ):
        number = last_line(same[0])
        if first_line(same[0]) == number:
            return source.rewrite(
                number, re.sub(r",?( ?\})", rf", {braced[1]}\1", source.line(number).strip(), count=1)
            )
        number = first_line(same[0]) + 1
        return Edit(number, number, (f"{source.margin(number)}{braced[1]},",))
    ends = list(map(last_line, imports))
    word, _, rest = line.partition(" ")
    if ends and source.line(ends[-1]) == ")":
        spot = ends[-1]
        while source.line(spot - 1).strip() > rest and not source.line(spot - 1).endswith("("):
            spot -= 1
        return Edit(spot, spot, (source.margin(ends[-1] - 1) + rest,))
    others = [node for node in imports if text(node).startswith(word)]
    if not others:
        # Nothing may come before `#!` or a directive such as "use strict".
        ends = ends or [
            last_line(node) for node in source.syntax.root.named_children if re.match("#!|['\"]use ", text(node))
        ]
        return Edit(ends[-1] + 1, ends[-1] + 1, ("", line)) if ends else Edit(1, 1, (line, ""))
    spot = max((last_line(node) + 1 for node in others if text(node) < line), default=first_line(others[0]))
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
