"""Finds the cause of a failure: which changes, which lines, and which side is wrong."""

from dataclasses import replace

from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.report import Cause, Explanation
from worker.diagnose.blame import Blame
from worker.diagnose.clues import read_clues
from worker.diagnose.environment import Withheld
from worker.diagnose.locate import locate, sites_of_findings
from worker.diagnose.side import side_of
from worker.workspace import Workspace

_MOST_JUDGED = 12
_MOST_CAUSES = 20
_ADVICE = {
    "format": "Run the formatter, and commit what it changes.",
    "generated": "Run the generator, and commit what it writes.",
}


def diagnose(workspace: Workspace, failure: Failure) -> Diagnosis:
    clues = read_clues(workspace, failure)
    if failure.findings:
        return Diagnosis(failure, _of_findings(failure), clues, sites_of_findings(workspace.copy, failure))
    copy, judged, withheld = workspace.copy, failure.targets[:_MOST_JUDGED], Withheld(workspace)
    blame = Blame(workspace, failure, judged) if judged and workspace.guards_branch else None
    sides = {each.test: withheld.needed_by(failure, each) or side_of(copy, failure, each, blame) for each in judged}
    stale = {test for test, each in sides.items() if each.side in ("test", "either", "environment")}
    mendable = [each for test, each in sides.items() if test not in stale]
    explanation = next(iter(mendable or sides.values()), Explanation("unknown", "No test fails.", ""))
    if failure.spoilers and mendable:
        first, spoiler = failure.shown(failure.names[0]), failure.spoilers[-1]
        summary = f"{first} passes alone, but fails every time after {spoiler}, which leaves something changed."
        explanation = Explanation("unknown", summary, f"Find the shared state that {spoiler} changes, and copy it.")
    if not mendable:
        return Diagnosis(
            replace(failure, targets=()),
            explanation,
            clues,
            locate(workspace, failure, clues),
            frozenset(failure.names),
        )
    if stale:
        failure = replace(failure, targets=tuple(each for each in failure.targets if each.test not in stale))
        clues = read_clues(workspace, failure)
    return Diagnosis(failure, explanation, clues, locate(workspace, failure, clues), frozenset(stale))


def _of_findings(failure: Failure) -> Explanation:
    check, findings = failure.check, failure.findings
    count = f"{len(findings)} findings, the first" if findings[1:] else "one finding"
    causes = tuple(dict.fromkeys(Cause(each.path, each.line or 1) for each in findings[:_MOST_CAUSES] if each.path))
    advice = _ADVICE.get(check.kind or "", f"Run `{check.shown}`, and mend what it reports.")
    return Explanation("source", f"`{check.shown}` fails with {count}: {findings[0].shown}", advice, causes)
