"""Turns CI's evidence, or a command, into what to repair: one plan for each project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bot.github import evidence
from bot.github.evidence import Failure, Locator
from bot.github.payloads import CheckRun, ReviewComment, WorkflowRun
from bot.jobs.commands import Ask
from bot.jobs.service import PullDesk
from bot.jobs.tasks import CiFailed
from bot.repairs.carrying import Refused, moved
from bot.repairs.targeted import MOST_TARGETS
from bot.reviews.commands import LONGEST_HINT, without_commands
from index.errors import SargamError
from worker.contract.project import Project, RepositorySettings
from worker.contract.request import Place, Request


@dataclass(frozen=True)
class Plan:
    project: Project
    commit: str
    """What to test: the head, or its merge with `base`."""
    base: str
    budget: float
    targets: tuple[str, ...] = ()
    at: Place | None = None
    message: str = ""


def failures_of(desk: PullDesk, task: CiFailed) -> list[Failure]:
    """Those that are, or may be, failing tests."""
    remote = desk.remote
    if task.kind == "run":
        run = WorkflowRun.model_validate(remote.api.get(f"{remote.path}/actions/runs/{task.source}"))
        return _of_tests(evidence.of_workflow_run(remote, run))
    if task.kind == "check":
        check = CheckRun.model_validate(remote.api.get(f"{remote.path}/check-runs/{task.source}"))
        return _of_tests([evidence.of_check(remote, check)])
    return _of_tests([evidence.of_status(task.source)])


def for_failures(desk: PullDesk, settings: RepositorySettings, failures: Sequence[Failure]) -> list[Plan]:
    """A matrix fails the same tests many times over, and makes one plan."""
    plans: dict[str, Plan] = {}
    for failure in sorted(failures, key=lambda failure: not failure.tests):
        commit, base = _tested(desk, failure)
        for project, targets in _located(desk, settings, failure, Locator(desk.mirror.paths(commit))):
            plan = plans.get(project.folder, Plan(project, commit, base, settings.budget or Request.budget))
            plans[project.folder] = replace(plan, targets=tuple(sorted({*plan.targets, *targets})[:MOST_TARGETS]))
    return list(plans.values())


def for_ask(desk: PullDesk, settings: RepositorySettings, ask: Ask) -> list[Plan]:
    if desk.pull.state != "open":
        raise Refused("This pull request is closed.")
    at, message = (ask.command.at, ask.command.hint) if ask.command else (None, "")
    if ask.thread:
        thread = [each for each in desk.remote.review_comments(desk.pull.number) if each.thread == ask.thread]
        at = at or place_of(desk, thread[0])
        words = [
            without_commands(each.body or "")
            for each in thread
            if each.id <= ask.comment.id and each.author_type != "Bot"
        ]
        message = " ".join(filter(None, [*words, message]))[-LONGEST_HINT:]
    failures = _of_tests(evidence.of_head(desk.remote, desk.pull.head, desk.service.app.id))
    plans = for_failures(desk, settings, failures or [Failure("", frozenset(), may_be_tests=True)])
    if at is None:
        return [replace(plan, message=message) for plan in plans]
    project = (_touched(settings, [at.path]) or [settings.default])[0]
    same = (plan for plan in plans if plan.project.folder == project.folder)
    plan = next(same, replace(plans[0], project=project, targets=()))
    return [replace(plan, at=moved(desk.mirror, at, desk.pull.head, plan.commit), message=message)]


def place_of(desk: PullDesk, comment: ReviewComment) -> Place:
    """A thread's lines, at the head."""
    if comment.line is None or comment.side == "LEFT":
        raise Refused("This thread is not on lines of the latest commit. Start one that is, or give FILE:LINE.")
    place = Place(comment.path, comment.start_line or comment.line, comment.line)
    return moved(desk.mirror, place, comment.commit_id, desk.pull.head)


def _of_tests(failures: list[Failure]) -> list[Failure]:
    return [failure for failure in failures if failure.tests or failure.may_be_tests]


def _tested(desk: PullDesk, failure: Failure) -> tuple[str, str]:
    mirror, head, tip = desk.mirror, desk.pull.head, desk.base_tip
    # The log can say anything, so its base counts only if it is a commit of the base branch.
    base = failure.base if failure.base and mirror.merge_base(failure.base, tip) == failure.base else tip
    if failure.merged and (merge := mirror.merge(head, base)):
        return merge, base
    if fork_point := mirror.merge_base(head, tip):
        return head, fork_point
    raise SargamError("the head shares no history with the base branch, or was pushed over")


def _located(
    desk: PullDesk, settings: RepositorySettings, failure: Failure, locator: Locator
) -> Iterator[tuple[Project, set[str]]]:
    """The job's own project; in a monorepo that does not map the job, those that hold its tests or were changed."""

    def targets(project: Project) -> set[str]:
        return {node for name in failure.tests if (node := locator.node(name, project.folder))}

    mapped = settings.project_for_job(failure.job)
    projects = [mapped]
    if settings.projects and replace(mapped, job_python="") == settings.default:
        fork_point = desk.mirror.merge_base(desk.pull.head, desk.base_tip) or desk.base_tip
        touched = _touched(settings, desk.mirror.changed(fork_point, desk.pull.head))
        projects = list(filter(targets, touched)) or list(filter(targets, settings.projects)) or touched or projects
    for project in projects:
        yield replace(project, job_python=mapped.job_python), targets(project)


def _touched(settings: RepositorySettings, paths: Sequence[str]) -> list[Project]:
    around = {settings.project_at(str(PurePosixPath(path).parent)).folder for path in paths}
    return [project for project in settings.projects if project.folder in around]
