"""Finds a failed job in the base branch's workflow. What the run reports only chooses among that workflow's steps."""

import posixpath
from dataclasses import dataclass, field

from bot.checks.files import Files
from bot.checks.needs import pinned
from bot.checks.steps import DEPLOYS, MOST_CHECKS, Reading, quick_checks, read_steps
from bot.checks.workflows import Job, fits, jobs_of
from bot.github.evidence import Failure
from worker.contract.check import Check
from worker.contract.project import Needs

NOT_ON_BASE = "the base branch's workflow has no such step"


@dataclass(frozen=True)
class FailedStep:
    checks: tuple[Check, ...] = ()
    """Its own, besides tests; then the job's other quick checks, which a fix has to leave green."""
    runs_tests: bool = False
    tests: Check | None = None
    """How it runs them, if that can stand in for the project's own command."""
    needs: Needs = field(default_factory=Needs)
    folder: str = "."
    reason: str = ""
    """Why it is left alone, if so."""

    @property
    def deploys(self) -> bool:
        return self.reason == DEPLOYS


def failed_step(files: Files, failure: Failure) -> FailedStep:
    for job in _jobs_named(files, failure):
        readings = read_steps(job)
        same = [reading for reading in readings if fits(reading.step.name, failure.step)]
        # A name that only the run knew fits every step.
        same = [reading for reading in same if reading.step.name == failure.step] or same
        if failure.step and (failed := same[failure.namesakes : failure.namesakes + 1]):
            return _of(job, readings, failed[0], failure)
    return FailedStep(reason=NOT_ON_BASE)


def _jobs_named(files: Files, failure: Failure) -> list[Job]:
    named = [job for job in jobs_of(files, failure.path, failure.event) if job.is_named(failure.job)]
    return sorted(named, key=lambda job: job.name != failure.job)


def _of(job: Job, readings: list[Reading], failed: Reading, failure: Failure) -> FailedStep:
    if not failed.found:
        return FailedStep(reason=failed.reason)
    checks = [found.check for found in (*failed.found, *quick_checks(readings)) if found.check.kind != "tests"]
    tests = [found for found in failed.found if found.check.kind == "tests"]
    plain = len(tests) == 1 and tests[0].certain and tests[0].check.command[1:2] != ("-ec",)
    # The job's variables would send the tests to services that the sandbox does not have.
    plain = plain and not {"services", "container"} & job.settings.keys()
    needs = Needs.of_all(reading.needs for reading in readings)
    return FailedStep(
        tuple(dict.fromkeys(checks))[:MOST_CHECKS],
        bool(tests),
        tests[0].check if plain else None,
        pinned(needs, failure.versions),
        posixpath.commonpath(found.check.folder for found in failed.found) or ".",
    )


def own_job(files: Files, path: str, key: str, matrix: object) -> list[Reading]:
    """The steps of the job that the Action runs in. Its matrix, too, only chooses among the base's."""
    jobs = [job for job in jobs_of(files, path) if job.key == key]
    jobs.sort(key=lambda job: job.contexts["matrix"] != matrix)
    return read_steps(jobs[0]) if jobs else []
