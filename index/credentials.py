"""Recognises text that looks like a credential, so that it is never stored."""

import re

# Most text holds none of these, and looking for them costs a tenth of the full patterns.
_HINT = re.compile(r"pass|pwd|secret|token|key|auth|credential|bearer|://|[\w+/-]{20}")
_ISSUED = re.compile(
    r"""-----BEGIN[ A-Z]*PRIVATE\ KEY
      | \b(?:AKIA|ASIA)[0-9A-Z]{16}
      | \b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|sk-|AIza|hf_|pypi-|npm_)
        (?=[\w-]*[0-9A-Z])[\w-]{20}
      | \beyJ[\w-]{8,}\.[\w-]{8}
      | ://[^\s/:@]*:[^\s/@{}%$<]{3,}@
      | (?i:bearer|basic)\ (?=[\w.+/=-]*\d)[\w.+/=-]{12}
      | (?<![\w+/])(?=[\w+/]*\d[A-Za-z]+\d)(?=[\w+/]*[a-z][A-Z]+\d)[A-Za-z0-9+/]{32}""",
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
    lower = text.lower()
    return bool(_HINT.search(lower) and (_ISSUED.search(text) or _ASSIGNED.search(lower)))


def without_secrets(text: str) -> str:
    """The text without its lines that look like credentials."""
    if not looks_secret(text):
        return text
    return "\n".join(line for line in text.split("\n") if not looks_secret(line))
