"""Puts the choices of several rounds, and of several checks, together as one tested fix."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from worker.choose import Choice, Round
from worker.choose.confidence import threshold
from worker.contract.failure import Failure
from worker.contract.outcome import Outcome
from worker.contract.patch import Patch
from worker.contract.report import Fix
from worker.workspace import Workspace

_GREEN_FOR_EACH_RED = 4


@dataclass(frozen=True)
class Attempt:
    """All the rounds that were spent on one check."""

    failure: Failure
    """On the user's own code, whereas each round starts from what came before it."""
    rounds: Sequence[Round] = ()
    named: tuple[str, ...] = ()
    """Tests that have to turn green. Without any, a fix for some of the failing tests is worth having too."""

    @cached_property
    def choices(self) -> list[Choice]:
        """Those that are worth keeping."""
        choices = [each.choice for each in self.rounds if each.choice]
        if not self.is_whole and not self.behind_import:
            choices = [choice for choice in choices[:1] if choice.green and not self.named]
        return choices if _confidence(self.failure, choices) >= threshold(self.failure) else []

    @property
    def is_whole(self) -> bool:
        return all(each.choice for each in self.rounds) and not any(each.is_partial for each in self.rounds[-1:])

    @property
    def patch(self) -> Patch:
        return reduce(Patch.then, (choice.patch for choice in self.choices), Patch())

    @cached_property
    def behind_import(self) -> tuple[list[str], list[str]] | None:
        """The green tests and the few red ones that a mended import brought to light, if that is worth having."""
        failure, rounds = self.failure, self.rounds
        if (
            len(rounds) != 2
            or rounds[1].choice
            or not failure.targets
            or not all(each.collector for each in failure.targets)
        ):
            return None
        behind = rounds[1].diagnosis.failure.baseline
        green, red = (
            [test for test in tests if test not in failure.baseline.results] for tests in (behind.passed, behind.failed)
        )
        return (green, red) if len(green) >= _GREEN_FOR_EACH_RED * len(red) and not {*red} & {*self.named} else None

    @property
    def expected(self) -> Failure:
        """The failure as the final run is to judge it: with the tests that the kept choices mend as its targets."""
        failure = self.failure
        if self.choices and self.behind_import:
            return replace(failure, excused=failure.excused.union(self.behind_import[1]))
        green = failure.names if self.choices and self.is_whole else [t for each in self.choices for t in each.green]
        return replace(failure, targets=tuple(each for each in failure.targets if each.test in green))


def _confidence(failure: Failure, choices: Sequence[Choice]) -> float:
    """Edits for tests are guesses, whose doubts add up. Those for findings cannot change what the code does."""
    each = [choice.judged.confidence for choice in choices]
    return min(each, default=0) if failure.findings else math.prod(each)


def combine(
    workspace: Workspace, attempts: Sequence[Attempt], confirm: Callable[[Workspace, Failure, Patch], Outcome]
) -> Fix | None:
    """Each check's patch builds on those before it, so where the whole fails its final run, the last is given up."""
    mended = [each for each in attempts if each.choices]
    tests = next((each for each in attempts if each.failure.check.kind == "tests"), Attempt(Failure()))
    while mended and (workspace.budget.left > 0 or _already_run(mended)):
        patch = reduce(Patch.then, (each.patch for each in mended))
        expected = tests.expected if tests in mended else replace(tests.failure, targets=())
        if not (outcome := _already_run(mended)):
            workspace.hold(Patch())
            outcome = confirm(workspace, expected, patch)
        owed = {each.failure.check.shown for each in mended if each.failure.findings}
        if outcome.verdict == "green" and owed <= outcome.passed and patch.changes:
            green = [name for each in attempts for name in each.failure.red if name in outcome.passed]
            green += tests.behind_import[0] if tests in mended and tests.behind_import else expected.names
            return _fix(mended, outcome, tuple(dict.fromkeys(map(tests.failure.shown, green))))
        if outcome.broken:
            workspace.notes.append(
                f"A fix for `{mended[-1].failure.check.shown}` is not offered: it breaks {outcome.broken[0]}."
            )
        elif outcome.verdict == "unjudged":
            workspace.notes.append(
                f"A fix for `{mended[-1].failure.check.shown}` is not offered: its tests ran out of time."
            )
        mended.pop()
    return None


def _already_run(mended: Sequence[Attempt]) -> Outcome | None:
    """The final run that a lone choice for the tests has had in its round."""
    choices = [choice for each in mended for choice in each.choices]
    return choices[0].outcome if len(choices) == 1 and choices[0].outcome and choices[0].outcome.checks else None


def _fix(mended: Sequence[Attempt], outcome: Outcome, green: tuple[str, ...]) -> Fix:
    origins = [choice.judged.proposed.origin for each in mended for choice in each.choices]
    # Only what is wholly the tools' work may be committed unasked, so any other stage takes the credit.
    origin = next((each for each in origins if each.stage != "tool"), None)
    origin = origin or replace(origins[0], summary=", ".join(dict.fromkeys(each.summary for each in origins)))
    confidence = min(_confidence(each.failure, each.choices) for each in mended)
    patch = outcome.patch
    return Fix(
        patch.changes,
        patch.diff,
        origin,
        round(confidence, 2),
        green,
        outcome.tests_run,
        outcome.whole_suite,
        outcome.checks,
    )
