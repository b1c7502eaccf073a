"""Tree-sitter's Python grammar lags behind Python. This spells newer syntax as older syntax of the same length."""

import re
from collections.abc import Iterator, Sequence

_CLOSING = (")", "]", "}")
_GENERIC = ("def", "class", "type")


def respellings(tokens: Sequence[re.Match[str]]) -> Iterator[tuple[int, str]]:
    """Offsets, each with the text to write over what stands there."""
    words = [*(token[0] for token in tokens), ""]
    opened: list[int] = []
    in_pattern = False
    for index, token in enumerate(tokens):
        word, before, after = token[0], words[index - 1], words[index + 1]
        if word in ("(", "[", "{"):
            opened.append(index)
        elif word in _CLOSING:
            del opened[-1:]
        elif word == "lazy" and after in ("import", "from") and _starts_statement(token):
            if "\n" not in token.string[token.end() : tokens[index + 1].start()]:
                yield token.start(), after.ljust(tokens[index + 1].end() - token.start())
        elif word == "=" and opened and words[opened[-1]] == "[" and words[opened[-1] - 2] in _GENERIC:
            # A type parameter's default becomes one more parameter.
            yield token.start(), ","
        elif word == "for" and opened and words[opened[-1] + 1] in ("*", "**"):
            yield tokens[opened[-1] + 1].start(), " " * len(words[opened[-1] + 1])
        elif word == "*" and not opened and before in (",", "=", "return", "yield", "in") and after in ("(", "["):
            yield token.start(), " "
        elif word == "case" and _starts_statement(token):
            in_pattern = True
        elif word in (":", "if", "=") and not opened:
            in_pattern = False
        elif word == "+" and in_pattern and tokens[index - 1].lastgroup != "number":
            yield token.start(), "-"


def _starts_statement(token: re.Match[str]) -> bool:
    before = token.string[max(token.start() - 200, 0) : token.start()].rstrip(" \t")
    return not before or before.endswith(("\n", "\r", ";", ":"))
