"""The words and values in a failure that hint at where the fault is and what the fix says."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Clues:
    error: str
    test: str
    """The source of the first failing tests, each as far as where it failed."""
    intent: str
    error_names: frozenset[str]
    test_names: frozenset[str]
    test_literals: frozenset[str]
    intent_tokens: frozenset[str]
    """The names in the code that the request quotes."""
    title_words: frozenset[str]
    assertions: int = 0
    """How many the first failing tests hold, which is how much a fix has to get right."""
    numbers: tuple[tuple[int, int], ...] = ()
    """Each way round of the failed comparisons of whole numbers."""
    rewordings: tuple[tuple[tuple[str, str], ...], ...] = ()
    """For each way round of each failed comparison, the replacements that turn one side into the other."""


@lru_cache(maxsize=2**16)
def words(name: str) -> frozenset[str]:
    """The parts of a snake-case or camel-case name, less their plural endings."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return frozenset(part.lower().removesuffix("s") for part in parts if len(part) > 2) - {"test", "self"}


def not_exported(message: str) -> tuple[str, str] | None:
    """The module and the name, if the error is that the one lacks the other."""
    if found := re.search(r"cannot import name '(\w+)' from '([\w.]+)'", message):
        return found[2], found[1]
    found = re.search(r"module '([\w.]+)' has no attribute '(\w+)'", message)
    return (found[1], found[2]) if found else None
