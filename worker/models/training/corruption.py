"""Plants the small mistakes that people make in a correct line, which gives the editor endless bugs to practise on.

Each kind of mistake lists its chances in a line as `(start, end, replacement)`.
"""

import keyword
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from rapidfuzz import fuzz, process

Words = tuple[str, ...]
Chances = Iterator[tuple[int, int, Sequence[str]]]

_CONFUSED = [
    group.split(",")
    for group in (
        *("<,<=,>,>=,==,!=", "<,<=", ">,>=", "==,!=", "+,-", "+,-,*,/,//,%,**", "/,//", "&,|,^", "<<,>>"),
        *("=,+=,-=,|=,*=", "and,or", "True,False", "True,False,None", "is,==", "in,==", "if,elif", "if,while"),
        *("break,continue,pass,return", "return,yield", "return,raise", "min,max", "any,all", "append,extend,add"),
        *("list,tuple,set,dict,sorted", "int,float,str,bool", "str,repr,bytes", "keys,values,items", "self,cls"),
        *("startswith,endswith", "strip,lstrip,rstrip", "split,rsplit", "find,rfind,index", "lower,upper", "get,pop"),
        *("encode,decode", "match,search", "isinstance,issubclass", "getattr,hasattr", "0,1", "0,1,2"),
        "Exception,ValueError,TypeError,KeyError,IndexError,AttributeError,OSError,RuntimeError",
    )
]
_SWAPS = {
    word: [other for g in _CONFUSED if word in g for other in g if other != word] for g in _CONFUSED for word in g
}
_ARITHMETIC = {"+", "-", "*", "/", "//", "%", "&", "|"}
_COMPARISONS = {"<", "<=", ">", ">=", "==", "!=", "in"}
_OPENING, _CLOSING = "([{", ")]}"
_CLAUSE_ENDS = {"and", "or", ":", ",", "if", "else", "for", "="}


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def _is_string(word: str) -> bool:
    return len(word) > 1 and word[-1] in "'\""


def _ends_value(word: str) -> bool:
    return word in _CLOSING or word[0].isdigit() or _is_name(word) or _is_string(word)


class _Line:
    def __init__(self, words: Words, nearby: Words, rng: random.Random) -> None:
        self.words, self.nearby, self.rng = words, (*nearby, *words), rng
        self.previous = ("\n", *words)
        self.closers: dict[int, int] = {}
        opened = []
        for at, word in enumerate(words):
            if word in _OPENING:
                opened.append(at)
            elif word in _CLOSING and opened:
                self.closers[opened.pop()] = at

    @cached_property
    def names(self) -> dict[bool, list[str]]:
        """The attributes (True) and the variables (False) nearby, as often as they occur."""
        names: dict[bool, list[str]] = {True: [], False: []}
        for previous, word in pairwise(("", *self.nearby)):
            if _is_name(word) and word != "self":
                names[previous == "."].append(word)
        return names

    def any_name(self, attribute: bool = False) -> str:
        return self.rng.choice(self.names[attribute] or ["value"])

    def until(self, start: int, stops: set[str]) -> int:
        """Where the first stop, or the bracket round `start`, comes."""
        while start < len(self.words) and self.words[start] not in stops and self.words[start] not in _CLOSING:
            start = self.closers.get(start, start) + 1
        return start

    def values(self) -> Iterator[tuple[int, int]]:
        """Each name or literal with all the attributes, calls and subscripts that follow it."""
        for start, word in enumerate(self.words):
            if _ends_value(word) and word not in _CLOSING and self.previous[start] not in (".", "def", "class"):
                end = start + 1
                while end < len(self.words) - 1 and (self.words[end] == "." or end in self.closers):
                    end = self.closers.get(end, end + 1) + 1
                if self.words[end : end + 1] != ("=",):
                    yield start, end

    def items(self) -> Iterator[list[tuple[int, int]]]:
        """The comma-separated parts inside each pair of brackets."""
        for opening, closing in self.closers.items():
            parts, start = [], opening + 1
            while start < closing:
                parts.append((start, self.until(start, {","})))
                start = parts[-1][1] + 1
            yield parts


