"""What the dashboard tells of a run: its report, the source around the suspect lines, and where the time went."""

import time
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from bot.reviews.edits import lines_of
from worker.contract.report import Report

MOST_SITES = 10
MOST_TESTS = 50
CONTEXT = 2
LONGEST_LINE = 300


class Stopwatch:
    """Times a run's steps from its words of progress, which read "Step" or "Step: detail"."""

    def __init__(self, doing: str) -> None:
        self.doing, self._since = doing, time.monotonic()
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def note(self, doing: str) -> None:
        now = time.monotonic()
        self._seconds[self.doing.partition(":")[0]] += now - self._since
        self.doing, self._since = doing, now

    def steps(self) -> list[tuple[str, float]]:
        self.note(self.doing)
        return [(step, round(seconds, 2)) for step, seconds in self._seconds.items()]


def details_of(report: Report, checkout: Path) -> dict[str, Any]:
    """Plain data. A fix's whole files are left out, as its offer has them."""
    details = asdict(replace(report, fixes=tuple(replace(fix, changes=()) for fix in report.fixes)))
    for key in ("failing", "flaky", "failing_on_base", "left_out"):
        details[key] = details[key][:MOST_TESTS]
    details["sites"] = [site | {"source": _around(checkout, site)} for site in details["sites"][:MOST_SITES]]
    return details


def _around(checkout: Path, site: dict[str, Any]) -> list[tuple[int, str]]:
    numbered = list(enumerate(lines_of((checkout / site["path"]).read_bytes()), 1))
    near = numbered[max(site["line"] - 1 - CONTEXT, 0) : site["line"] + CONTEXT]
    return [(number, line.decode("utf-8-sig", "replace").rstrip()[:LONGEST_LINE]) for number, line in near]
