"""Repairs past failures, each as if today were the day it happened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from index.corpus import Corpus
from index.errors import SargamError
from worker.contract.patch import Change, unified
from worker.contract.report import Report
from worker.contract.request import Request
from worker.models.host import Models
from worker.repair import repair
from worker.replay.case import Case, start_borrowing
from worker.replay.commits import small_fixes
from worker.replay.failures import request_for, with_targets
from worker.replay.likeness import same_program
from worker.sandbox.folders import scratch_folder


@dataclass(frozen=True)
class Replayed:
    case: Case
    report: Report
    real_diff: str
    same: bool
    """Whether a fix was offered that is the author's, layout and comments apart."""


def replay(clone: Path, request: Request, models: Models | None, most_commits: int) -> Iterator[Replayed]:
    """Newest first. Raises SargamError if the tests could not be run at any of the commits."""
    problems: list[SargamError] = []
    tried = 0
    with scratch_folder() as scratch:
        folder = scratch / "checkout"
        start_borrowing(clone, folder)
        _lend_packages(clone, folder, request.project.folder)
        for tried, case in enumerate(small_fixes(clone, request.project.folder), 1):
            request.progress(f"Looking for failures: commit {tried} of at most {most_commits}, {case.fix[:8]}")
            try:
                case = with_targets(case, clone, folder, request)
            except SargamError as error:
                problems.append(error)
            # A failure that a repair cannot reproduce in its turn is no case.
            with suppress(SargamError):
                if case.targets and (replayed := _repair(case, clone, folder, request, models)):
                    yield replayed
            if tried == most_commits or len(problems) == tried == 5:
                break
    if problems and len(problems) == tried:
        raise problems[0]


def _lend_packages(clone: Path, folder: Path, project: str) -> None:
    """Node looks for packages only beside the code. Sandboxes show today's, read-only, where these links stand."""
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/exclude").write_text("node_modules\n")
    for place in (Path(project), *Path(project).parents):
        if (packages := clone / place / "node_modules").is_dir():
            (folder / place).mkdir(parents=True, exist_ok=True)
            (folder / place / "node_modules").symlink_to(packages)


def _repair(case: Case, clone: Path, folder: Path, request: Request, models: Models | None) -> Replayed | None:
    # The user's own corpus and weights have seen the real fix, so each case starts with none.
    with scratch_folder() as home:
        corpus = Corpus.open(f"sqlite:///{home}/corpus.db", home)
        request = replace(request_for(case, clone, folder, request), learn=True)
        report = repair(folder, request, corpus.history_of_clone(folder), models)
        corpus.engine.dispose()
    before, after = case.versions(clone)
    changes = report.fixes[0].changes if report.fixes else ()
    same = [change.path for change in changes] == [case.path] and same_program(case.path, changes[0].after, after)
    real_diff = unified([Change(case.path, before, after)])
    return Replayed(case, report, real_diff, same) if report.outcome in ("fixed", "no_fix") else None
