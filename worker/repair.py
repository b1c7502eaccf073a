"""One repair, from a checkout to a report. The terminal and the bot both call this."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from index.corpus import History
from worker.choose import THRESHOLD
from worker.clues import read_clues
from worker.confirm import confirm_changes
from worker.diffs import unified
from worker.generate import generating
from worker.locate import Site, locate
from worker.models.host import Models
from worker.report import Change, Fix, Outcome, Report, Stats, Suspect
from worker.reproduce import Failure, reproduce
from worker.request import Request
from worker.search import learning, search
from worker.validate import Findings, validate
from worker.workspace import Workspace, open_workspace

_SITES_REPORTED = 20


def repair(checkout: Path, request: Request, history: History | None = None, models: Models | None = None) -> Report:
    """Never writes to the checkout. Raises SargamError for bad usage or set-up, and Cancelled on request."""
    with open_workspace(checkout, request) as workspace:
        with learning(workspace, history) as stop_learning:
            failure = reproduce(workspace)
            if not failure.targets and (failure.flaky or failure.on_base or not request.message):
                stop_learning()
                return _report(workspace, failure, [], Findings())
            if models:
                models.start()
            clues = read_clues(workspace, failure)
            sites = locate(workspace, failure, clues)
        frontier = search(workspace, failure, clues, sites, history)
        with generating(workspace, clues, sites, history, models, frontier) as models_busy:  # and modifying
            findings = validate(workspace, failure, clues, frontier, models_busy)
        return _report(workspace, failure, sites, findings)


def confirm(checkout: Path, request: Request, changes: Sequence[Change]) -> bool:
    """Whether these bytes turn the checkout's failing tests green in a fresh run, and break no other."""
    with open_workspace(checkout, request) as workspace:
        return confirm_changes(workspace, reproduce(workspace), changes).passed


def _chosen(failure: Failure, findings: Findings) -> list[Fix]:
    for judged in findings.ranking:
        verdict = findings.verdicts.get(judged.candidate.key)
        if verdict and verdict.passed and judged.confidence >= THRESHOLD:
            origin, confidence = judged.candidate.origin, round(judged.confidence, 2)
            run = (verdict.tests_run, verdict.whole_suite)
            return [Fix(verdict.changes, unified(verdict.changes), origin, confidence, failure.names, *run)]
    return []


def _report(workspace: Workspace, failure: Failure, sites: list[Site], findings: Findings) -> Report:
    fixes = _chosen(failure, findings)
    outcome: Outcome = "passing"
    if fixes:
        outcome = "fixed" if failure.targets else "suggested"
    elif failure.flaky and not failure.targets:
        outcome = "flaky"
    elif failure.targets or failure.on_base or workspace.request.message:
        outcome = "no_fix"
    notes = list(workspace.notes)
    if findings.undoing and failure.targets and not fixes:
        site = findings.undoing[0].site
        notes.append(
            f"The change at {site.source.path}:{site.line} breaks {failure.names[0]}. Undoing it turns the tests "
            "green, but would leave nothing of this branch; if the change is meant, update the test."
        )
    elif findings.ranking and failure.targets and not fixes:
        notes.append(
            f"Candidates that passed the failing tests but were too doubtful to offer: {len(findings.ranking)}."
        )
    accounted = {*failure.names, *failure.flaky}
    report = Report(outcome, workspace.command, failure.names or failure.flaky or failure.on_base, failure.flaky)
    return replace(
        report,
        failing_on_base=failure.on_base,
        left_out=tuple(test for test in failure.baseline.failed if test not in accounted),
        sites=tuple(Suspect(site.source.path, site.line, site.code, site.reasons) for site in sites[:_SITES_REPORTED]),
        fixes=tuple(fixes),
        notes=tuple(dict.fromkeys(notes)),
        stats=Stats(round(workspace.elapsed, 2), findings.tested.copy().total(), round(findings.seconds, 2)),
    )
