"""Turns CI's evidence, or a command, into what to repair: one plan for each project."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bot.checks.failed import NOT_ON_BASE, FailedStep, failed_step
from bot.checks.files import Files
from bot.github import evidence
from bot.github.evidence import Failure, Locator
from bot.github.payloads import CheckRun, ReviewComment, WorkflowRun
from bot.jobs.commands import Ask
from bot.jobs.service import PullContext
from bot.jobs.tasks import CiFailed
from bot.repairs.carrying import Refused, moved
from bot.repairs.targeted import MOST_TARGETS
from bot.reviews.commands import LONGEST_HINT, without_commands
from index.errors import SargamError
from worker.contract.check import Check
from worker.contract.project import Needs, Project, RepositorySettings
from worker.contract.request import Place, Request

_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "package.json", "go.mod", "Cargo.toml")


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
    checks: tuple[Check, ...] = ()
    left_alone: tuple[str, ...] = ()
    """A sentence for each failed step that is not repaired."""

    @property
    def subjects(self) -> set[str]:
        """What a run of it deals with."""
        others = [check.shown.partition("[")[0] for check in self.checks if check.kind != "tests"]
        unnamed = others and self.project.tests in self.checks and not self.targets
        return {*self.targets, *others, *(["the tests"] if unnamed else [])}


def failures_of(context: PullContext, task: CiFailed) -> list[Failure]:
    """Those that may be repaired. A workflow run brings the commit's other failed runs, so that one patch mends all."""
    remote = context.remote
    if task.kind == "run":
        run = WorkflowRun.model_validate(remote.api.get(f"{remote.path}/actions/runs/{task.source}"))
        runs = {each.id: each for each in (*evidence.failed_runs(remote, run.head_sha), run)}
        return _repairable([failure for each in runs.values() for failure in evidence.of_workflow_run(remote, each)])
    if task.kind == "check":
        check = CheckRun.model_validate(remote.api.get(f"{remote.path}/check-runs/{task.source}"))
        return _repairable([evidence.of_check(remote, check)])
    return _repairable([evidence.of_status(task.source)])


def for_failures(context: PullContext, settings: RepositorySettings, failures: Sequence[Failure]) -> list[Plan]:
    """A matrix fails the same checks many times over, and makes one plan. Raises if every step is left alone."""
    plans, left_alone = dict[str, Plan](), list[str]()
    # The base branch alone says what may run, so that a pull request cannot choose its own commands.
    files = Files(lambda path: context.mirror.read(context.base_tip, path))
    for failure in sorted(failures, key=lambda failure: not failure.tests):
        step = failed_step(files, failure)
        if failure.step and step.reason and (step.deploys or not _of_tests(failure)):
            known = step.reason != NOT_ON_BASE or files.text(failure.path)
            left_alone += [f'"{failure.step}" in "{failure.job}" is left alone: {step.reason}.'] if known else []
            continue
        commit, base = _tested(context, failure)
        tests_failed = bool(failure.tests or step.runs_tests or (step.reason and failure.may_be_tests))
        for project, targets in _located(context, settings, failure, step, context.mirror.paths(commit)):
            plan = plans.get(project.folder, Plan(project, commit, base, settings.budget or Request.budget))
            plans[project.folder] = replace(
                plan,
                project=_as_in_ci(plan.project, step, installs=not context.service.settings.environment),
                targets=tuple(sorted({*plan.targets, *targets})[:MOST_TARGETS]),
                checks=tuple(dict.fromkeys([*plan.checks, *step.checks, *[project.tests] * tests_failed])),
            )
    left_alone = list(dict.fromkeys(left_alone))
    if left_alone and not plans:
        raise Refused("\n".join(left_alone))
    return [replace(plan, left_alone=tuple(left_alone)) for plan in plans.values()]


