"""Turns the code round a site into the symbols that a network reads.

A common token has a fixed symbol. Any other name or literal gets a slot, which means nothing outside its context: the
network sees only a few features of its spelling, and writes it by pointing at a place where it occurs.
"""

import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Self

from index.edits.spans import CLOSERS
from index.languages import PYTHON
from index.tokens import tokenize

# The space in each keeps it from colliding with a real token.
RESERVED = tuple(
    f"< {name}>"
    for name in (
        *("pad", "unknown", "length", "begin", "end", "hole"),
        *("level", "deeper", "shallower", "outermost", "name", "string", "number", "operator"),
    )
)
PAD, UNKNOWN, LENGTH, BEGIN, END, HOLE, LEVEL, DEEPER, SHALLOWER, OUTERMOST = range(10)

LONGEST_LINE = 46
LINES_ABOVE, LINES_BELOW = 40, 20
ROWS = LINES_ABOVE + LINES_BELOW + 2
COLUMNS = LONGEST_LINE + 2
BUCKETS = 1024
FEATURES = 5
_WIDEST = 400
_HINTS = 8

_DOCSTRING = re.compile(r""":[ \t]*\r?\n\s*[rRuU]?(\"\"\"|''').*?\1""", re.DOTALL)
_HINTED = re.compile(r"""([`'"]?)([^\W\d]\w*)(\(?)""")
_SUBWORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


@lru_cache(maxsize=1 << 22)
def lex(line: str) -> tuple[str, ...]:
    """The texts of `tokenize`'s tokens. Training reads millions of lines, so no `Token` is made."""
    return tuple([sys.intern(match[0]) for match in PYTHON.lexer.finditer(line) if match.lastgroup != "comment"])


def fits(text: str) -> bool:
    return len(text) <= _WIDEST and 0 < len(lex(text)) <= LONGEST_LINE


def loose_brackets(words: Iterable[str]) -> list[str]:
    """The brackets whose partners are not on the line."""
    loose: list[str] = []
    for word in words:
        if loose and CLOSERS.get(loose[-1]) == word:
            loose.pop()
        elif word in CLOSERS or word in CLOSERS.values():
            loose.append(word)
    return loose


def code_lines(code: str) -> list[str]:
    """The lines that hold code, without docstrings."""
    lines = _DOCSTRING.sub(":", code.removeprefix("\ufeff")).expandtabs(4).split("\n")
    return [line[:_WIDEST].rstrip() for line in lines if line.lstrip()[:1] not in ("", "#")]


def surroundings(before: str, after: str) -> tuple[list[str], list[str]]:
    """The lines above and below a site that a network may look at."""
    # The site may be a header, whose docstring then opens the code below.
    below = code_lines(":\n" + after[: LINES_BELOW * _WIDEST])[1:]
    return code_lines(before[-LINES_ABOVE * _WIDEST :])[-LINES_ABOVE:], below[:LINES_BELOW]


def hint_words(hint: str, line: Sequence[str]) -> list[str]:
    """The words of a request or an error that are likeliest to name code, in their order."""
    worth: dict[str, int] = {}
    for quote, word, call in _HINTED.findall(hint[:_WIDEST]):
        is_code = bool(quote or call or "_" in word or word[1:] != word[1:].lower())
        worth[word] = max(worth.get(word, 0), 2 * (is_code or word in line) + (len(word) > 3))
    best = sorted(worth, key=lambda word: -worth[word])[:_HINTS]
    return [word for word in worth if word in best]


