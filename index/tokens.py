"""Splits fragments of code into tokens. A fragment need not parse, so this is a lexer and not a grammar."""

import keyword
import re
from typing import Literal, NamedTuple

Kind = Literal["comment", "string", "number", "keyword", "name", "operator"]

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<string>[rRbBuUfF]{0,2}(?:\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''
                                   |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))
      | (?P<number>0[xXoObB][0-9a-fA-F_]+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?[jJ]?)
      | (?P<name>\w+)
      | (?P<operator>\*\*=?|//=?|<<=?|>>=?|->|\.\.\.|[-+*/%&|^@<>=!:]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = frozenset(keyword.kwlist)


class Token(NamedTuple):
    text: str
    kind: Kind
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(code: str) -> list[Token]:
    """The fragment's tokens with their offsets, without white space and comments."""
    return [
        Token(match[0], "keyword" if match[0] in _KEYWORDS else match.lastgroup, match.start())  # type: ignore[arg-type]
        for match in _TOKEN.finditer(code)
        if match.lastgroup != "comment"
    ]
