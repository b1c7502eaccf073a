"""Which checks the Action repairs: those of its own job, as the base branch's workflow has them."""

import os
from collections.abc import Mapping
from pathlib import Path

from bot.action.job import Job
from bot.checks.configured import configured_checks, with_tests
from bot.checks.failed import own_job
from bot.checks.files import Files
from bot.checks.installed import as_installed
from bot.checks.steps import MOST_CHECKS, quick_checks
from worker.contract.check import Check
from worker.contract.project import Project


def checks_of(job: Job, base: Files, root: Path, project: Project, variables: Mapping[str, str]) -> tuple[Check, ...]:
    """A step cannot see which earlier one failed, so all are tried. A comment's job has no checks of its own."""
    if job.command:
        return with_tests(configured_checks(root, project, variables, base), project)
    # It reads OWNER/NAME/PATH@REF.
    path = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].split("/", 2)[-1]
    readings = own_job(base, path, os.environ.get("GITHUB_JOB", ""), job.inputs.matrix or {})
    found = [each for reading in readings for each in reading.found]
    generated = [
        each for each in found if each.check.kind in ("generated", None) and not each.certain and each.checkers
    ]
    checks = tuple(dict.fromkeys(as_installed([*quick_checks(readings), *generated], root, variables)))[:MOST_CHECKS]
    runs_tests = job.inputs.test or any(each.check.kind in ("tests", "other") for each in found)
    return with_tests(checks, project) if runs_tests else checks
