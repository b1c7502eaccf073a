"""A possible fix, not yet tested."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from keyword import iskeyword

from index.parsing.source import Edit, Source
from index.parsing.syntax import Node, first_line
from index.tokens import spelling
from worker.contract.clues import Clues
from worker.contract.patch import Change, Patch
from worker.contract.report import Origin
from worker.contract.site import Site


@dataclass(frozen=True)
class Candidate:
    site: Site
    edits: tuple[Edit, ...]
    likelihood: float
    """The chance that this is the fix, given that the site is the place."""
    origin: Origin
    votes: Mapping[str, float] = field(default_factory=dict, compare=False)
    """The families that proposed it, each with its own estimate of the likelihood."""

    @property
    def prior(self) -> float:
        return self.site.probability * self.likelihood

    @property
    def spelt_out(self) -> bool:
        """Whether the error's message says that this is what to do."""
        return sum(self.votes.get(family, 0) for family in ("error", "calls")) >= 0.1

    @cached_property
    def swappable(self) -> bool:
        """Whether it changes only the bodies of functions, at a line that the failing tests run themselves."""
        syntax = self.site.source.syntax
        # An insertion lies at the site, unless it is an import; the probe tells those apart for itself.
        statements = (syntax.statement(edit.first if edit.stop > edit.first else self.site.line) for edit in self.edits)
        return self.site.in_test_run and all(statement and statement.function for statement in statements)

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for candidates that differ only in spacing, quotes or comments."""
        edits = tuple((edit.first, edit.stop, *map(self._shape, edit.lines)) for edit in self.edits)
        return self.site.source.path, edits

    @cached_property
    def old_code(self) -> str:
        return "\n".join(self.site.source.text(edit.first, edit.stop - 1) for edit in self.edits)

    @cached_property
    def new_code(self) -> str:
        return "\n".join(line for edit in self.edits for line in edit.lines)

    @cached_property
    def spellings(self) -> tuple[list[str], list[str]]:
        """The old code's tokens and the new code's, in neutral words."""
        language = self.site.source.language
        return spelling(self.old_code, language), spelling(self.new_code, language)

    @cached_property
    def gained(self) -> Counter[str]:
        """The tokens that it adds."""
        return Counter(self.spellings[1]) - Counter(self.spellings[0])

    @cached_property
    def lost(self) -> Counter[str]:
        return Counter(self.spellings[0]) - Counter(self.spellings[1])

    @property
    def adds_condition(self) -> bool:
        return any(self.gained[word] for word in ("if", "and", "or"))

    @property
    def changes_nothing(self) -> bool:
        lines = self.site.source.lines
        return all(
            list(map(self._shape, edit.lines)) == list(map(self._shape, lines[edit.first - 1 : edit.stop - 1]))
            for edit in self.edits
        )

    @property
    def removes_debugging(self) -> bool:
        return not self.gained and bool(re.match(self.site.source.language.debugging, self.old_code))

    @cached_property
    def fixed_source(self) -> Source:
        return Source(self.site.source.path, self.site.source.apply(self.edits))

    @cached_property
    def functions(self) -> tuple[Node, Node] | None:
        """The site's function, without the edits and with them."""
        before = self.site.source.syntax.function(self.site.line)
        if not before:
            return None
        above = (edit for edit in self.edits if edit.stop <= first_line(before))
        shift = sum(len(edit.lines) - (edit.stop - edit.first) for edit in above)
        return before, self.fixed_source.syntax.function(first_line(before) + shift) or before

    @property
    def change(self) -> Change:
        source = self.site.source
        return Change(source.path, source.content, source.apply(self.edits))

    @property
    def patch(self) -> Patch:
        return Patch((self.change,))

    def is_asked_for(self, clues: Clues) -> bool:
        """Whether it adds or removes a name that the request quotes."""
        return any(self.is_name(token) and token in clues.intent_tokens for token in self.gained + self.lost)

    def answers(self, clues: Clues) -> bool:
        """Whether it has anything to do with the request."""
        return "request" in self.votes or self.is_asked_for(clues)

    def is_name(self, token: str) -> bool:
        return token.isidentifier() and not iskeyword(token) and token not in self.site.source.language.keywords

    def _shape(self, line: str) -> tuple[object, ...]:
        return len(line) - len(line.lstrip()), *spelling(line, self.site.source.language)
