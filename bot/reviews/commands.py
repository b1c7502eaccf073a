"""Finds the `/sargam` command in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt

from worker.contract.request import Place

LONGEST_HINT = 2000
COMMAND = re.compile(r"/sargam(?:\s+(\S+)\s*(.*))?", re.IGNORECASE)
PLACE = re.compile(r"`?(?:\./)?([^\s`]+):(\d{1,9})(?:-(\d{1,9}))?`?(?:\s+|$)")
QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|code|pre)\b", re.IGNORECASE)

# Without these rules `__init__.py` and `a[0](b)` reach the command as they were typed.
MARKDOWN = MarkdownIt().disable(["emphasis", "link", "image", "autolink", "escape", "entity"])


@dataclass(frozen=True)
class Command:
    verb: Literal["fix", "apply", "stop", "help"]
    at: Place | None = None
    hint: str = ""
    unknown: str = ""
    """What was typed, where that was no command of ours. It is answered with the help."""


def command_in(body: str) -> Command | None:
    """The first line that starts with `/sargam`, outside quotes and code."""
    if "/sargam" not in body.lower():
        return None
    found = next(filter(None, map(COMMAND.fullmatch, _own_lines(body))), None)
    if found is None:
        return None
    verb, rest = (found[1] or "help").lower(), found[2] or ""
    match verb:
        case "fix" if place := PLACE.match(rest):
            at = Place(place[1], int(place[2]), int(place[3]) if place[3] else None)
            return Command("fix", at, rest[place.end() :][:LONGEST_HINT])
        case "fix":
            return Command("fix", hint=rest[:LONGEST_HINT])
        case "apply" | "stop" | "help" if not rest:
            return Command(verb)
    return Command("help", unknown=found[0])


def without_commands(body: str) -> str:
    return " ".join(line.strip() for line in body.splitlines() if not COMMAND.fullmatch(line.strip())).strip()


def _own_lines(body: str) -> Iterator[str]:
    quoted = 0
    for block in MARKDOWN.parse(body):
        line = ""
        for token in block.children or [block]:
            if token.type in ("html_block", "html_inline"):
                quoted = max(0, quoted + sum(-1 if slash else 1 for slash in QUOTING_TAG.findall(token.content)))
            # Level 1 is a paragraph of the comment itself, rather than of a quote or a list.
            if block.type != "inline" or block.level != 1 or quoted:
                continue
            if token.type in ("softbreak", "hardbreak"):
                yield line.strip()
                line = ""
            else:
                line += f"{token.markup}{token.content}{token.markup}"
        yield line.strip()
