"""What one piece of code says that another does not."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from rapidfuzz.distance import LCSseq

from index.languages import Language
from index.tokens import spelling

_PUNCTUATION = frozenset("()[]{},;:.")
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%[-#0-9.]*[a-z]|\\.")
_COMMONPLACE = frozenset({"0", "1", "2"})


def is_literal(token: str) -> bool:
    return token[-1] in "\"'`" or token.lstrip(".")[:1].isdigit() or token in ("True", "False", "None")


def values(tokens: Iterable[str]) -> set[str]:
    """What someone had to choose: numbers other than the smallest, and the words in strings."""
    found: set[str] = set()
    for token in filter(is_literal, tokens):
        is_text = token[-1] in "\"'`"
        found.update(re.findall(r"\w+", _PLACEHOLDER.sub(" ", token.lstrip("rRbBuUfFtT"))) if is_text else [token])
    return found - _COMMONPLACE - {"True", "False", "None"}


class Difference:
    """In neutral tokens."""

    def __init__(self, old: str, new: str, language: Language) -> None:
        self._tokens = spelling(old, language), spelling(new, language)
        self.old, self.new = map(Counter, self._tokens)
        self.gained, self.lost = self.new - self.old, self.old - self.new

    @cached_property
    def new_values(self) -> set[str]:
        return values(self.gained) - values(self.old) - self.old.keys()

    @cached_property
    def lost_values(self) -> set[str]:
        return values(self.lost) - values(self.new) - self.new.keys()

    @property
    def is_data(self) -> bool:
        """Whether only literals differ."""
        return all(is_literal(token) or token in _PUNCTUATION or token == "-" for token in self.gained + self.lost)

    @property
    def rewritten(self) -> int:
        """How many tokens, punctuation apart, gave way to others."""
        old, new = ([token for token in side if token not in _PUNCTUATION] for side in self._tokens)
        return min(len(old), len(new)) - LCSseq.similarity(old, new)

    @property
    def only_adds(self) -> bool:
        return self.lost.keys() <= _PUNCTUATION and not self.gained.keys() <= _PUNCTUATION
