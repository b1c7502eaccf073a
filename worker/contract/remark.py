"""Reads a reviewer's remark: the code that it quotes, and what it asks to have done with it."""

import re
from dataclasses import dataclass
from functools import lru_cache

_FENCE = re.compile(r"```[ \t]*\w*\r?\n(.*?)```", re.DOTALL)
_BRACKETS = r"(?:\((?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*\))"
_BARE = re.compile(rf"(?<![\w/@#])(?:new )?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|{_BRACKETS})*")
_CODELIKE = re.compile(r"[a-z][A-Z]|\w_|_\w|\w\.\w\w|\w\(|^[A-Z]{4,}$")
_TERM = r"""(?:`([^`\n]+)`|["']([\w.]+)["']|([\w.]*\w(?:\(\))?|[-+*/<>=!%&|]+))"""
_OLD_THEN_NEW = re.compile(
    rf"\b(?:replace|rename|change|swap) (?:this |the )?{_TERM} (?:with|to|by|into|for) {_TERM}"
    rf"|\bs/{_TERM}/{_TERM}|^{_TERM} *(?:-+>|=>|→) *{_TERM}|{_TERM} should (?:be|read) {_TERM}(?! \w)",
    re.IGNORECASE,
)
_NEW_THEN_OLD = re.compile(rf"{_TERM},? (?:here )?(?:instead of|rather than|in place of|not) (?:an? )?{_TERM}", re.I)
_NEW_NAME = re.compile(
    rf"\b(?:renam\w+(?: \S+){{0,2}} (?:to|as)|(?:call|name) (?:it|this)|be (?:named|called)) {_TERM}(?!\w| \w)", re.I
)
_UNWANTED = re.compile(
    r"\b(remov|delet|drop|get rid|unnecessar|unneeded|redundant|useless|superfluous|unused|leftover|no need|without)"
    r"|(\bnot|n't|\bdont|no longer)( \w+){0,2} (need|necessary|required|have to|be here)"
    r"|\b(do|did) (we|you)( \w+)? need|\b(is|are)( \w+){1,3} (needed|necessary|required)",
    re.IGNORECASE,
)
_PROPOSING = re.compile(
    r"\b(us(e|ing)|be|to|just|try|maybe|perhaps|about|not|meant?|with|as|call|write|do|is|read)[:,]?\s+(`|\w+[A-Z(._])"
)


@dataclass(frozen=True)
class Remark:
    terms: tuple[str, ...]
    """What stands in backticks, or looks like code without them."""
    blocks: tuple[str, ...]
    replacements: tuple[tuple[str, str], ...]
    """Old and new, where it says outright that one is to become the other."""
    new_name: str
    unwanted: bool
    """Whether it says that something is not needed."""
    proposes: bool
    """Whether it puts its code forward, as opposed to asking or telling about it."""
    words: tuple[str, ...]
    """Those outside the code."""


@lru_cache(maxsize=8)
def read_remark(message: str) -> Remark:
    prose = re.sub(r"!\[.*?\]|https?://\S+", " ", _FENCE.sub(" ", message[:4000]))
    quoted = [span.strip() for span in re.findall(r"`+([^`]+)`+", prose)]
    bare = filter(_CODELIKE.search, _BARE.findall(re.sub(r"`+[^`]+`+", " ", prose)))
    forwards, backwards = (
        [tuple(filter(None, found)) for found in pattern.findall(prose)] for pattern in (_OLD_THEN_NEW, _NEW_THEN_OLD)
    )
    words = tuple(re.findall(r"[a-z']+", re.sub(r"`[^`]*[^\w`][^`]*`", " ", prose).lower()))
    return Remark(
        terms=tuple(dict.fromkeys(term for term in (*quoted, *bare) if term and "\n" not in term))[:8],
        blocks=tuple(_FENCE.findall(message)),
        replacements=(*((old, new) for old, new in forwards), *((old, new) for new, old in backwards)),
        new_name=next(("".join(found) for found in _NEW_NAME.findall(prose)), ""),
        unwanted=bool(_UNWANTED.search(prose)),
        proposes=bool(_PROPOSING.search(prose)) or len(words) < 4,
        words=words,
    )
