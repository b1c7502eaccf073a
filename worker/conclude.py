"""Turns what the search found into the report: the chosen fix, or why there is none."""

from worker.choose import THRESHOLD
from worker.diffs import unified
from worker.locate import Site
from worker.report import Fix, Outcome, Report, Stats, Suspect
from worker.reproduce import Failure
from worker.validate import Findings
from worker.workspace import Workspace

_SITES_REPORTED = 20


def conclude(workspace: Workspace, failure: Failure, sites: list[Site], findings: Findings) -> Report:
    fixes = _chosen(failure, findings)
    outcome: Outcome = "passing"
    if fixes:
        outcome = "fixed" if failure.targets else "suggested"
    elif failure.flaky and not failure.targets:
        outcome = "flaky"
    elif failure.targets or failure.on_base or workspace.request.message:
        outcome = "no_fix"
    accounted = {*failure.names, *failure.flaky}
    return Report(
        outcome,
        workspace.command,
        failing=failure.names or failure.flaky or failure.on_base,
        flaky=failure.flaky,
        failing_on_base=failure.on_base,
        left_out=tuple(test for test in failure.baseline.failed if test not in accounted),
        sites=tuple(Suspect(site.source.path, site.line, site.code, site.reasons) for site in sites[:_SITES_REPORTED]),
        fixes=fixes,
        notes=tuple(dict.fromkeys([*workspace.notes, *([] if fixes else _reasons(failure, findings))])),
        stats=Stats(round(workspace.elapsed, 2), findings.tested.copy().total(), round(findings.seconds, 2)),
    )


def _chosen(failure: Failure, findings: Findings) -> tuple[Fix, ...]:
    for judged in findings.ranking:
        verdict = findings.verdicts.get(judged.candidate.key)
        if verdict and verdict.passed and judged.confidence >= THRESHOLD:
            origin, confidence = judged.candidate.origin, round(judged.confidence, 2)
            run = (verdict.tests_run, verdict.whole_suite)
            return (Fix(verdict.changes, unified(verdict.changes), origin, confidence, failure.names, *run),)
    return ()


def _reasons(failure: Failure, findings: Findings) -> list[str]:
    reasons = []
    if findings.undoing and failure.targets:
        site = findings.undoing[0].site
        reasons.append(
            f"The change at {site.source.path}:{site.line} breaks {failure.names[0]}. Undoing it turns the tests "
            "green, but would leave nothing of this branch; if the change is meant, update the test."
        )
    elif findings.ranking and failure.targets:
        count = len(findings.ranking)
        reasons.append(f"Candidates that passed the failing tests but were too doubtful to offer: {count}.")
    if hung := next((target for target in failure.targets if target.hung), None):
        reasons.append(f"{hung.test} was stopped as if it hung. If it is only slow, give the repair a larger budget.")
    return reasons
