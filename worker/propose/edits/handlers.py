"""Puts a handler around the statement that raises, where that hides nothing."""

import re

from index.parsing.source import Edit
from index.parsing.syntax import ancestors
from worker.contract.clues import Clues
from worker.contract.results import Result
from worker.contract.site import Site
from worker.propose.edits.statements import Edits, indent_unit

_EXPECTED = re.compile(r"(?:raises|assertRaises\w*)\(\s*(?:\w+\.)*(\w+)")


def handle_error(site: Site, clues: Clues, target: Result) -> Edits:
    statement, source = site.statement, site.source
    if not statement or (source.path, site.line) not in target.frames or source.line(statement.last).endswith(":"):
        return
    margin, unit = source.margin(statement.first), indent_unit(site)

    def handled(error: str, response: str) -> Edit:
        body = (unit + line for line in source.lines[statement.first - 1 : statement.last])
        lines = (f"{margin}try:", *body, f"{margin}except {error}:", margin + unit + response)
        return Edit(statement.first, statement.last + 1, lines)

    if "StopIteration" in target.message and "next(" in site.code:
        # An iterator that has run out is no error.
        looping = any(ancestors(statement.node, "for_statement", "while_statement"))
        yield handled("StopIteration", "break" if looping else "return"), 0.4
    for expected in set(_EXPECTED.findall(clues.test)[-1:]) - {target.kind}:
        # The test wants another error, so the function's own way of raising that one is followed.
        raises = {line.strip() for line in source.lines if re.match(rf"\s*raise (\w+\.)*{expected}\b.*\)$", line)}
        for response in sorted(raises)[:6]:
            yield handled(target.kind, response), 0.03 / len(raises)