def _wrong_name(line: _Line) -> Chances:
    places = [at for at, word in enumerate(line.words) if _is_name(word) and word != "self"]
    if places and line.previous[at := line.rng.choice(places)] not in ("def", "class"):
        pool = [name for name in line.names[line.previous[at] == "."] if name != line.words[at]]
        if line.rng.random() < 0.4:
            pool = [
                name for name, _, _ in process.extract(line.words[at], sorted(set(pool)), scorer=fuzz.ratio, limit=2)
            ]
        yield from ((at, at + 1, [name]) for name in pool)


def _misspelt(line: _Line) -> Chances:
    for at, word in enumerate(line.words):
        if _is_name(word) and len(word) > 3:
            cut = line.rng.randrange(1, len(word) - 1)
            slips = (word[:cut] + word[cut + 1 :], word[:cut] + word[cut + 1] + word[cut] + word[cut + 2 :])
            variants = (*slips, word + "s", word[:-1], "_" + word, word.lstrip("_"), word.rpartition("_")[0])
            yield from ((at, at + 1, [variant]) for variant in variants if _is_name(variant))


def _confused(line: _Line) -> Chances:
    for at, word in enumerate(line.words):
        is_unary = word in _ARITHMETIC and not _ends_value(line.previous[at])
        is_loop = word == "in" and "for" in line.words[:at]
        is_plain = word in ("=", "if", "return", "self")
        if word in _SWAPS and not is_unary and not is_loop and (not is_plain or (at < 4 and line.rng.random() < 0.06)):
            yield at, at + 1, [line.rng.choice(_SWAPS[word])]


def _wrong_literal(line: _Line) -> Chances:
    for at, word in enumerate(line.words):
        if word.isascii() and word.isdigit():
            yield at, at + 1, [str(abs(int(word) + line.rng.choice((-1, 1))))]
        elif _is_string(word):
            yield at, at + 1, [line.rng.choice([other for other in line.nearby if _is_string(other)])]


def _wrong_value(line: _Line) -> Chances:
    for start, end in line.values():
        if end - start <= 6:
            yield start, end, [line.rng.choice([line.any_name(), line.any_name(), line.rng.choice(("None", "0", "1"))])]


def _negation(line: _Line) -> Chances:
    for at, word in enumerate(line.words):
        if word == "not" or (word == "-" and not _ends_value(line.previous[at])):
            yield at, at + 1, []
        elif word in ("if", "elif", "while", "and", "or", "is") and line.words[at + 1 : at + 2] != ("not",):
            if word == "is" or line.rng.random() < 0.4:
                yield at + 1, at + 1, ["not"]
        elif word == "in" and line.previous[at] != "not" and "for" not in line.words:
            yield at, at, ["not"]


def _truthiness(line: _Line) -> Chances:
    for start, end in line.values():
        if line.words[end : end + 3] == ("is", "not", "None"):
            yield end, end + 3, []
        elif line.words[end : end + 2] == ("is", "None"):
            yield start, end + 2, ["not", *line.words[start:end]]


def _missing_item(line: _Line) -> Chances:
    for parts in line.items():
        for index, (start, end) in enumerate(parts):
            yield (start - 1, end, []) if index else (start, parts[1][0] if parts[1:] else end, [])


def _extra_item(line: _Line) -> Chances:
    for opening, closing in line.closers.items():
        if line.words[opening] == "(":
            yield closing, closing, [","] * (closing > opening + 1) + [line.any_name()]


def _swapped(line: _Line) -> Chances:
    values = list(line.values())
    pairs = [pair for parts in line.items() for pair in pairwise(parts)]
    pairs += [
        (a, b)
        for a in values
        for b in values
        if b[0] == a[1] + 1 and line.words[a[1]] in ("-", "+", "/", "%", "<", ">", "in", ",")
    ]
    for (start, middle), (second, end) in pairs:
        if "=" not in line.words[start:end]:
            yield start, end, [*line.words[second:end], *line.words[middle:second], *line.words[start:middle]]


def _missing_call(line: _Line) -> Chances:
    for start, end in line.values():
        for opening, closing in line.closers.items():
            if closing == end - 1 and start < opening < closing - 1 and line.words[opening] == "(" and start:
                yield start, end, line.words[opening + 1 : line.until(opening + 1, {",", "for"})]


