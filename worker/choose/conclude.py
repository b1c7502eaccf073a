"""Turns what the rounds found into the report: the chosen fix, or why there is none."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from index.patch import Patch
from worker.choose.confidence import Judged, threshold
from worker.contract.failure import Failure
from worker.contract.patch import Change, unified
from worker.contract.report import Fix, Origin, Outcome, Report, Stage, Stats, Suspect, Trial
from worker.contract.site import Site
from worker.validate import Choice, Findings
from worker.validate.confirm import Verdict, confirm_changes
from worker.workspace import Workspace

_SITES_REPORTED = 20
_MOST_LISTED = 10
_MENDABLE = 6
_GREEN_FOR_EACH_RED = 4


@dataclass(frozen=True)
class Round:
    """One pass through the steps. Where its choice leaves tests failing, another round starts from that choice."""

    failure: Failure
    sites: Sequence[Site] = ()
    findings: Findings = field(default_factory=Findings)
    precedents: tuple[Patch, ...] = ()

    @property
    def partial(self) -> Choice | None:
        choice = self.findings.choice
        return choice if choice and choice.green != self.failure.names else None


def conclude(workspace: Workspace, rounds: Sequence[Round]) -> Report:
    failure, findings = rounds[0].failure, rounds[0].findings
    fix = _combined(workspace, rounds)
    outcome: Outcome = "passing"
    if fix:
        outcome = "fixed" if failure.targets else "suggested"
    elif failure.flaky and not failure.targets:
        outcome = "flaky"
    elif failure.targets or failure.on_base or workspace.request.message:
        outcome = "no_fix"
    accounted = {*failure.names, *failure.flaky}
    tallies = [each.findings.tally for each in rounds]
    by_stage = sum((tally.by_stage.copy() for tally in tallies), Counter[Stage]())
    seconds = round(sum(tally.seconds for tally in tallies), 2)
    return Report(
        outcome,
        workspace.suite.command,
        failing=failure.names or failure.flaky or failure.on_base,
        errors={target.test: target.message.strip()[:2000] for target in failure.targets[:_MOST_LISTED]},
        flaky=failure.flaky,
        failing_on_base=failure.on_base,
        left_out=tuple(test for test in failure.baseline.failed if test not in accounted),
        sites=_suspects(rounds[0]),
        precedents=rounds[0].precedents,
        trials=_trials(findings, fix),
        fixes=(fix,) if fix else (),
        notes=tuple(dict.fromkeys([*workspace.notes, *_remarks(rounds, fix)])),
        stats=Stats(round(workspace.budget.elapsed, 2), by_stage.total(), seconds, dict(by_stage)),
    )


def _suspects(first: Round) -> tuple[Suspect, ...]:
    """Testing has had its say by now: even a wrong edit that passes tends to lie at the right place."""
    findings = first.findings
    mendable = {candidate.site for candidate, _ in findings.tally.passing}
    chosen = findings.choice and findings.choice.judged.candidate.site
    ranked = sorted(
        first.sites, key=lambda site: (site is not chosen, -site.probability * _MENDABLE ** (site in mendable))
    )
    return tuple(
        Suspect(site.source.path, site.line, site.code, site.reasons + ("an edit here passes",) * (site in mendable))
        for site in ranked[:_SITES_REPORTED]
    )


def _combined(workspace: Workspace, rounds: Sequence[Round]) -> Fix | None:
    """All the rounds' choices as one fix. Unless tests were named, one that mends some of them is worth having too."""
    failure = rounds[0].failure
    choices = [choice for each in rounds if (choice := each.findings.choice)]
    complete = len(choices) == len(rounds) and not rounds[-1].partial
    if not complete and (mended := _mended_import(workspace, rounds)):
        return mended
    if not complete:
        choices = [choice for choice in choices[:1] if choice.green and not workspace.request.targets]
    confidence = math.prod(choice.judged.confidence for choice in choices)
    if not choices or confidence < threshold(failure):
        return None
    changes: dict[str, Change] = {}
    for change in (choice.change for choice in choices):
        changes[change.path] = Change(change.path, changes.get(change.path, change).before, change.after)
    # A later round takes what an earlier choice broke for failing already.
    verdict = confirm_changes(workspace, failure, list(changes.values())) if choices[1:] else choices[0].verdict
    if not verdict or not verdict.passed:
        return None
    green, origin = failure.names if complete else choices[0].green, choices[0].judged.candidate.origin
    return _fix(verdict, origin, confidence, green)


def _mended_import(workspace: Workspace, rounds: Sequence[Round]) -> Fix | None:
    """An import that works again is worth having, even if a few of the tests behind it fail for another reason."""
    failure, choice, behind = rounds[0].failure, rounds[0].partial, rounds[-1].failure.baseline
    if len(rounds) != 2 or not choice or not all(target.collector for target in failure.targets):
        return None
    green = tuple(test for test in behind.passed if test not in failure.baseline.results)
    red = [test for test in behind.failed if test not in failure.baseline.results]
    if len(green) < _GREEN_FOR_EACH_RED * len(red) or any(test in workspace.request.targets for test in red):
        return None
    verdict = confirm_changes(workspace, replace(failure, excused=failure.excused.union(red)), [choice.change])
    return _fix(verdict, choice.judged.candidate.origin, choice.judged.confidence, green) if verdict.passed else None


def _fix(verdict: Verdict, origin: Origin, confidence: float, green: tuple[str, ...]) -> Fix:
    diff = unified(verdict.changes)
    return Fix(verdict.changes, diff, origin, round(confidence, 2), green, verdict.tests_run, verdict.whole_suite)


def _trials(findings: Findings, fix: Fix | None) -> tuple[Trial, ...]:
    def trial(judged: Judged, verdict: str) -> Trial:
        candidate = judged.candidate
        return Trial(unified([candidate.change]), candidate.origin.stage, round(judged.confidence, 2), verdict)

    standing = [
        trial(judged, "too doubtful" if not fix else "second best" if rank else "offered")
        for rank, judged in enumerate(findings.ranking[:_MOST_LISTED])
    ]
    rejected = [
        trial(judged, f"breaks {verdict.broken[0]}" if verdict.broken else "failed the final run")
        for judged, verdict in findings.verdicts.values()
        if not verdict.passed
    ]
    return (*standing, *rejected)[:_MOST_LISTED]


def _remarks(rounds: Sequence[Round], fix: Fix | None) -> list[str]:
    failure, findings = rounds[0].failure, rounds[0].findings
    if fix:
        # Only a mended import turns tests green that were not known to fail.
        failing = failure.names if {*fix.turned_green} <= {*failure.names} else rounds[-1].failure.names
        left = [test for test in failing if test not in fix.turned_green]
        return [f"Tests that fail for another reason, and still do: {len(left)}, such as {left[0]}."] if left else []
    remarks = []
    if findings.tally.undoing and failure.targets:
        site = findings.tally.undoing[0].site
        remarks.append(
            f"The change at {site.source.path}:{site.line} breaks {failure.names[0]}. Undoing it turns the tests "
            "green, but would leave nothing of this branch; if the change is meant, update the test."
        )
    elif findings.ranking and failure.targets:
        count = len(findings.ranking)
        remarks.append(f"Candidates that passed the failing tests but were too doubtful to offer: {count}.")
    if hung := next((target for target in failure.targets if target.hung), None):
        remarks.append(f"{hung.test} was stopped as if it hung. If it is only slow, give the repair a larger budget.")
    return remarks
