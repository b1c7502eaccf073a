"""A possible fix, not yet tested."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from index.tokens import tokenize
from worker.locate import DEBUGGING, Site
from worker.report import Change, Origin
from worker.source import Edit, Source
from worker.syntax import first_line


@dataclass(frozen=True)
class Candidate:
    site: Site
    edits: tuple[Edit, ...]
    likelihood: float
    """The chance that this is the fix, given that the site is the place."""
    origin: Origin

    @property
    def prior(self) -> float:
        return self.site.probability * self.likelihood

    @property
    def swappable(self) -> bool:
        """Whether it changes only the bodies of functions, at a line that the failing tests run themselves."""
        syntax = self.site.source.syntax
        # An insertion lies at the site, unless it is an import; the probe tells those apart for itself.
        statements = (syntax.statement(edit.first if edit.stop > edit.first else self.site.line) for edit in self.edits)
        return self.site.in_test_run and all(statement and statement.function for statement in statements)

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for candidates that differ only in spacing, quotes or comments."""
        edits = tuple((edit.first, edit.stop, *map(_shape, edit.lines)) for edit in self.edits)
        return self.site.source.path, edits

    @property
    def old_code(self) -> str:
        return "\n".join(self.site.source.text(edit.first, edit.stop - 1) for edit in self.edits)

    @property
    def new_code(self) -> str:
        return "\n".join(line for edit in self.edits for line in edit.lines)

    @cached_property
    def gained(self) -> Counter[str]:
        """The tokens that it adds."""
        return count_tokens(self.new_code) - count_tokens(self.old_code)

    @cached_property
    def lost(self) -> Counter[str]:
        return count_tokens(self.old_code) - count_tokens(self.new_code)

    @property
    def adds_condition(self) -> bool:
        return any(self.gained[word] for word in ("if", "and", "or"))

    @property
    def changes_nothing(self) -> bool:
        lines = self.site.source.lines
        return all(
            list(map(_shape, edit.lines)) == list(map(_shape, lines[edit.first - 1 : edit.stop - 1]))
            for edit in self.edits
        )

    @property
    def removes_debugging(self) -> bool:
        return not self.gained and bool(DEBUGGING.match(self.old_code))

    @cached_property
    def fixed_source(self) -> Source:
        return Source(self.site.source.path, self.change.after)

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


def spelling(code: str) -> list[str]:
    """The tokens' texts, with one kind of quote."""
    return [token.text.replace("'", '"') for token in tokenize(code)]


def count_tokens(code: str) -> Counter[str]:
    return Counter(spelling(code))


def _shape(line: str) -> tuple[object, ...]:
    return len(line) - len(line.lstrip()), *spelling(line)
