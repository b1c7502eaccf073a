"""Mends the findings that the project's fixers leave, without a model.

A checker passes code of any meaning, so nothing here is a guess: each rule does what a finding's own words call for.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from index.parsing.meaning import behaviour
from index.parsing.source import Edit, Source
from worker.contract.candidate import Candidate
from worker.contract.check import Finding
from worker.contract.diagnosis import Diagnosis
from worker.contract.outcome import Outcomes
from worker.contract.patch import Change, Patch
from worker.contract.proposal import Proposal
from worker.contract.report import Origin
from worker.propose.edits.diagnostics import follow_complaint
from worker.propose.edits.scope import survey
from worker.propose.edits.syntax import mend_syntax
from worker.propose.findings.annotations import annotate
from worker.propose.findings.ignores import mend_ignores
from worker.propose.findings.long_lines import wrap_long_lines
from worker.propose.findings.ruff import fix_as_ruff
from worker.propose.findings.unused import drop_unused
from worker.workspace import Workspace

type Rule = Callable[[Source, Sequence[Finding]], Iterable[Sequence[Edit]]]
"""Yields groups of edits, each of which stands or falls together."""

_RULES: tuple[Rule, ...] = (mend_ignores, fix_as_ruff, drop_unused, annotate, wrap_long_lines)
_ORIGIN = Origin("search", "the checker's message")
_PRIOR = 0.9
_MOST_FOLLOWED = 5
_SPELT_OUT = 0.3


def mend_crashes(workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes) -> Iterator[Candidate]:
    """These come before the fixers, which would remove the import or the variable that a misspelt name stands for."""
    return _followed(workspace, diagnosis, [each for each in diagnosis.failure.findings if each.is_crash])


def mend_findings(workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes) -> Iterator[Proposal | Candidate]:
    """All that the rules can do as one patch; failing that, what each rule does; then one finding at a time."""
    failure, by_source = diagnosis.failure, defaultdict[Source, list[Finding]](list)
    if failure.check.kind in ("format", "generated"):
        return
    for finding in failure.findings:
        if not workspace.copy.is_protected(finding.path) and (source := workspace.copy.source(finding.path)):
            by_source[source].append(finding)
    by_rule = [{source: _harmless(source, rule(source, own)) for source, own in by_source.items()} for rule in _RULES]
    together = {source: [group for each in by_rule for group in each[source]] for source in by_source}
    for groups in (together, *by_rule):
        changes = (Change(source.path, source.content, _applied(source, own)) for source, own in groups.items())
        yield Proposal(Patch(tuple(each for each in changes if each.before != each.after)), _PRIOR, _ORIGIN)
    yield from _followed(workspace, diagnosis, [each for each in failure.findings if not each.is_crash])


def _harmless(source: Source, groups: Iterable[Sequence[Edit]]) -> list[Sequence[Edit]]:
    """Those that keep what the code does, so that one which the guards refuse does not take the rest with it."""

    def keeps(some: list[Sequence[Edit]]) -> bool:
        after = Source.decode(source.path, _applied(source, some))
        return after is not None and behaviour(after) == wanted

    if not (groups := list(groups)):
        return []
    wanted = behaviour(source)
    return groups if keeps(groups) else [group for group in groups if keeps([group])]


def _applied(source: Source, groups: Iterable[Sequence[Edit]]) -> bytes:
    """A group that touches the lines of an earlier one waits for the next round."""
    edits, taken = list[Edit](), set[int]()
    for group in groups:
        lines = {line for edit in group for line in range(edit.first, max(edit.stop, edit.first + 1))}
        if taken.isdisjoint(lines):
            edits += group
            taken |= lines
    with suppress(UnicodeError):
        return source.apply(edits)
    return source.content


def _followed(workspace: Workspace, diagnosis: Diagnosis, findings: Sequence[Finding]) -> Iterator[Candidate]:
    sites = {(site.source.path, site.line): replace(site, probability=1) for site in diagnosis.sites}
    for finding in findings[:_MOST_FOLLOWED] if diagnosis.failure.check.kind not in ("format", "generated") else ():
        if site := sites.get((finding.path, finding.line)):
            edits = [
                *follow_complaint(site, survey(workspace.copy, site, diagnosis.clues), finding.message),
                *(mend_syntax(site, [(finding.path, finding.line)]) if finding.is_syntax_error else ()),
            ]
            for edit, estimate in edits:
                if estimate >= _SPELT_OUT:
                    yield Candidate(site, (edit,), estimate, _ORIGIN, {"error": estimate})
