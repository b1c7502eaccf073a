"""What the corpus needs to know of a programming language."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    suffixes: tuple[str, ...]
    definition: str
    """Matches a line that opens a function. Both git (POSIX extended) and `re` read it."""
    builtins: frozenset[str]
    methods: frozenset[str]
    literals: frozenset[str]
    """These three, with keywords and operators, belong to no project and stay concrete in an abstracted edit."""
