"""Sargam's own ruff, for what flake8 and pylint only report, and for fixes that the project's ruff calls unsafe.

It reads standard input alone, with none of the project's settings, and runs none of its code.
"""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from ruff import find_ruff_bin

from index.languages import PYTHON
from index.parsing.source import Edit, Source
from worker.contract.check import Finding

_RULES = re.compile(
    r"E2\d\d|E30\d|E401|E502|E703|E71[34]|W29[123]|W391|W605|F401|F541|F811|F841|B007|RUF013|RUF059|ANN204"
    r"|D2(0[0-24]|09|10)|D30[01]|D4(03|1[0-3])|COM81[29]"
)
"""Those whose fix depends on no setting and no version of Python."""
_ALIASES = {
    "C0303": "W291 W293",
    "C0304": "W292",
    "C0305": "W391",
    "C0410": "E401",
    "W0404": "F811",
    "W0611": "F401",
    "W0612": "F841 B007",
    "W1309": "F541",
    "W1401": "W605",
    "C812": "COM812",
    "C819": "COM819",
}
_NEAR = 1
"""Tools disagree on whether blank lines are reported at themselves or at what follows."""


def fix_as_ruff(source: Source, findings: Sequence[Finding]) -> Iterator[list[Edit]]:
    wanted = {
        (code, line)
        for finding in findings
        for code in _ALIASES.get(finding.code, finding.code).split()
        # What a package's `__init__` imports is there for others.
        if _RULES.fullmatch(code) and not (code == "F401" and source.path.endswith("__init__.py"))
        for line in _around(source, finding.line, code)
    }
    if source.language is not PYTHON or not wanted:
        return
    whole, selected = "\n".join([*source.lines, ""]), ",".join({code for code, _ in wanted} - {"W292"})
    said = _ruff(whole, "check", "--preview", "--select", selected, "--output-format", "json") if selected else ""
    starts = [0, *accumulate(len(line) + 1 for line in source.lines)]
    splices = {
        (
            *(starts[edit[end]["row"] - 1] + edit[end]["column"] - 1 for end in ("location", "end_location")),
            edit["content"],
        )
        for each in json.loads(said or "[]")
        if each["fix"] and (each["code"], each["location"]["row"]) in wanted
        for edit in each["fix"]["edits"]
    }
    limit = len(whole)
    for start, stop, content in sorted(splices, reverse=True):
        if stop <= limit:
            whole, limit = whole[:start] + content + whole[stop:], start
    yield from ([edit] for edit in source.edits_to(whole.split("\n")[:-1]))
    if any(code == "W292" for code, _ in wanted):
        yield [Edit(len(source.lines) + 1, len(source.lines) + 1, ("",))]


def _around(source: Source, line: int, code: str) -> range:
    if code == "W391":
        return range(line - 50, line + 1)
    statement = source.syntax.statement(line) if code[0] == "F" else None
    return statement.lines if statement else range(line - _NEAR, line + _NEAR + 1)


def wrapped(lines: Sequence[str], first: int, last: int, width: int) -> list[str]:
    """The file with the statements on these lines laid out anew. Their quotes and their indentation stay."""
    margins = (re.match(r"[ \t]*", after) for before, after in pairwise(lines) if before[-1:] == ":")
    step = min((found[0] for found in margins if found and found[0]), key=len, default="    ")
    settings = (
        "format.quote-style='preserve'",
        "format.indent-style='tab'" if "\t" in step else f"indent-width={len(step)}",
    )
    options = (
        "--line-length",
        str(width),
        "--range",
        f"{first}-{last + 1}",
        *(f"--config={each}" for each in settings),
    )
    return _ruff("\n".join([*lines, ""]), "format", *options).split("\n")[:-1] or list(lines)


def _ruff(code: str, *words: str) -> str:
    command = (find_ruff_bin(), *words, "--isolated", "--no-cache", "--target-version", "py38", "-")
    return subprocess.run(command, input=code.encode(), capture_output=True, env={}, cwd="/").stdout.decode()
