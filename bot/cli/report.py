"""Shows a repair's progress and its report, to a person or as JSON."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.text import Text

from worker.contract.report import Fix, Report
from worker.contract.request import RUNNING_TESTS

_TESTS_LISTED = 8
_SITES_LISTED = 5
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def plain(untrusted: str, style: str = "") -> Text:
    """Text that cannot move the cursor, and that any terminal can encode."""
    return Text(re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]", "?", untrusted.rstrip("\r")), style)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. In a pipe or a log, one line for each step."""
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status("Starting") as status:
            yield lambda doing: status.update(plain(doing))
        return
    # The first step goes unsaid, so that a mistake in the set-up is the only line there.
    said = {RUNNING_TESTS}

    def say(doing: str) -> None:
        if (step := doing.partition(":")[0]) not in said:
            said.add(step)
            console.print(plain(step))

    yield say


def as_data(report: Report) -> dict[str, Any]:
    fixes = [
        {
            "diff": fix.diff,
            "stage": fix.origin.stage,
            "confidence": fix.confidence,
            "origin": asdict(fix.origin),
            "turned_green": fix.turned_green,
            "tests_run": fix.tests_run,
            "whole_suite": fix.whole_suite,
            "checks": fix.checks,
        }
        for fix in report.fixes
    ]
    return {**asdict(report), "fixes": fixes}


def print_json(report: Report) -> None:
    print(json.dumps(as_data(report)))


def print_error(message: str, report: Report) -> None:
    print(json.dumps({**as_data(report), "outcome": "error", "error": message}))


def print_report(report: Report, applied: bool | None) -> None:
    """`applied` is None where writing the fix has failed."""
    console = Console(soft_wrap=True, highlight=False)
    effort = (
        f"{report.stats.tested:,} candidate{'s' * (report.stats.tested != 1)} tested in {report.stats.seconds:.1f} s"
    )
    if report.fixes:
        console.print(f"{'Fix' if report.failing else 'Suggestion'} found ({effort})\n", style="bold green")
        _print_fix(console, report.fixes[0])
        _print_tests(console, "Still red", report.left_red)
        if report.left_red:
            _print_diagnosis(console, report)
    elif report.outcome == "no_fix":
        console.print(f"No fix found ({effort})", style="bold red")
        _print_tests(console, "Failing", report.failing)
        _print_diagnosis(console, report)
        if report.sites and (not report.diagnosis or report.diagnosis.side in ("source", "unknown")):
            _print_sites(console, report)
    else:
        verdict = (
            "the failures did not recur"
            if report.flaky
            else f"the {'named tests' if report.left_out else 'checks'} pass"
        )
        console.print(f"Nothing to fix: {verdict}.", style="bold green")
    _print_tests(console, "Flaky, so not patched", report.flaky)
    _print_tests(console, "Failing on the base too", report.failing_on_base)
    _print_tests(console, "Failing before any patch, and left out", report.left_out)
    for note in report.notes:
        console.print(Text("\n") + plain(note, "yellow"))
    if report.fixes and applied is not None:
        console.print("\nWritten to the working tree." if applied else "\nRun again with --apply to write it.")


def print_diff(console: Console, diff: str) -> None:
    for line in diff.removesuffix("\n").split("\n"):
        console.print(plain(line, "bold" if line.startswith(("--- ", "+++ ")) else _DIFF_STYLES.get(line[:1], "")))


def _print_fix(console: Console, fix: Fix) -> None:
    print_diff(console, fix.diff)
    _print_tests(console, "Turned green", fix.turned_green)
    origin = fix.origin
    past = " ".join(filter(None, (origin.commit[:8], origin.title.partition("\n")[0], origin.url)))
    extent = "" if fix.whole_suite else "; the rest of the suite did not fit the budget"
    caveat = "" if fix.turned_green else "; they still pass, which does not show that the request is met"
    checkers = fix.checks[:-1] if fix.tests_run else fix.checks
    for command in checkers:
        console.print(plain(f"Checked     {command}"))
    if fix.tests_run:
        console.print(plain(f"Tested      {fix.checks[-1]} ({fix.tests_run} ran{extent}{caveat})"))
    console.print(plain(f"From        {origin.stage}: {origin.summary}{f' ({past})' if past else ''}"))
    console.print(f"Confidence  {fix.confidence:.2f}")


def _print_diagnosis(console: Console, report: Report) -> None:
    if diagnosis := report.diagnosis:
        console.print(Text("\nCause  ", "bold") + plain(diagnosis.summary, "not bold"))
        console.print(Text("Next   ", "bold") + plain(diagnosis.next, "not bold"))


def _print_sites(console: Console, report: Report) -> None:
    console.print("\nSuspect lines", style="bold")
    for site in report.sites[:_SITES_LISTED]:
        console.print(plain(f"  {site.path}:{site.line}  ", "cyan") + plain(site.text))
        if site.reasons:
            console.print(plain(f"      {'; '.join(site.reasons)}", "dim"))


def _print_tests(console: Console, title: str, tests: Sequence[str]) -> None:
    if tests:
        console.print(f"\n{title}", style="bold")
        for test in tests[:_TESTS_LISTED]:
            console.print(plain(f"  {test}"))
        if len(tests) > _TESTS_LISTED:
            console.print(f"  and {len(tests) - _TESTS_LISTED} more")
