"""Recognises text that looks like a credential, so that it is never stored."""

import re
from collections.abc import Iterator

_RUNS = bytes(ord("x") if chr(byte).isalnum() or chr(byte) in "_+/-" else byte for byte in range(256))
_NAMING = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"credential")
_CARRYING = (b"://", b"bearer ", b"basic ", b"-----begin", b"eyj")
_LONG_RUN = (b"x" * 20,)
_ISSUED = re.compile(
    rb"""-----BEGIN[ A-Z]*PRIVATE\ KEY
      | ://[^\s/:@]*:[^\s/@{}%$<]{3,}@
      | (?<![A-Za-z0-9])(?:
        (?:AKIA|ASIA)[0-9A-Z]{16}
      | (?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|sk-|AIza|hf_|pypi-|npm_)
        (?=[\w-]*[0-9A-Z])[\w-]{20}
      | eyJ[\w-]{8,}\.[\w-]{8}
      | (?i:bearer|basic)\ (?=[\w.+/=-]*\d)[\w.+/=-]{12}
      | (?=[A-Za-z0-9+/]{32})(?=[\w+/]{0,64}\d[A-Za-z]+\d)[\w+/]{0,64}[a-z][A-Z]+\d)""",
    re.VERBOSE,
)
_ASSIGNED = re.compile(
    rb"""(?:pass(?:word|wd|phrase)|_pass|pwd|secret|credentials?|(?:api|access|private|secret|signing|auth)[_-]?key)
        \w{0,20}["'\]]{0,2}(?::\ ?\w+)?\s*(?:==?|:|(?<=["']),)\s*[bru]?["'][^"'\s]{4,}["']
      | (?:token|auth|key)\w{0,20}["'\]]{0,2}(?::\ ?\w+)?\s*(?:==?|:|(?<=["']),)\s*
        [bru]?["'](?=[^"'\s]*\d)[^"'\s]{12,}["']
      | (?:password|passwd|secret|token|api[_-]?key)(?:=|:\ |\ is\ )(?=[a-z_-]*\d)[\w!@\#$%^&*-]{6,}(?:\s|$)""",
    re.VERBOSE,
)


def looks_secret(text: str) -> bool:
    return any(_secrets(text))


def without_secrets(text: str) -> str:
    """The text without its lines that look like credentials."""
    cut = {text.count("\n", 0, at) for match in _secrets(text) for at in (match.start(), match.end() - 1)}
    return "\n".join(line for n, line in enumerate(text.split("\n")) if n not in cut) if cut else text


def _secrets(text: str) -> Iterator[re.Match[bytes]]:
    """The patterns are slow, so they see only the lines that a plain search picks out."""
    # One byte for each character keeps the offsets.
    exact = text.encode("ascii", "replace")
    lower = exact.lower()
    for start, end in _lines_with(_NAMING, lower):
        yield from _ASSIGNED.finditer(lower, start, end)
    for start, end in _lines_with(_CARRYING, lower) | _lines_with(_LONG_RUN, lower.translate(_RUNS)):
        yield from _ISSUED.finditer(exact, start, end)


def _lines_with(needles: tuple[bytes, ...], text: bytes) -> set[tuple[int, int]]:
    """A line that ends where a value is due takes in the next."""
    found = set()
    for needle in needles:
        at = text.find(needle)
        while at >= 0:
            end = text.find(b"\n", at) + 1 or len(text)
            following = text[at:end].rstrip().endswith((b"=", b":", b","))
            found.add((text.rfind(b"\n", 0, at) + 1, text.find(b"\n", end) + 1 or len(text) if following else end))
            at = text.find(needle, end)
    return found
