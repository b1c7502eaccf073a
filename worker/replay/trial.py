"""Repairs past failures, each as if today were the day it happened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from index.corpus import Corpus
from index.errors import SargamError
from worker.contract.report import Report
from worker.contract.request import Request
from worker.models.host import Models
from worker.repair import repair
from worker.replay.case import Case, lend_packages, start_borrowing
from worker.replay.commits import candidates, history
from worker.replay.failures import command_for, confirm, installed, mended, request_for, run_check
from worker.replay.judge import Judgement, apply, judge
from worker.sandbox.folders import scratch_folder


@dataclass(frozen=True)
class Replayed:
    case: Case
    report: Report
    real_diff: str
    judgement: Judgement
    green: bool
    """Whether a fix was offered that mends the case's failures in a fresh checkout."""


def replay(clone: Path, request: Request, models: Models | None, most_commits: int) -> Iterator[Replayed]:
    """Newest first. Raises SargamError if nothing failed, and the tests could not be run at any of the commits."""
    problems: list[SargamError] = []
    tried: set[str] = set()
    found: set[str] = set()
    tests_run = False
    with scratch_folder() as scratch:
        start_borrowing(clone, folder := scratch / "checkout")
        for place in (project := Path(request.project.folder), *project.parents):
            if (packages := clone / place / "node_modules").is_dir():
                lend_packages(packages, folder, place)
        for listed in candidates(clone, history(clone), request.project.folder):
            hopeless = len(problems) >= 5 and not tests_run and not listed.check
            if hopeless or listed.fix in found or not (case := installed(listed, clone, request)):
                continue
            if len(tried := tried | {case.fix}) > most_commits:
                break
            request.progress(f"Looking for failures: commit {len(tried)} of at most {most_commits}, {case.fix[:8]}")
            try:
                case = confirm(case, clone, folder, request)
                tests_run |= not case.check
            except SargamError as error:
                problems.append(error)
            if case.targets and (replayed := _repair(case, clone, folder, request, models)):
                found.add(case.fix)
                yield replayed
    if problems and not tests_run and not found:
        raise problems[0]


def _repair(case: Case, clone: Path, folder: Path, request: Request, models: Models | None) -> Replayed | None:
    case.lay_out(clone, folder)
    asked = request = request_for(case, clone, folder, request)
    if case.check:
        command = command_for(case, folder, request.project.folder)
        asked = replace(request, project=replace(request.project, test=command), targets=())
    # The user's own corpus and weights have seen the real fix, so each case starts with none.
    with scratch_folder() as home:
        corpus = Corpus.open(f"sqlite:///{home}/corpus.db", home)
        try:
            report = repair(folder, replace(asked, learn=True), corpus.history_of_clone(folder), models)
        except SargamError as error:
            report = Report("error", notes=(str(error),))
        corpus.engine.dispose()
    judgement, green = Judgement(), False
    if report.fixes:
        judgement = judge(case, clone, apply(case, clone, folder, report.fixes[0].diff))
        with suppress(SargamError):
            green = mended(case.targets, *run_check(case, folder, request)) == case.targets
    # A failure that comes and goes is no case.
    steady = report.outcome not in ("passing", "flaky")
    return Replayed(case, report, case.real_diff(clone), judgement, green) if steady else None
