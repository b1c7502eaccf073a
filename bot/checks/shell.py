"""Splits a shell script into its statements, and fills in the variables that are known."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bot.checks.expressions import LONGEST_TEXT, UNKNOWN

_SUBSTITUTION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|`[^`]*+`"
_TOKEN = re.compile(
    rf"""(?P<blank>[ \t]+|\\\n|\#.*)
    |(?P<document><<-?[ ]*["']?(?P<end>\w+)["']?(?s:.*?)(?:\n\s*(?P=end)$|\Z))
    |(?P<word>(?:\d?[<>]&|&>|'[^']*+'|"(?:{_SUBSTITUTION}|\\(?s:.)|[^"])*+"|{_SUBSTITUTION}|\$\{{[^}}]*+\}}|\\.|[^\s;&|()\\])++)
    |&&|\|\||(?s:.)""",
    re.VERBOSE | re.MULTILINE,
)
_VARIABLE = re.compile(r"""\\.|"|'|\$(?:(\w+|[@*])|\{(\w+|[@*])(?::?-([^{}$]*))?\})""")
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"$`\\]|\\.)*+"|\\.""")
_OPENING = {"if", "for", "while", "until", "case", "{"}
_CLOSING = {"fi", "done", "esac", "}"}
_LEADING = {"if", "while", "until", "then", "elif", "else", "do", "{", "!"}

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


@dataclass(frozen=True)
class Statement:
    text: str
    commands: tuple[tuple[str, ...], ...]
    """Every simple command in it, nested ones last, with its words as written."""
    operators: tuple[str, ...]
    """What joins them, with `if` for anything that branches or loops."""


def statements(script: str) -> Iterator[Statement]:
    """`a && b` counts as two."""
    commands: list[list[str]] = [[]]
    operators: list[str] = []
    depth = brackets = start = 0
    previous = ""
    script = f"{script[:LONGEST_TEXT]}\n"
    for found in _TOKEN.finditer(script):
        token = found[0]
        if found["blank"] or (token == "\n" and previous in ("|", "||")):
            if not previous:
                start = found.end()
            continue
        previous = token
        if found["word"] or found["document"]:
            if not commands[-1] and token in _OPENING | _CLOSING | _LEADING:
                depth += (token in _OPENING) - (token in _CLOSING)
                operators.append("if")
            else:
                commands[-1].append(token)
        elif token in ("\n", ";", "&&", "&") and depth <= 0 and brackets <= 0:
            if written := [tuple(words) for words in commands if words]:
                text = script[start : found.start()].strip()
                yield Statement(text, (*written, *_nested(written)), (*operators, *["&"] * (token == "&")))
            commands, operators, depth, brackets, start, previous = [[]], [], 0, 0, found.end(), ""
        else:
            # The patterns of a `case` close brackets that nothing opened.
            brackets = max(0, brackets + (token == "(") - (token == ")"))
            commands.append([])
            operators.append(token)


def _nested(commands: list[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    for word in (word for words in commands for word in words if not word.startswith(("'", "<<"))):
        for inner in re.findall(_SUBSTITUTION, word):
            for statement in statements(inner[2:-1] if inner[0] == "$" else inner[1:-1]):
                yield from statement.commands


def filled(text: str, variables: Mapping[str, str]) -> str:
    """A value that the shell would read as syntax, were it written there, stays a variable."""
    quote = ""

    def fill(found: re.Match[str]) -> str:
        nonlocal quote
        if found[0] in ("'", '"') and quote in ("", found[0]):
            quote = "" if quote else found[0]
        name = found[1] or found[2]
        if not name or quote == "'":
            return found[0]
        value = variables.get(name) if found[3] is None else variables.get(name) or found[3]
        return found[0] if value is None or re.search(r"""["'`$\\;&|<>()#\n]""", value) else value

    if "@" in variables:
        text = re.sub(r'"\$(@|\{@\})"', "$@", text)
    text = _VARIABLE.sub(fill, text)
    return text if len(text) <= LONGEST_TEXT else UNKNOWN


def variables_in(text: str) -> set[str]:
    """Those that it reads and does not set."""
    read = re.findall(r"\$\{?([A-Za-z_]\w*)", re.sub(r"'[^']*+'", "", text))
    return set(read) - set(re.findall(r"\b(\w+)(?:=| in )", text)) - set(re.findall(r"\bread (?:-r )?(\w+)", text))


def is_literal(word: str) -> bool:
    return not re.search(r"[$`*?<>]|\{.*,|^~", _QUOTED.sub("", word))


def unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:
        return word