def _extra_call(line: _Line) -> Chances:
    for start, end in line.values():
        yield (
            start,
            end,
            [line.rng.choice(("str", "list", "len", "int", line.any_name())), "(", *line.words[start:end], ")"],
        )
        yield end, end, line.rng.choice([["(", ")"], [".", line.any_name(attribute=True)], ["[", "0", "]"]])
        if _is_name(line.words[start]) and line.words[start] != "self":
            yield start, start, ["self", "."]


def _missing_trailer(line: _Line) -> Chances:
    for at, word in enumerate(line.words[:-1]):
        if word == "." and at:
            yield at, line.closers.get(at + 2, at + 1) + 1, []
            if _is_name(line.words[at - 1]) and line.previous[at - 1] != ".":
                yield at - 1, at + 1, []
        elif at in line.closers and _ends_value(line.previous[at]) and (word == "[" or line.closers[at] == at + 1):
            yield at, line.closers[at] + 1, []


def _unguarded_lookup(line: _Line) -> Chances:
    for opening, closing in line.closers.items():
        first = line.until(opening + 1, {","})
        if line.words[max(0, opening - 2) : opening] == (".", "get"):
            yield opening - 2, closing + 1, ["[", *line.words[opening + 1 : first], "]"]
        elif line.previous[opening] == "getattr" and first + 1 < closing and _is_name(line.words[first + 1][1:-1]):
            yield opening - 1, closing + 1, [*line.words[opening + 1 : first], ".", line.words[first + 1][1:-1]]


def _missing_clause(line: _Line) -> Chances:
    for at, word in enumerate(line.words):
        if word in ("and", "or") and at:
            yield at, line.until(at + 1, _CLAUSE_ENDS), []
        elif word == "if" and at:
            yield at, line.until(at + 1, {",", ":", "for"}), []
        if word in ("if", "elif", "while", "return", "="):
            end = line.until(at + 1, _CLAUSE_ENDS)
            if line.words[end : end + 1] in (("and",), ("or",)):
                yield at + 1, end + 1, []


def _extra_clause(line: _Line) -> Chances:
    if line.words[0] in ("if", "elif", "while") and line.words[-1] == ":":
        end = len(line.words) - 1
        yield end, end, [line.rng.choice(("and", "or")), *["not"] * (line.rng.random() < 0.3), line.any_name()]


def _missing_term(line: _Line) -> Chances:
    for start, end in line.values():
        if line.previous[start] in _ARITHMETIC and _ends_value(line.previous[start - 1]):
            yield start - 1, end, []
        if end + 1 < len(line.words) and line.words[end] in _ARITHMETIC and line.rng.random() < 0.4:
            yield start, end + 1, []


def _off_by_one(line: _Line) -> Chances:
    for start, end in line.values():
        counts = line.previous[start] in _COMPARISONS - {"in"} or line.previous[start] in ("[", ":")
        if (counts or "range" in line.words[:start] or line.words[start] == "len") and not _is_string(
            line.words[start]
        ):
            yield end, end, [line.rng.choice("+-"), "1"]


def _missing_token(line: _Line) -> Chances:
    for at, word in enumerate(line.words):
        if word in ("return", "await", "raise", "*", "**", ":", ",", ")"):
            yield at, at + 1, []


_MISTAKES: dict[Callable[[_Line], Chances], float] = {
    _wrong_name: 12,
    _misspelt: 1.5,
    _confused: 22,
    _wrong_literal: 4,
    _wrong_value: 3,
    _negation: 10,
    _truthiness: 25,
    _missing_item: 7,
    _extra_item: 1.5,
    _swapped: 9,
    _missing_call: 7,
    _extra_call: 2,
    _missing_trailer: 7,
    _unguarded_lookup: 15,
    _missing_clause: 40,
    _extra_clause: 3,
    _missing_term: 25,
    _off_by_one: 5,
    _missing_token: 1,
}
_ATTEMPTS = 4


def corrupt(words: Words, nearby: Words, rng: random.Random) -> Words:
    """The line with one mistake, drawing on the tokens nearby. A line that offers few chances may come back whole."""
    line = _Line(words, nearby, rng)
    for mistake in rng.choices(list(_MISTAKES), list(_MISTAKES.values()), k=_ATTEMPTS):
        if chances := list(mistake(line)):
            start, end, replacement = rng.choice(chances)
            return (*words[:start], *replacement, *words[end:]) or words
    return words
