"""Views of the parts of a line, from fine to coarse. Their labels are the left sides of abstracted edits.

| Label | Stands for |
|---|---|
| `$N`, `$A`, `$S`, `$D` | a name, an attribute, a string, a number |
| `$I` | whatever is inside a pair of brackets |
| `$E` | an operand with its attributes, calls and subscripts |
| `$X` | operands joined by arithmetic |

Any other label is a token of the language itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

from index.languages import Language
from index.tokens import tokenize

Slot = tuple[str, int, int]
"""A label, and the range of tokens that it covers."""
Step = tuple[int, str, tuple[Slot, ...], bool]
"""Where a piece ends, its labels, its slots, and whether a finer view would show it differently."""

CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ARITHMETIC = frozenset({"+", "-", "*", "/", "//", "%", "**", "|", "&", "^", "<<", ">>", "@"})
CONSTANTS = frozenset({"None", "True", "False"})
_LONGEST = (7, 5, 5, 3)


class Span(NamedTuple):
    left: str
    start: int
    end: int
    slots: tuple[Slot, ...]
    level: int


class Line:
    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language
        self.tokens = tokenize(text, language)
        self.texts = [token.text for token in self.tokens]
        self.labels: list[str] = []
        self.partner: dict[int, int] = {}
        opened: list[int] = []
        for i, (word, kind, _) in enumerate(self.tokens):
            if kind == "name" and i and self.texts[i - 1] == ".":
                word = word if word in language.methods else "$A"
            elif kind == "name":
                word = word if word in language.builtins else "$N"
            elif kind in ("string", "number"):
                word = word if language.characters else word.replace("'", '"')
                word = word if word in language.literals else "$S" if kind == "string" else "$D"
            elif not word.isascii():
                word = "?"
            elif word in CLOSERS:
                opened.append(i)
            elif opened and word == CLOSERS[self.texts[opened[-1]]]:
                self.partner[opened.pop()] = i
            self.labels.append(word)
        self._padded = ["^", "^", *self.labels, "$", "$"]
        opener = self.texts[0] if self.tokens and self.tokens[0].kind == "keyword" else ""
        self._statement = f"{opener} ..."
        self._closing = set(self.partner.values())

    @property
    def is_prose(self) -> bool:
        """Whether this is a line from inside a docstring or a comment. Python never has two operands in a row."""
        if not self.language.indented:
            return not self.tokens or self.text.startswith(("* ", "*/", "/*")) or self.text == "*"
        operand = [token.kind in ("name", "number") for token in self.tokens]
        soft = self.texts[:1] in (["match"], ["case"], ["type"])
        return (
            not self.tokens
            or (self.tokens[0].kind == "operator" and self.texts[0] in (">>", "...", ":", "."))
            or any(token in ("`", '"', "'") or token.endswith(('"""', "'''")) for token in self.texts)
            or any(a and b for a, b in zip(operand[soft:], operand[soft + 1 :], strict=False))
        )

    def contexts(self, start: int, end: int) -> tuple[str, ...]:
        """What surrounds a range: the left, the right, the kind of statement, both sides, and both with one more."""
        outer, left, right = self._padded[start], self._padded[start + 1], self._padded[end + 2]
        both = f"{left} _ {right}"
        return f"{left} _", f"_ {right}", self._statement, both, f"{outer} {both} {self._padded[end + 3]}"

    def spans(self, latest_start: int | None = None, earliest_end: int = 0) -> Iterator[Span]:
        """Every gap between tokens, and every short balanced range in each view that tells it apart."""
        count = len(self.tokens)
        last = count if latest_start is None else latest_start
        for gap in range(earliest_end, last + 1):
            yield Span("", gap, gap, (), 0)
        for level, steps in enumerate(self._views()):
            for start in steps:
                if start > last:
                    continue
                end, left, distinct = start, "", level == 0
                slots: tuple[Slot, ...] = ()
                while end in steps and len(slots) < _LONGEST[level] + 2 * (level == 1):
                    end, labels, more, coarse = steps[end]
                    left, slots, distinct = f"{left} {labels}" if left else labels, slots + more, distinct or coarse
                    if distinct and end >= earliest_end and len(slots) <= _LONGEST[0]:
                        yield Span(left, start, end, slots, level)

    def _views(self) -> list[dict[int, Step]]:
        tokens: dict[int, Step] = {}
        groups: dict[int, Step] = {}
        for i, label in enumerate(self.labels):
            if i in self.partner:
                j = self.partner[i]
                inside = tuple((self.labels[k], k, k + 1) for k in range(i, j + 1))
                tokens[i] = groups[i] = (j + 1, " ".join(self.labels[i : j + 1]), inside, False)
                if j > i + 1:
                    groups[i] = (j + 1, f"{label} $I {self.labels[j]}", (inside[0], ("$I", i + 1, j), inside[-1]), True)
            elif i not in self._closing:
                tokens[i] = groups[i] = (i + 1, label, ((label, i, i + 1),), False)
        operands, trailers = self._operands()
        plain = {i: step for i, step in groups.items() if i not in trailers and i not in operands}
        coarse: dict[int, Step] = {i: (j, "$E", (("$E", i, j),), True) for i, j in operands.items()}
        sums = plain | {i: (j, "$X", (("$X", i, j),), True) for i, j in operands.items()}
        for i in sorted(operands, reverse=True):
            joint = operands[i]
            if joint + 1 in operands and self.texts[joint] in _ARITHMETIC:
                end = sums.pop(joint + 1)[0]
                sums[i] = (end, "$X", (("$X", i, end),), True)
                del sums[joint]
        return [tokens, groups, plain | coarse, sums]

    def _operands(self) -> tuple[dict[int, int], set[int]]:
        """Where each operand ends, by its start; and where the attributes, calls and subscripts inside them start."""
        ends: dict[int, int] = {}
        trailers: set[int] = set()
        for i, token in enumerate(self.tokens):
            atom = (
                token.kind in ("name", "string", "number")
                or self.language.synonyms.get(token.text, token.text) in CONSTANTS
            )
            if i in trailers or not (atom or i in self.partner):
                continue
            end = self.partner.get(i, i) + 1
            while end < len(self.tokens):
                if end in self.partner:
                    trailers.add(end)
                    end = self.partner[end] + 1
                elif self.texts[end] == "." and end + 1 < len(self.tokens) and self.tokens[end + 1].kind == "name":
                    trailers.update((end, end + 1))
                    end += 2
                else:
                    break
            ends[i] = end
        return ends, trailers
