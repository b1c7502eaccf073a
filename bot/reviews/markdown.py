"""Keeps untrusted text as text. Inside code, GitHub makes no mention, link, image or command of it."""

import re
from collections.abc import Callable, Sequence

MOST_LISTED = 10

# Control characters, lone surrogates, and the marks that reorder text on screen.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def code(text: str, limit: int = 300) -> str:
    text = _shortened(" ".join(UNPRINTABLE.sub(" ", text).split()), limit) or " "
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def block(text: str, language: str = "text", limit: int = 4000) -> str:
    # A diff needs its CRs, and before a line feed they show as nothing.
    shown = _shortened("\r\n".join(UNPRINTABLE.sub("\ufffd", part) for part in text.split("\r\n")), limit)
    return fence(shown.removesuffix("\n") + "\n", language)


def fence(lines: str, language: str) -> str:
    """Holds whole lines exactly as they are."""
    ticks = _ticks(lines, 3)
    return f"{ticks}{language}\n{lines}{ticks}"


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def listed(heading: str, items: Sequence[str], show: Callable[[str], str] = code) -> str:
    more = [f"- and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n".join([heading, *(f"- {show(item)}" for item in items[:MOST_LISTED]), *more]) if items else ""


def folded(title: str, markdown: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{markdown}\n\n</details>"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
