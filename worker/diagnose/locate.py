"""Ranks the lines that may be at fault."""

import math
import re
from collections.abc import Iterator

from index.parsing.syntax import ancestors, first_line, last_line, text
from index.tokens import tokenize
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.request import Place
from worker.contract.results import Line
from worker.contract.site import LONGEST_LINE, Site
from worker.diagnose.coverage import Coverage
from worker.diagnose.features import Suspects, add_features, reasons, stated_hints
from worker.ranking import Features, log_odds
from worker.workspace import Workspace
from worker.workspace.copy import WorkingCopy

_MOST_SITES = 400
_FEW_SUSPECTS = 40


def locate(workspace: Workspace, failure: Failure, clues: Clues) -> list[Site]:
    coverage = Coverage(workspace.copy, failure)
    found = suspects(workspace, failure, clues, coverage)
    odds = {place: math.exp(log_odds("site", features)) for place, features in found.items()}
    ranked = sorted(odds, key=lambda place: (-odds[place], place))[:_MOST_SITES]
    total = sum(odds[place] for place in ranked)
    return [
        Site(
            source,
            line,
            odds[path, line] / total,
            reasons(source, line, found[path, line], coverage),
            (path, line) in coverage.failing or not coverage.failures,
            found[path, line],
            _FEW_SUSPECTS / len(found),
        )
        for path, line in ranked
        if (source := workspace.copy.source(path))
    ]


def sites_of_findings(copy: WorkingCopy, failure: Failure) -> list[Site]:
    places = {(each.path, each.line): each.message.partition("\n")[0] for each in failure.findings[:_MOST_SITES]}
    return [
        Site(source, line, 1 / len(places), (message,), False)
        for (path, line), message in places.items()
        if (source := copy.source(path)) and 0 < line <= len(source.lines) and len(source.line(line)) <= LONGEST_LINE
    ]


def suspects(workspace: Workspace, failure: Failure, clues: Clues, coverage: Coverage) -> Suspects:
    """Every line that a fix could lie on, with what speaks for it."""
    if at := workspace.request.at:
        return _pointed_at(workspace, at, with_gaps=bool(failure.targets))
    hints = stated_hints(workspace.copy, failure)
    found: Suspects = {}
    for (path, line), failed in coverage.failing.items():
        if source := workspace.copy.editable(path):
            # One edit has to repair every failing test, so a line that some of them never run is unlikely twice over.
            share = math.log(failed / coverage.failures)
            found[path, line] = {"ochiai": math.log(coverage.ochiai(source, line)), "share_of_failures": share}
    floor = min(found.values(), key=lambda features: features["ochiai"], default={}) | {"not_run": 1}
    inspected = {name: {"ochiai": floor.get("ochiai", 0)} for name in clues.test_names}
    found = dict(_definitions(workspace, found, coverage.imported, inspected)) | found
    for place in coverage.imported - found.keys():
        statement = (source := workspace.copy.editable(place[0])) and source.syntax.statement(place[1])
        if place in hints or (statement and statement.function):
            found[place] = floor | {"on_import": 1}
    raised = {place for target in failure.targets for place in target.frames}
    found = dict.fromkeys(raised if coverage.failing else hints, floor) | found
    if not coverage.failures and not any(workspace.copy.editable(path) for path, _ in found):
        found = {place: {} for place in _named_functions(workspace, clues)}
    kept = {
        (path, line): features | hints.get((path, line), {})
        for (path, line), features in found.items()
        if (source := workspace.copy.editable(path)) and not workspace.copy.in_test(path, line)
        if (path, line) in raised or source.syntax.changeable(line)
        if len(source.line(line)) <= LONGEST_LINE
    }
    add_features(workspace.copy, failure, clues, coverage, kept)
    return kept


def _pointed_at(workspace: Workspace, at: Place, with_gaps: bool) -> Suspects:
    """Its lines, and the statements on either side, since what is missing has no line of its own to point at."""
    source, last = workspace.copy.source(at.path), at.last_line or at.line
    assert source
    starts = [statement.first for statement in source.syntax.statements if statement.function and with_gaps]
    beside = [line for line in starts if line < at.line][-1:] + [line for line in starts if line > last][:1]
    if with_gaps and source.line(last).strip() == "}" and (closed := source.syntax.statement(last)):
        beside.append(closed.first)
    found: Suspects = {(at.path, line): {"beside": 1} for line in beside}
    found |= {(at.path, line): {"pointed_at": 1} for line in range(at.line, last + 1)}
    return {place: features for place, features in found.items() if len(source.line(place[1])) <= LONGEST_LINE}


def _definitions(
    workspace: Workspace, covered: Suspects, imported: set[Line], inspected: dict[str, Features]
) -> Iterator[tuple[Line, Features]]:
    """Signatures of the functions that ran, and constants that they or the test use. Each is as suspect as its use."""
    uses = dict(inspected)
    signatures: Suspects = {}
    for (path, line), features in sorted(covered.items(), key=lambda pair: pair[1]["ochiai"]):
        source = workspace.copy.editable(path)
        assert source
        uses |= {token.text: features for token in tokenize(source.line(line), source.language)}
        if function := source.syntax.function(line):
            signatures[path, first_line(function)] = features
    for (path, line), features in signatures.items():
        header = (source := workspace.copy.editable(path)) and source.syntax.statement(line)
        yield from (((path, number), features | {"signature": 1}) for number in (header.lines if header else ()))
    for path, line in imported:
        statement = (source := workspace.copy.editable(path)) and source.syntax.statement(line)
        assigned = statement and not statement.function and statement.node.named_children[:1]
        name = text(assigned[0].child_by_field_name("left")) if assigned else ""
        if statement and name and name not in uses:
            # The members of an enumeration are used through its class.
            holder = next(ancestors(statement.node, "class_definition"), None)
            name = text(holder.child_by_field_name("name")) if holder and name.isupper() else name
        if statement and name in uses:
            yield (path, line), uses[name] | {"constant": 1, "constant_size": math.log(len(statement.lines))}


def _named_functions(workspace: Workspace, clues: Clues) -> Iterator[Line]:
    """Without coverage or a traceback: the functions that the test, the error or the request names."""
    names = clues.test_names | clues.error_names | clues.intent_tokens
    folder = workspace.request.project.folder
    for path in sorted(
        path for path in workspace.copy.snapshot.files if folder == "." or path.startswith(f"{folder}/")
    ):
        workspace.budget.check()
        if not (source := workspace.copy.editable(path)):
            continue
        headers = filter(re.compile(source.language.definition).match, source.lines)
        if names.intersection(re.findall(r"\w+", " ".join(headers))):
            for node in (node for name in names for node in source.syntax.definitions.get(name, ())):
                yield from ((path, line) for line in range(first_line(node), last_line(node) + 1))
