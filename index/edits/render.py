"""Writes an edited line: the line's own spacing where two tokens were neighbours before, the usual elsewhere."""

from collections.abc import Sequence

from index.edits.spans import CLOSERS, CONSTANTS, Line
from index.languages import Language

Piece = int | str
"""One of the line's own tokens, by position, or the text of a new one."""

_PREFIXES = frozenset({"-", "+", "*", "**", "~", "@", "!", "&", "++", "--", "..."})
_TIGHT = frozenset({"::", "?.", "..", "..="})
_COMPARISONS = frozenset({"==", "!=", "===", "!==", "<", "<=", ">", ">="})


def render(line: Line, pieces: Sequence[Piece]) -> str:
    tokens, source = line.tokens, line.text
    texts = [line.texts[piece] if isinstance(piece, int) else piece for piece in pieces]
    places = _places(line, pieces)
    parts = texts[:1]
    for i in range(1, len(pieces)):
        last, this = places[i - 1], places[i]
        if last is not None and this == last + 1:
            parts.append(source[tokens[last].end : tokens[this].start])
        elif _spaced(texts, i, line.language):
            parts.append(" ")
        parts.append(texts[i])
    return "".join(parts) + source[tokens[-1].end if tokens else 0 :]


def _places(line: Line, pieces: Sequence[Piece]) -> list[int | None]:
    """Where each piece stood. A new token that stands in for one of its own kind takes that one's place."""
    places = [piece if isinstance(piece, int) else None for piece in pieces]
    bounds = [-1, *places, len(line.tokens)]
    for i, piece in enumerate(pieces):
        previous, following = bounds[i], bounds[i + 2]
        if isinstance(piece, str) and previous is not None and following == previous + 2:
            old = line.texts[previous + 1]
            if {old, piece} <= _COMPARISONS or (_is_word(old, line.language) and _is_word(piece, line.language)):
                places[i] = previous + 1
    return places


def _is_word(text: str, language: Language) -> bool:
    return text.isidentifier() and ends_operand(text, language)


def _spaced(texts: list[str], i: int, language: Language) -> bool:
    last, this = texts[i - 1], texts[i]
    if last in CLOSERS or this in (")", "]", "}", ",", ":", ";") or last in _TIGHT or this in _TIGHT:
        return False
    if last == ".":
        return this == "import"
    if this in ("(", "[", ".", "++", "--", "!"):
        if ends_operand(last, language) or last == "!":
            return False
    elif this == "=" and _is_argument(texts, i, language):
        return False
    if last == ":":
        return _bracket(texts, i) != "["
    if last == "=":
        return not _is_argument(texts, i, language)
    if last == "..." != language.spread:
        return True
    return not (last in _PREFIXES and (i < 2 or not ends_operand(texts[i - 2], language)))


def _is_argument(texts: list[str], i: int, language: Language) -> bool:
    """Whether the `=` here gives a keyword argument, which Python writes without spaces."""
    return language.keyword_arguments and _bracket(texts, i) == "("


def ends_operand(text: str, language: Language) -> bool:
    if text in language.keywords:
        return language.synonyms.get(text, text) in CONSTANTS
    return text[-1].isalnum() or text[-1] in "_)]}'\"`"


def _bracket(texts: list[str], position: int) -> str:
    """The innermost bracket that is open here. A line that ends in a comma or closes a call is inside one."""
    depth = 0
    for text in reversed(texts[:position]):
        depth += (text in (")", "]", "}")) - (text in CLOSERS)
        if depth < 0:
            return text
    return "(" if texts[-1] == "," or texts.count(")") > texts.count("(") else ""
