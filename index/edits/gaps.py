"""The place between two lines, and statements inserted there, abstracted.

An abstracted insertion is a right side with holes (see `abstract`), and has three more kinds of them: `?T0` is what the
line above assigns to, `?B0` a variable of the line below, and `?U0` one of the line above. Its first word says which
neighbour it is indented like. `⏎` starts another line at that depth, and `⇥` one that is a level deeper.
"""

import re

from index.diffs import margin
from index.edits.render import render
from index.edits.spans import Line
from index.languages import Language
from index.tokens import tokenize

Layout = list[tuple[str, Line]]
"""Inserted lines, each with the word that places it."""

LEFT = "¶"
"""Every insertion's left side."""
_MAX_HOLES = 3
_MAX_WORDS = 24
_OPEN_ENDS = frozenset(":,([{")
_BREAK = re.compile(" ([⏎⇥]) ")


class Gap:
    def __init__(self, above: str, below: str, language: Language) -> None:
        """Both sides are whole lines with their indentation. Blank lines and comments are passed over."""
        self.language = language
        self.around = frozenset(f"{above}\n{below}".split("\n"))
        upper, lower = (
            next((line for line in lines if tokenize(line, language)), "")
            for lines in (above.split("\n")[::-1], below.split("\n"))
        )
        self.above, self.below = Line(upper.strip(), language), Line(lower.strip(), language)
        self.margins = {"↓": margin(lower), "↑": margin(upper)}
        depths = {len(margin(line)) for line in self.around if line.strip()}
        # Python's continuation lines line up at any column, and say nothing of its levels.
        narrow = 2 in depths or (not language.indented and any(depth % 4 == 2 for depth in depths))
        self.level = "\t" if "\t" in margin(upper) + margin(lower) else "  " if narrow else "    "
        assigned = [name for name in _variables(self.above) if "=" in upper and re.search(_assigning(name), upper)]
        self.variables = {"T": assigned[:1]}
        self.variables["B"] = [name for name in _variables(self.below) if name not in assigned[:1]]
        self.variables["U"] = [
            name for name in _variables(self.above) if name not in assigned[:1] + self.variables["B"]
        ]

    def contexts(self) -> tuple[str, ...]:
        """The kind of line above, the kind below, how the one above starts, both kinds, and how both start."""
        upper, lower = (len(self.margins[side]) for side in "↑↓")
        above, below = _kind(self.above), f"{'<=>'[(upper <= lower) + (upper < lower)]} {_kind(self.below)}"
        starts = [" ".join(line.labels[:4]) for line in (self.above, self.below)]
        return f"{above} _", f"_ {below}", f"{starts[0]} ...", f"{above} _ {below}", " ... ".join(starts)

    def layout(self, inserted: str) -> Layout | None:
        """Nothing for prose, or for lines that are indented like neither neighbour."""
        texts = [text for text in inserted.split("\n") if tokenize(text, self.language)]
        lines = [Line(text.strip(), self.language) for text in texts]
        first = margin(texts[0]) if texts else None
        side = next((side for side, own in self.margins.items() if own == first), "")
        deeper = {margin(text) for text in texts} - {first}
        if not side or any(line.is_prose for line in lines) or len(deeper) > 1:
            return None
        if not all(each.startswith(self.margins[side]) for each in deeper):
            return None
        return list(zip([side, *("⇥" if margin(text) in deeper else "⏎" for text in texts[1:])], lines, strict=True))

    def indent(self, lines: list[tuple[str, str]]) -> str:
        """Lines that are placed as in `layout`, as they will stand in the file."""
        first = self.margins[lines[0][0]]
        return "\n".join(first + self.level * (word == "⇥") + text for word, text in lines)

    def abstract(self, layout: Layout) -> str | None:
        kinds = {name: kind for kind, names in self.variables.items() for name in names}
        names = {
            text for _, line in layout for text, label in zip(line.texts, line.labels, strict=True) if label == "$N"
        }
        words: list[str] = []
        holes: dict[str, str] = {}
        for word, line in layout:
            words.append(word)
            position = 0
            while position < len(line.texts):
                ends = [end for end in _chain(line, position) if "".join(line.texts[position:end]) in kinds]
                end = max(ends, default=position + 1)
                text, label = "".join(line.texts[position:end]), line.labels[position]
                if ends or label in ("$N", "$A", "$S", "$D"):
                    kind = kinds[text] if ends else "N" if text in names else label[1]
                    label = holes.setdefault(text, f"?{kind}{len(holes)}")
                elif label[0] in "$?" or not label.isascii():
                    return None
                words.append(label)
                position = end
        return " ".join(words) if len(holes) <= _MAX_HOLES and len(words) <= _MAX_WORDS else None

    def write(self, right: str, filled: dict[str, str]) -> str:
        side, _, rest = right.partition(" ")
        parts, blank = [side, *_BREAK.split(rest)], Line("", self.language)
        lines = (render(blank, [filled.get(word, word) for word in part.split()]) for part in parts[1::2])
        return self.indent(list(zip(parts[::2], lines, strict=True)))


def _assigning(name: str) -> str:
    return rf"^[^(=]*(?<![\w.]){re.escape(name)} *(:[^=]*)?=(?!=)"


def _kind(line: Line) -> str:
    if line.is_prose:
        return "text"
    opener = line.texts[0] if line.tokens[0].kind in ("keyword", "operator") else "=" * ("=" in line.texts)
    return f"{opener} {line.texts[-1] if line.texts[-1] in _OPEN_ENDS else ''}"


def _chain(line: Line, start: int) -> list[int]:
    """Where `a`, `a.b` and `a.b.c` end, if a name starts here."""
    ends: list[int] = []
    position = start
    if line.texts[start - 1 : start] != ["."]:
        while position < len(line.texts) and line.tokens[position].kind == "name":
            ends.append(position + 1)
            position = position + 2 if line.texts[position + 1 : position + 2] == ["."] else len(line.texts)
    return ends


def _variables(line: Line) -> list[str]:
    """The names and attributes that a line uses, without what it calls and the language's own."""
    found = (
        "".join(line.texts[start:end])
        for start in range(0 if line.is_prose else len(line.texts))
        for end in _chain(line, start)
        if line.labels[end - 1][0] == "$" and line.texts[end : end + 1] != ["("]
    )
    return list(dict.fromkeys(found))
