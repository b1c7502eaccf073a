"""The Markdown of reviews, answers and the check. Whatever comes from a repository passes through `code` or `block`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from bot.reviews.markdown import MOST_LISTED, block, code, count, listed, paragraphs
from bot.reviews.patches import diff
from bot.store.tables import Outcome, Run
from worker.contract.patch import Change
from worker.contract.report import Explanation, Fix, Origin, Report

LONGEST_SUMMARY = 60_000

SIDES = {
    "source": "in the source",
    "test": "in a test",
    "either": "in the source or a test",
    "environment": "in the environment",
}
HOW_TO_COMMIT = "To commit it, a writer can press **Apply fix** on Sargam's check, or comment `/sargam apply`."
NOT_CARRIED = "A fix passed on the merge, but does not carry over to this branch. Merge the base branch in."
UNTESTED = "This comes from the fork's own workflow run. Sargam has not verified it.\n\n"
WRITERS_ONLY = "Sargam takes commands only from people with write access to this repository."
HELP = """\
| Command | What it does |
|---|---|
| `/sargam fix [FILE:LINE] [hint]` | Looks for a fix to the failing checks. In a review thread, makes the change \
that the thread asks for. |
| `/sargam apply` | Commits the latest fix to this branch. |
| `/sargam stop` | Ends the run, and keeps Sargam quiet here until the next `/sargam fix`. |
| `/sargam help` | Shows this. |

Commands need write access. React with 👎 to a suggestion, or resolve its thread, and it is not made again unasked."""


def describe(fix: Fix, report: Report, site: str) -> str:
    """`site` is the GitHub that a past patch's link must lead to."""
    return paragraphs(
        _claim(fix),
        _evidence(fix, report),
        listed("These stay red:", report.left_red),
        listed("These fail with or without it:", report.left_out),
        _origin(fix.origin, site),
    )


def _claim(fix: Fix) -> str:
    if not fix.turned_green and fix.tests_run:
        return "The tests still pass with this change. They cannot show that it does what was asked."
    if not fix.turned_green:
        return "Nothing shows that this change does what was asked."
    checks = [name for name in fix.turned_green if name in fix.checks]
    tests = [name for name in fix.turned_green if name not in fix.checks]
    counts = " and ".join(count(len(names), noun) for names, noun in ((checks, "check"), (tests, "test")) if names)
    return listed(f"This fix turns {counts} from red to green:", checks + tests)


def _evidence(fix: Fix, report: Report) -> str:
    commands = ", ".join(map(code, (fix.checks or [shlex.join(report.command)])[:MOST_LISTED]))
    if not fix.tests_run:
        return f"Checked with {commands}. No test ran."
    extent = "" if fix.whole_suite else " The rest of the suite did not fit in the time allowed, and did not run."
    return f"Tested with {commands}: {count(fix.tests_run, 'test')} ran.{extent}"


def _explained(diagnosis: Explanation) -> str:
    places = [code(f"{each.path}:{each.line}" if each.line else each.path) for each in diagnosis.causes[:MOST_LISTED]]
    return paragraphs(
        f"**Cause**{f' ({SIDES[diagnosis.side]})' if diagnosis.side in SIDES else ''}: {code(diagnosis.summary, 1000)}",
        f"**Where**: {', '.join(places)}" if places else "",
        diagnosis.next and f"**Next**: {code(diagnosis.next, 1000)}",
    )


def findings(report: Report) -> str:
    """What a repair saw, apart from any fix."""
    own = [test for test in report.failing if test not in report.failing_on_base + report.flaky]
    suspects = [
        f"1. {code(f'{site.path}:{site.line}')} {code(site.text, 120)}"
        + (f" ({code('; '.join(site.reasons))})" if site.reasons else "")
        for site in report.sites[:MOST_LISTED]
    ]
    return paragraphs(
        _explained(report.diagnosis) if report.diagnosis else "",
        listed("Failing:", own),
        listed("Flaky, so not patched. These failed, then passed unchanged:", report.flaky),
        listed("Already failing on the base branch, so not patched:", report.failing_on_base),
        "\n".join(["The most suspect lines:", *suspects]) if suspects else "",
        listed("Notes:", report.notes),
    )


def with_fix(changes: Sequence[Change], description: str, report: Report) -> str:
    return paragraphs(diff(changes), description, findings(replace(report, failing=(), sites=())))


def without_fix(report: Report, failed_in_ci: Sequence[str]) -> tuple[Outcome, str]:
    if report.outcome == "passing":
        lost = listed("These failed in CI, but not in Sargam's sandbox:", failed_in_ci)
        return Outcome.NOT_REPRODUCED, paragraphs(lost or "Nothing fails in Sargam's sandbox.", findings(report))
    if report.failing_on_base and set(report.failing) <= set(report.failing_on_base):
        return Outcome.INHERITED, findings(report)
    return {"flaky": Outcome.FLAKY, "error": Outcome.SET_UP}.get(report.outcome, Outcome.NO_FIX), findings(report)


def crashed(problem: str) -> str:
    return paragraphs(
        "Sargam could not finish. Its operator's log has more; the command can be given again.", block(problem)
    )


def as_diff(changes: Sequence[Change]) -> str:
    return paragraphs("This change does not fit GitHub's suggestions, so here it is as a patch.", diff(changes))


def together(parts: int) -> str:
    return f"These {parts} suggestions were only checked together, so apply all or none.\n\n" if parts > 1 else ""


def section(run: Run) -> str:
    project = "" if run.folder == "." else f" in {code(run.folder)}"
    return paragraphs(f"**{run.outcome}**{project}", run.summary)


def sections(runs: Sequence[Run]) -> str:
    """Whole sections only: a cut could fall inside a fence. Where not all fit, the newest do."""
    kept: list[str] = []
    for text in map(section, reversed(runs)):
        if len(paragraphs(text, *kept).encode()) < LONGEST_SUMMARY:
            kept.insert(0, text)
    return "\n\n---\n\n".join(kept) or f"**{runs[-1].outcome}**"


def title(runs: Sequence[Run]) -> str:
    outcomes = [run.outcome for run in runs]
    return next((outcome for outcome in (Outcome.RUNNING, Outcome.FIXED) if outcome in outcomes), outcomes[-1])


def _origin(origin: Origin, site: str) -> str:
    past = code(origin.title or origin.commit[:12], 120)
    if re.fullmatch(rf"{re.escape(site)}/[\w./#-]+", origin.url, re.ASCII):
        return f"It resembles a past patch: {past} ([see it]({origin.url}))."
    return f"It resembles a past patch: {past}." if origin.commit else f"It comes from {code(origin.summary)}."
