"""The Markdown of reviews, answers and the check. Whatever comes from a repository passes through `code` or `block`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from bot.reviews.markdown import block, code
from bot.store.tables import Outcome, Run
from worker.contract.patch import Change, unified
from worker.contract.report import Fix, Origin, Report

MOST_LISTED = 10
LONGEST_SUMMARY = 60_000

NOT_CARRIED = "A fix passed on the merge, but does not carry over to this branch. Merge the base branch in."
UNTESTED = "This comes from the fork's own workflow run. Sargam has not verified it.\n\n"
WRITERS_ONLY = "Sargam takes commands only from people with write access to this repository."
HELP = """\
| Command | What it does |
|---|---|
| `/sargam fix [FILE:LINE] [hint]` | Looks for a fix to the failing tests. In a review thread, makes the change \
that the thread asks for. |
| `/sargam apply` | Commits the latest tested fix to this branch. |
| `/sargam stop` | Ends the run, and keeps Sargam quiet here until the next `/sargam fix`. |
| `/sargam help` | Shows this. |

Commands need write access. React with 👎 to a suggestion, or resolve its thread, and it is not made again."""


def describe(fix: Fix, report: Report, site: str) -> str:
    """`site` is the GitHub that a past patch's link must lead to."""
    if fix.turned_green:
        claim = _listed(f"This fix turns {_count(len(fix.turned_green), 'test')} from red to green:", fix.turned_green)
    else:
        claim = "The tests still pass with this change. They cannot show that it does what was asked."
    extent = "" if fix.whole_suite else " The rest of the suite did not fit in the time allowed, and did not run."
    return paragraphs(
        claim,
        f"Tested with {code(shlex.join(report.command))}: {_count(fix.tests_run, 'test')} ran.{extent}",
        _listed("These fail with or without it:", report.left_out),
        _origin(fix.origin, site),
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
        _listed("Failing:", own),
        _listed("Flaky, so not patched. These failed, then passed unchanged:", report.flaky),
        _listed("Already failing on the base branch, so not patched:", report.failing_on_base),
        "\n".join(["The most suspect lines:", *suspects]) if suspects else "",
        _listed("Notes:", report.notes),
    )


def with_fix(changes: Sequence[Change], description: str, report: Report) -> str:
    return paragraphs(diff(changes), description, findings(replace(report, failing=(), sites=())))


def without_fix(report: Report, failed_in_ci: Sequence[str]) -> tuple[Outcome, str]:
    if report.outcome == "passing":
        lost = _listed("These failed in CI, but not in Sargam's sandbox:", failed_in_ci)
        return Outcome.NOT_REPRODUCED, paragraphs(lost or "The tests pass in Sargam's sandbox.", findings(report))
    if report.failing_on_base and set(report.failing) <= set(report.failing_on_base):
        return Outcome.INHERITED, findings(report)
    return {"flaky": Outcome.FLAKY, "error": Outcome.SET_UP}.get(report.outcome, Outcome.NO_FIX), findings(report)


def crashed(problem: str) -> str:
    return paragraphs(
        "Sargam could not finish. Its operator's log has more; the command can be given again.", block(problem)
    )


def as_diff(changes: Sequence[Change]) -> str:
    return paragraphs("GitHub cannot take this change as a suggestion, so here is the diff:", diff(changes))


def diff(changes: Sequence[Change]) -> str:
    return block(unified(changes), "diff", limit=12_000)


def together(parts: int) -> str:
    return f"These {parts} suggestions were only tested together, so apply all or none.\n\n" if parts > 1 else ""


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


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _origin(origin: Origin, site: str) -> str:
    past = code(origin.title or origin.commit[:12], 120)
    if re.fullmatch(rf"{re.escape(site)}/[\w./#-]+", origin.url, re.ASCII):
        return f"It resembles a past patch: {past} ([see it]({origin.url}))."
    return f"It resembles a past patch: {past}." if origin.commit else f"It comes from {code(origin.summary)}."


def _listed(heading: str, items: Sequence[str]) -> str:
    more = [f"- and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n".join([heading, *(f"- {code(item)}" for item in items[:MOST_LISTED]), *more]) if items else ""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