def for_ask(context: PullContext, settings: RepositorySettings, ask: Ask) -> list[Plan]:
    if context.pull.state != "open":
        raise Refused("This pull request is closed.")
    at, message = (ask.command.at, ask.command.hint) if ask.command else (None, "")
    if ask.thread:
        thread = [each for each in context.remote.review_comments(context.pull.number) if each.thread == ask.thread]
        at = at or place_of(context, thread[0])
        words = [
            without_commands(each.body or "")
            for each in thread
            if each.id <= ask.comment.id and each.author_type != "Bot"
        ]
        message = " ".join(filter(None, [*words, message]))[-LONGEST_HINT:]
    plans = []
    with suppress(Refused):
        plans = for_failures(
            context, settings, _repairable(evidence.of_head(context.remote, context.pull.head, context.service.app.id))
        )
    plans = plans or for_failures(context, settings, [Failure("", frozenset(), may_be_tests=True)])
    if at or message:
        # A change that someone asks for is judged by the tests.
        plans = [replace(plan, checks=tuple(dict.fromkeys([*plan.checks, plan.project.tests]))) for plan in plans]
    if at is None:
        return [replace(plan, message=message) for plan in plans]
    project = (_touched(settings, [at.path]) or [settings.default])[0]
    same = (plan for plan in plans if plan.project.folder == project.folder)
    plan = next(same, replace(plans[0], project=project, targets=(), checks=()))
    return [replace(plan, at=moved(context.mirror, at, context.pull.head, plan.commit), message=message)]


def place_of(context: PullContext, comment: ReviewComment) -> Place:
    """A thread's lines, at the head."""
    if comment.line is None or comment.side == "LEFT":
        raise Refused("This thread is not on lines of the latest commit. Start one that is, or give FILE:LINE.")
    place = Place(comment.path, comment.start_line or comment.line, comment.line)
    return moved(context.mirror, place, comment.commit_id, context.pull.head)


def _repairable(failures: list[Failure]) -> list[Failure]:
    return [failure for failure in failures if failure.step or _of_tests(failure)]


def _of_tests(failure: Failure) -> bool:
    return bool(failure.tests or failure.may_be_tests)


def _as_in_ci(project: Project, step: FailedStep, installs: bool) -> Project:
    """CI's own test command may need plugins, so it serves only where set-up `installs` what CI did."""
    project = replace(project, needs=Needs.of_all([project.needs, step.needs]))
    if project.test or project.setup or not installs or not step.tests or step.tests.folder != project.folder:
        return project
    return replace(project, test=step.tests.command, variables={**step.tests.variables, **project.variables})


def _tested(context: PullContext, failure: Failure) -> tuple[str, str]:
    mirror, head, tip = context.mirror, context.pull.head, context.base_tip
    # The log can say anything, so its base counts only if it is a commit of the base branch.
    base = failure.base if failure.base and mirror.merge_base(failure.base, tip) == failure.base else tip
    if failure.merged and (merge := mirror.merge(head, base)):
        return merge, base
    if fork_point := mirror.merge_base(head, tip):
        return head, fork_point
    raise SargamError("the head shares no history with the base branch, or was pushed over")


def _located(
    context: PullContext, settings: RepositorySettings, failure: Failure, step: FailedStep, paths: list[str]
) -> Iterator[tuple[Project, set[str]]]:
    """The job's own project; in a monorepo that does not map the job, those that hold its tests or were changed."""
    locator = Locator(paths)

    def targets(project: Project) -> set[str]:
        return {node for name in failure.tests if (node := locator.node(name, project.folder))}

    mapped = settings.project_for_job(failure.job)
    projects = [mapped]
    unmapped = replace(mapped, job_python="") == settings.default
    if unmapped and step.folder != "." and any(f"{step.folder}/{name}" in paths for name in _MANIFESTS):
        projects = [settings.project_at(step.folder)]
    elif unmapped and settings.projects:
        fork_point = context.mirror.merge_base(context.pull.head, context.base_tip) or context.base_tip
        touched = _touched(settings, context.mirror.changed(fork_point, context.pull.head))
        projects = list(filter(targets, touched)) or list(filter(targets, settings.projects)) or touched or projects
    for project in projects:
        yield replace(project, job_python=mapped.job_python), targets(project)


def _touched(settings: RepositorySettings, paths: Sequence[str]) -> list[Project]:
    around = {settings.project_at(str(PurePosixPath(path).parent)).folder for path in paths}
    return [project for project in settings.projects if project.folder in around]
