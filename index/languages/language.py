"""All that Sargam knows of a programming language."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class Phrases:
    """How the built-in edits are worded. In a template, `{0}` and `{1}` are operands."""

    alike: str
    """Groups of words that are mistaken for each other: commas within a group, and two spaces between groups."""
    wrappers: Mapping[str, float]
    """Templates that go around any value, each with a relative weight."""
    suffixes: Mapping[str, float]
    """What may be missing after a name, a call or a subscript."""
    checks: tuple[tuple[str, str], ...]
    """Pairs of templates that ask whether a value is absent, and whether it is present."""
    empties: tuple[str, ...]
    """The commonest constants."""
    fallbacks: tuple[str, ...] = ()
    """Templates that give a default in place of an absent value."""
    collections: tuple[tuple[str, str], ...] = ()
    """For each kind of collection: a pattern for an empty one, and a template that adds `{1}` to it."""
    singletons: Mapping[str, str] = field(default_factory=lambda: {r"\[\]": "[{1}]"})
    """Patterns for empty collections, each with a template for one that holds `{1}`. `{0}` is the pattern's group."""
    rewrites: tuple[tuple[str, str, float], ...] = ()
    """Slips that only this language has: a pattern within a line, its replacement, and a relative weight."""
    template: tuple[str, str] | None = None
    """A pattern for a plain string that holds a placeholder, and the replacement that makes it fill that in."""
    default_access: str = ""
    """Matches a reviewer's words for the access that a declaration has without a modifier."""
    comparisons: Mapping[str, str] = field(default_factory=dict)
    """For a comparison's sign, the call that it is mistaken for."""
    bare_members: bool = False
    """Whether a method may name its class's members without the receiver."""
    imports: Mapping[str, str] = field(default_factory=dict)
    """Templates that import `{0}`, each with the names in the standard library that it serves."""
    receiver: str = "this"
    negation: str = "!"
    both: str = "&&"
    either: str = "||"
    opening: str = "if ({0}) {{"
    closing: tuple[str, ...] = ("}",)
    """The lines before and after a block that runs on a condition."""
    end: str = ";"
    """What ends a simple statement."""


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    suffixes: tuple[str, ...]
    definition: str
    """Matches a line that opens a function. Both git (POSIX extended) and `re` read it."""
    keywords: frozenset[str]
    builtins: frozenset[str]
    methods: frozenset[str]
    literals: frozenset[str]
    """These three, with keywords and operators, belong to no project and stay concrete in an abstracted edit."""
    comment: str
    """What starts a comment that runs to the end of the line."""
    tokens: str
    """A verbose pattern with the groups `comment`, `string`, `number`, `name` and `operator`."""
    synonyms: Mapping[str, str]
    """Python's word for each of this language's that means the same, such as `and` for `&&`."""
    grammars: tuple[str, ...]
    """Tree-sitter's, as `module.function`. The first that reads a file without an error is used."""
    kinds: Mapping[str, str]
    """The neutral kind of each node of the grammar: see `braces.KINDS`. Python's grammar needs none."""
    phrases: Phrases
    tests: str
    """Matches the paths of test files, beyond the folders that hold tests in any language."""
    debugging: str
    """Matches a line that only prints or pauses."""
    characters: bool = False
    """Whether single quotes make a character, which is not the same as a string."""
    statements: str = ""
    """A tree-sitter query that captures as `@statement` whatever a `marker` may be put before."""
    marker: str = ""
    """Prints `@@{0}@@` to standard error the first time that it runs. It is number `{2}` in file `{1}`."""
    marker_state: str = ""
    """What the markers of file `{1}` need declared at its end."""
    indented: bool = False
    """Whether indentation makes the blocks, and a line's end a statement's. Otherwise braces do."""
    keyword_arguments: bool = False
    spread: str = "..."
    """What stands before a collection to pass its members one by one."""
    discard: str = "_"
    """The name that throws a value away, if there is one."""
    encoding: Callable[[bytes], str] = lambda _: "utf-8"
    """Reads a file's encoding from its bytes."""
    without_code: str = r"[\s()\]{},;]*((else|try|finally|do|loop|default:)[\s{]*)?(//.*)?$|\s*(/\*|\*[ /]|\*$)"
    """Matches a line that holds only brackets, a bare keyword or a comment."""
    assertion: str = r"assert\b"
    """Matches a statement that asserts."""
    malformed: str = r"[(,=.][,=]|[=.][):]|[(,=]\."
    """Matches what no valid line has, where `x` is an operand, `b` a block's keyword and `k` any other operator."""
    imported: str = r"\b(\w+)\s*(?:[,;}]|from\b)"
    """Captures each name that an import statement binds."""
    import_statements: Callable[[str, str, Mapping[str, str]], Iterable[str]] = lambda *_: ()
    """Takes a name, the path of a file that lacks it, and the project's texts by path."""
    standard_modules: frozenset[str] = frozenset()
    dotted_imports: bool = False
    """Whether a name is imported from its module's dotted path, which is worked out from the project's packages."""
    inline_tests: bool = False
    """Whether tests share their file with the code."""
    folder_is_module: bool = False
    """Whether code is imported by its folder's name and not its file's."""
    declares_nearby: bool = False
    """Whether a variable's name has to stand somewhere else in its folder. Other languages inherit, or have globals."""
    traced: bool = False
    """Whether Sargam reads failures from inside the running tests, variables included, and not from their output."""
    parses: Callable[[bytes], bool] | None = None
    """The language's own parser, where the grammar accepts what the language does not."""
    undefined_names: Callable[[bytes], set[str]] | None = None
    """Analyses a file's scopes. Without it, names are compared across the whole tree."""
    respellings: Callable[[Sequence[re.Match[str]]], Iterable[tuple[int, str]]] | None = None
    """For syntax that the grammar lacks: given a file's tokens, what to write at which offset so that it parses."""

    @cached_property
    def lexer(self) -> re.Pattern[str]:
        return re.compile(self.tokens, re.VERBOSE | re.DOTALL)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
