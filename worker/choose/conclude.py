"""Writes the report: the fix, or why there is none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from index.patch import Patch as PastPatch
from worker.choose import Round
from worker.choose.combine import Attempt
from worker.contract.candidate import Candidate
from worker.contract.failure import Failure
from worker.contract.proposal import Proposed
from worker.contract.report import Fix, Outcome, Report, Stage, Stats, Suspect, Trial
from worker.workspace import Workspace

_SITES_REPORTED = 20
_MOST_LISTED = 10
_MENDABLE = 6
"""How much likelier a line is to be at fault if an edit of it passes."""


def conclude(
    workspace: Workspace, attempts: Sequence[Attempt], fix: Fix | None, precedents: tuple[PastPatch, ...]
) -> Report:
    failures, green = [each.failure for each in attempts], fix.turned_green if fix else ()
    tests = next((each for each in failures if each.check.kind == "tests"), Failure())
    red = [failure.shown(name) for failure in failures for name in failure.red]
    on_base = tuple(failure.shown(name) for failure in failures for name in failure.on_base)
    flaky = tuple(map(tests.shown, tests.flaky))
    left = [each for each in attempts if any(each.failure.shown(name) not in green for name in each.failure.red)]
    left = [each for each in left if not (fix and each.choices and each.behind_import)]
    # What is still red needs explaining more than what was mended does, and tests more than the rest.
    main = next((each.rounds[0] for each in (*reversed(left), *reversed(attempts)) if each.rounds), None)
    outcome: Outcome = "passing"
    if fix:
        outcome = "fixed" if red else "suggested"
    elif red or on_base or (workspace.request.message and not flaky):
        outcome = "no_fix"
    elif flaky:
        outcome = "flaky"
    notes = [*workspace.notes, *(note for each in attempts for note in _remarks(each, fix))]
    if workspace.budget.left <= 0 and any(each.failure.findings for each in left):
        notes.append("The budget ran out before every check was mended and tested; a larger one may give a fix.")
    return Report(
        outcome,
        tests.check.command or failures[0].check.command,
        failing=tuple(red) or flaky or on_base,
        errors=dict(list(_errors(failures))[:_MOST_LISTED]),
        flaky=flaky,
        failing_on_base=on_base,
        left_out=tuple(tests.shown(test) for test in tests.baseline.failed if test not in (*tests.names, *tests.flaky)),
        left_red=tuple(each.failure.check.shown for each in left if fix),
        diagnosis=main.diagnosis.explanation if main and red else None,
        sites=_suspects(main) if main else (),
        precedents=precedents,
        trials=tuple(_trials(main, bool(fix)))[:_MOST_LISTED] if main else (),
        fixes=(fix,) if fix else (),
        notes=tuple(dict.fromkeys(notes)),
        stats=_stats(workspace, [each for attempt in attempts for each in attempt.rounds]),
    )


def _errors(failures: Sequence[Failure]) -> Iterator[tuple[str, str]]:
    for failure in failures:
        if failure.findings:
            yield failure.check.shown, "\n".join(each.shown for each in failure.findings[:_MOST_LISTED])[:2000]
        yield from ((failure.shown(each.test), each.message.strip()[:2000]) for each in failure.targets)


def _stats(workspace: Workspace, rounds: Sequence[Round]) -> Stats:
    by_stage = sum((each.outcomes.by_stage.copy() for each in rounds), Counter[Stage]())
    seconds = round(sum(each.outcomes.seconds for each in rounds), 2)
    return Stats(round(workspace.budget.elapsed, 2), by_stage.total(), seconds, dict(by_stage))


def _suspects(first: Round) -> tuple[Suspect, ...]:
    """Testing has had its say by now: even a wrong edit that passes tends to lie at the right place."""
    mendable = {each.site for each, _ in first.outcomes.passing if isinstance(each, Candidate)}
    chosen = first.choice and getattr(first.choice.judged.proposed, "site", None)
    ranked = sorted(
        first.diagnosis.sites,
        key=lambda site: (site is not chosen, -site.probability * _MENDABLE ** (site in mendable)),
    )
    return tuple(
        Suspect(site.source.path, site.line, site.code, site.reasons + ("an edit here passes",) * (site in mendable))
        for site in ranked[:_SITES_REPORTED]
    )


def _trials(first: Round, is_fixed: bool) -> Iterator[Trial]:
    def trial(proposed: Proposed, confidence: float, verdict: str) -> Trial:
        return Trial(proposed.patch.diff, proposed.origin.stage, round(confidence, 2), verdict)

    for rank, judged in enumerate(first.ranking[:_MOST_LISTED]):
        verdict = "too doubtful" if not is_fixed else "second best" if rank else "offered"
        yield trial(judged.proposed, judged.confidence, verdict)
    for proposed, outcome in list(first.outcomes.judged.values())[:_MOST_LISTED]:
        if outcome.broken:
            yield trial(proposed, 0, f"breaks {outcome.broken[0]}")
        elif outcome.verdict != "green" and not first.diagnosis.failure.findings:
            yield trial(proposed, 0, "failed the final run" if outcome.verdict == "red" else "ran out of time")
    yield from (trial(proposed, 0, reason) for proposed, reason in first.outcomes.refused[:_MOST_LISTED])


def _remarks(attempt: Attempt, fix: Fix | None) -> Iterator[str]:
    failure, rounds = attempt.failure, attempt.rounds
    if fix and attempt.choices:
        failing = attempt.behind_import[1] if attempt.behind_import else map(failure.shown, failure.names)
        if left := [test for test in failing if test not in fix.turned_green]:
            yield f"Tests that fail for another reason, and still do: {len(left)}, such as {left[0]}."
        return
    if not rounds or not failure.is_red or (fix and {*map(failure.shown, failure.red)} <= {*fix.turned_green}):
        return
    if rounds[0].ranking:
        yield f"Candidates that passed the failing tests but were too doubtful to offer: {len(rounds[0].ranking)}."
    elif failure.findings and rounds[0].choice and not attempt.is_whole:
        stuck = rounds[-1].diagnosis.failure.findings[0]
        yield f"Some findings of `{failure.check.shown}` can be mended, but not all: {stuck.shown}"
    elif refused := rounds[0].outcomes.refused:
        yield f"A patch was found, but is not offered: it {refused[0][1]}."
    if hung := next((target for target in failure.targets if target.hung), None):
        name = failure.shown(hung.test)
        yield f"{name} was stopped as if it hung. If it is only slow, give the repair a larger budget."
