"""Keeps untrusted text as text. Inside code, GitHub makes no mention, link, image or command of it."""

import re

# Control characters, lone surrogates, and the marks that reorder text on screen.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def code(text: str, limit: int = 300) -> str:
    text = _shortened(" ".join(UNPRINTABLE.sub(" ", text).split()), limit) or " "
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "text", limit: int = 4000) -> str:
    shown = _shortened(UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n")), limit)
    return fence(shown.removesuffix("\n") + "\n", language)


def fence(lines: str, language: str) -> str:
    """Holds whole lines exactly as they are."""
    ticks = _ticks(lines, 3)
    return f"{ticks}{language}\n{lines}{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