class Vocabulary:
    """The tokens with fixed symbols. Training on a user's corpus never adds to them."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.symbols = {word: symbol for symbol, word in enumerate(words)}
        self.features = lru_cache(maxsize=1 << 18)(self._features)

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def common(cls, repositories: Iterable[Iterable[str]], size: int) -> Self:
        """The tokens that are frequent in many of the repositories, each given as its lines."""
        spread: dict[str, float] = {}
        for lines in repositories:
            for word, count in Counter(chain.from_iterable(map(lex, lines))).items():
                spread[word] = spread.get(word, 0) + count**0.25
        return cls([*RESERVED, *sorted(spread, key=lambda word: (-spread[word], word))[: size - len(RESERVED)]])

    def _features(self, word: str) -> tuple[int, ...]:
        """The token's kind, its first letters, and its first and last sub-words."""
        parts = [part.lower() for part in _SUBWORD.findall(word)]
        pieces = [self.symbols.get(part) or self._bucket(part) for part in parts[:1] + parts[1:][-2:]]
        kind = self.symbols.get(f"< {tokenize(word)[0].kind}>", UNKNOWN)
        return (kind, self._bucket(word[:3]), *pieces, PAD, PAD, PAD)[:FEATURES]

    def _bucket(self, text: str) -> int:
        return len(self.words) + zlib.crc32(text.encode(errors="replace")) % BUCKETS


class Context:
    """One site as `window` symbols: the code above, the line, the code below, the hint, then names from further away.

    Those last two share the final row, where only the hint's words have a column."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        window: int,
        above: Sequence[str],
        line: Sequence[str],
        below: Sequence[str],
        names: Iterable[str] = (),
        hint: str = "",
    ) -> None:
        self.vocabulary = vocabulary
        self.slots: dict[str, int] = {}
        self.line = self.encode(line)
        self.source, self.rows, self.columns = [LENGTH], [ROWS - 1], [0]

        hinted = hint_words(hint, line)
        room = window - window // 8 - len(line) - 3 - len(hinted)
        near_below = _fitting(below, room // 3)
        near_above = _fitting(above[::-1], room - sum(len(lex(text)) + 1 for text in near_below))[::-1]
        depth = self._add_lines(near_above, LINES_ABOVE - len(near_above), None)
        self.line_start = len(self.source)
        self._add_row([BEGIN, *self.line, END], LINES_ABOVE)
        self._add_lines(near_below, LINES_ABOVE + 1, depth)
        if hinted:
            self._add_row([LEVEL, *self.encode(hinted)], ROWS - 1)

        far = chain(reversed(above[: len(above) - len(near_above)]), below[len(near_below) :])
        words = dict.fromkeys(chain(names, *map(lex, far)))
        unseen = (word for word in words if word not in self.slots and word not in vocabulary.symbols)
        self.source += self.encode(islice(unseen, max(0, window - len(self.source))))
        self.source = (self.source + [PAD] * window)[:window]
        self.rows = (self.rows + [ROWS - 1] * window)[:window]
        self.columns = (self.columns + [0] * window)[:window]
        self._writable = len(vocabulary) + len(self.slots)

    def encode(self, words: Iterable[str]) -> list[int]:
        """The words' symbols. One that the context lacks gets a new slot, which can be read but not written."""
        fixed, slots, first = self.vocabulary.symbols, self.slots, len(self.vocabulary)
        return [fixed.get(word) or slots.setdefault(word, first + len(slots)) for word in words]

    def decode(self, symbols: Iterable[int]) -> tuple[str, ...]:
        fixed, slots = self.vocabulary.words, list(self.slots)
        return tuple(fixed[symbol] if symbol < len(fixed) else slots[symbol - len(fixed)] for symbol in symbols)

    def writable(self, symbols: Iterable[int]) -> list[int]:
        """The symbols, with `UNKNOWN` for those that the network has no way to write."""
        return [symbol if symbol < self._writable else UNKNOWN for symbol in symbols]

    def _add_lines(self, lines: Sequence[str], first_row: int, depth: int | None) -> int | None:
        for row, text in enumerate(lines, first_row):
            indent = len(text) - len(text.lstrip())
            if depth is None or indent == depth:
                opening = LEVEL
            else:
                opening = DEEPER if indent > depth else SHALLOWER if depth - indent <= 4 else OUTERMOST
            self._add_row([opening, *self.encode(lex(text)[: COLUMNS - 1])], row)
            depth = indent
        return depth

    def _add_row(self, symbols: list[int], row: int) -> None:
        self.source += symbols
        self.rows += [row] * len(symbols)
        self.columns += range(len(symbols))


def _fitting(lines: Sequence[str], room: int) -> Sequence[str]:
    for count, text in enumerate(lines):
        room -= min(len(lex(text)) + 1, COLUMNS)
        if room < 0:
            return lines[:count]
    return lines
