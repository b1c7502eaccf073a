"""Removes a comment that silences nothing, or moves it to the line of its statement that it was written for."""

import re
from collections.abc import Iterator, Sequence

from index.parsing.source import Edit, Source
from worker.contract.check import Finding

_NEEDLESS = re.compile(
    r"""Unused ["']type: ignore(?:\[(?P<codes>[^\]]*)\])?["']|Unnecessary "# (?:type|pyright): ignore" comment"""
    r"|Unused '@ts-expect-error'|Unused blanket `type: ignore`"
)
_IGNORE = re.compile(
    r"\s*(?:# *(?:type|pyright): *ignore(?:\[(?P<codes>[^\]]*)\])?"
    r"|// *@ts-expect-error.*|\{?/\* *@ts-expect-error.*?\*/\}?)"
)
_NOQA = re.compile(r"\s*# *noqa: *(?P<codes>[A-Z]+\d+)\s*$")


def mend_ignores(source: Source, findings: Sequence[Finding]) -> Iterator[list[Edit]]:
    for finding in findings:
        number, line, statement = finding.line, source.line(finding.line), source.syntax.statement(finding.line)
        beside = [each for each in findings if statement and each.line in statement.lines and each.line != number]
        if (needless := _NEEDLESS.search(finding.message)) and (comment := _IGNORE.search(line)):
            own = _codes(comment["codes"])
            if needless["codes"] and (kept := [code for code in own if code not in _codes(needless["codes"])]):
                start, stop = comment.span("codes")
                yield [Edit(number, number + 1, (line[:start] + ", ".join(kept) + line[stop:],))]
                continue
            meant = (
                each for each in beside if not _NEEDLESS.search(each.message) and each.code in (own or [each.code])
            )
            target = next(meant, None) if source.language.comment == "#" else None
            yield [_without(source, number, comment), *([_with(source, target.line, comment)] if target else [])]
        for other in statement.lines if statement else ():
            stray = _NOQA.search(source.line(other)) if other != number else None
            if stray and stray["codes"] == finding.code:
                yield [_without(source, other, stray), _with(source, number, stray)]


def _codes(listing: str | None) -> list[str]:
    return re.findall(r"[\w-]+", listing or "")


def _without(source: Source, number: int, comment: re.Match[str]) -> Edit:
    line = source.line(number)
    rest = line[comment.end() :]
    # Words after the ignore explain it, and go with it.
    left = (line[: comment.start()] + rest * rest.lstrip().startswith("#")).rstrip()
    return Edit(number, number + 1, (left,) if left else ())


def _with(source: Source, number: int, comment: re.Match[str]) -> Edit:
    """It counts only as the line's first comment."""
    line = source.line(number)
    comments = (each.start() for each in source.language.lexer.finditer(line) if each.lastgroup == "comment")
    end = len(line[: next(comments, len(line))].rstrip())
    return Edit(number, number + 1, (f"{line[:end]}  {comment[0].strip()}{line[end:]}",))
