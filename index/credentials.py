"""Recognises text that looks like a credential, so that it is never stored."""

import re

_RUNS = bytes(ord("x") if chr(byte).isalnum() or chr(byte) in "_+/-" else ord(" ") for byte in range(256))
_NAMING = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"credential")
_CARRYING = (b"://", b"bearer ", b"basic ", b"-----begin", b"eyj")
_ISSUED = re.compile(
    r"""-----BEGIN[ A-Z]*PRIVATE\ KEY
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
    r"""(?:pass(?:word|wd|phrase)|_pass|pwd|secret|credentials?|(?:api|access|private|secret|signing|auth)[_-]?key)
        \w{0,20}["'\]]{0,2}(?::\ ?\w+)?\s*(?:==?|:|(?<=["']),)\s*[bru]?["'][^"'\s]{4,}["']
      | (?:token|auth|key)\w{0,20}["'\]]{0,2}(?::\ ?\w+)?\s*(?:==?|:|(?<=["']),)\s*
        [bru]?["'](?=[^"'\s]*\d)[^"'\s]{12,}["']
      | (?:password|passwd|secret|token|api[_-]?key)(?:=|:\ |\ is\ )(?=[a-z_-]*\d)[\w!@\#$%^&*-]{6,}(?:\s|$)""",
    re.VERBOSE,
)


def looks_secret(text: str) -> bool:
    # The patterns are slow, and plain searches rule out most text.
    lower = text.encode(errors="replace").lower()
    if any(map(lower.__contains__, _NAMING)) and _ASSIGNED.search(text.lower()):
        return True
    issued = b"x" * 20 in lower.translate(_RUNS) or any(map(lower.__contains__, _CARRYING))
    return issued and bool(_ISSUED.search(text))


def without_secrets(text: str) -> str:
    """The text without its lines that look like credentials."""
    if not looks_secret(text):
        return text
    return "\n".join(line for line in text.split("\n") if not looks_secret(line))
