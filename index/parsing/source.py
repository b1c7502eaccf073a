"""A source file as lines of text, and edits to it that keep every other byte."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from index.languages import PYTHON, language_of
from index.parsing.syntax import Syntax

LARGEST_SOURCE = 2 * 2**20


@dataclass(frozen=True, order=True, slots=True)
class Edit:
    """Puts `lines` in place of those from `first` up to but not including `stop`, counted from 1."""

    first: int
    stop: int
    lines: tuple[str, ...]


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.language = language_of(path) or PYTHON
        declared = self.language.encoding(content)
        self._encoding = declared.removesuffix("-sig")
        if "\n".encode(self._encoding) != b"\n":
            raise UnicodeError(f"Python cannot read source in {declared}")
        body = content.removeprefix(codecs.BOM_UTF8)
        self._mark = content[: len(content) - len(body)]
        self._raw = body.splitlines(keepends=True)
        self.lines = [raw.rstrip(b"\r\n").decode(self._encoding) for raw in self._raw]

    @classmethod
    def decode(cls, path: str, content: bytes | None) -> Source | None:
        """None for no content, for more than the limit, and for bytes that are not in the file's encoding."""
        try:
            return None if content is None or len(content) > LARGEST_SOURCE else cls(path, content)
        except SyntaxError, LookupError, UnicodeError:
            return None

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self.lines, self.language)

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def margin(self, number: int) -> str:
        line = self.line(number)
        return line[: len(line) - len(line.lstrip())]

    def text(self, first: int, last: int) -> str:
        return "\n".join(self.lines[max(first, 1) - 1 : last])

    def rewrite(self, number: int, code: str) -> Edit:
        """Replaces a line's code and keeps its indentation."""
        return Edit(number, number + 1, (self.margin(number) + code,))

    def edits_to(self, lines: list[str]) -> list[Edit]:
        """The hunks that give this file these lines."""
        opcodes = SequenceMatcher(None, self.lines, lines).get_opcodes() if self.lines != lines else []
        return [Edit(a + 1, b + 1, tuple(lines[c:d])) for tag, a, b, c, d in opcodes if tag != "equal"]

    def apply(self, edits: Sequence[Edit]) -> bytes:
        """Raises UnicodeError if the file's encoding cannot hold the new text."""
        raw = list(self._raw)
        unfinished = bool(raw) and not _ending(raw[-1])
        if unfinished:
            raw[-1] += _ending(raw[0]) or b"\n"
        for edit in sorted(edits, reverse=True):
            ending = _ending(raw[min(edit.first, len(raw)) - 1]) if raw else b"\n"
            raw[edit.first - 1 : edit.stop - 1] = [line.encode(self._encoding) + ending for line in edit.lines]
        if unfinished and raw:
            raw[-1] = raw[-1].rstrip(b"\r\n")
        return self._mark + b"".join(raw)


def _ending(raw: bytes) -> bytes:
    return raw[len(raw.rstrip(b"\r\n")) :]
