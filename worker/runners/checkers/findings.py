"""Reads findings out of what checkers print. Tools share a few layouts, so these go by layout and not by tool."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from worker.contract.check import Finding
from worker.runners.traces import Paths

UNFORMATTED = "is not formatted"

_PLACE = r"(?P<file>[^\s:][^\n:]{0,400}?)[:(](?P<line>\d{1,7})(?:[:,](?P<column>\d{1,7}))?\)?"
_LAYOUTS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # rustc, ruff, ty
        rf"^(?P<message>\w.*)\n *--> {_PLACE}$(?P<more>(?:\n(?:[ \d].*|\.\.\..*|help.*|note.*))*)",
        # flake8, pylint, mypy, pyright, tsc, go vet, codespell
        rf"^(?:vet: |  (?=/)|\[error\] )?{_PLACE}(?::| -) (?P<message>.*)(?P<more>(?:\n[ \xa0]+[^/\s].*){{0,9}})",
        # Biome
        r"^(?P<file>\S[^\n:]{0,400}?)(?::(?P<line>\d{1,7}):(?P<column>\d{1,7}))? (?P<code>[\w/]+)"
        r" +(?:FIXABLE +)?━+\n\n  (?P<message>.*)",
        # GitHub's annotations
        r"^::(?P<level>error|warning) (?:title=(?:\w+ \()?(?P<code>[^,)]*)\)?,)?file=(?P<file>[^,\n]+),"
        r"line=(?P<line>\d{1,7})(?:.*?,col=(?P<column>\d{1,7}))?.*?::(?:\S+:\d+:\d+: )?(?P<message>.*)",
        # What a formatter cannot parse
        r"^(?:error: (?:cannot (?:format|parse:)|Failed to parse)|\[error\]) (?P<file>[^\n:]+):(?=(?P<message>.*))"
        r".*?(?P<line>\d{1,7}):\d+",
    )
]
_LISTING = re.compile(r"^(?P<file>\S.*?):?\n(?P<rows>(?: +\d+:\d+ .*\n(?:(?! +\d+:\d+ ).+\n)*)+)", re.MULTILINE)
"""ESLint's."""
_ROW = re.compile(r"^ +(?P<line>\d{1,7}):(?P<column>\d{1,7}) +(?P<message>.*)", re.MULTILINE)
_UNFORMATTED = re.compile(
    r"^(?:[Ww]ould reformat:? (.+)|ERROR: (.+) Imports are incorrectly.*|\[warn\] (.+)|Diff in (.+?)(?: at line |:)\d+:"
    r"|\+\+\+ (?:b/)?(.+?)(?::after)?(?:\t.*)?)$",
    re.MULTILINE,
)
_CODE = re.compile(
    r"\A(?:error )?([A-Z]+\d+)\b|\A(?:error|warning)\[([\w-]+)\]|\A([a-z]+(?:-[a-z]+)+|unformatted): "
    r"|\A.*  \[([a-z-]+)\]$"
    r"|\((report\w+)\)$|\A(?:error|warning) .*\S  +([\w@/-]+)$|index\.html#(\w+)|#\[(?:warn|deny|allow)\((\w+)\)",
    re.MULTILINE,
)
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\]8;[^\x1b]*\x1b\\|\(B)")


def readable(output: str) -> str:
    """Without colours and links, and with lines short enough to keep the patterns quick."""
    return "".join(f"{line[:2000].rstrip()}\n" for line in _ESCAPES.sub("", output).split("\n"))


def read_findings(output: str, paths: Paths, lists_files: bool, strict: bool) -> list[Finding]:
    """Unless the check is `strict`, warnings count only if there is nothing else."""
    errors: list[Finding] = []
    warnings: list[Finding] = []
    for fields in _matches(output):
        message = fields["message"].strip()
        if not (path := paths.find(fields["file"])) or re.match(r"note\b|information\b|[iℹ] ", message):  # noqa: RUF001
            continue
        warns = fields.get("level") == "warning" or re.match(r"warning\b|[!⚠] ", message)
        message = (unquote(message) if "level" in fields else message.lstrip("×✖!⚠ ")) + fields.get("more", "")  # noqa: RUF001
        code = fields.get("code") or ("".join(found.groups("")) if (found := _CODE.search(message)) else "")
        message = re.sub(r"(?<=\S)   +", "  ", message.replace(" [*] ", " ", 1))[:2000]
        finding = Finding(path, int(fields["line"] or 0), code, message, int(fields["column"] or 0))
        unformatted = code in ("unformatted", "format")
        (warnings if warns and not strict else errors).append(_unformatted(path) if unformatted else finding)
    names = ["".join(groups) for groups in _UNFORMATTED.findall(output)] + (output.split("\n") if lists_files else [])
    errors += (_unformatted(path) for name in dict.fromkeys(names) if (path := paths.find(name)))
    return list(dict.fromkeys(errors or warnings))


def _unformatted(path: str) -> Finding:
    return Finding(path, 0, "format", UNFORMATTED)


def _matches(output: str) -> Iterator[dict[str, str]]:
    for layout in _LAYOUTS:
        yield from ({"column": "", **each.groupdict("")} for each in layout.finditer(output))
    for listing in _LISTING.finditer(output):
        yield from ({"file": listing["file"], **row.groupdict()} for row in _ROW.finditer(listing["rows"]))
