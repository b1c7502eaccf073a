"""The first step of a repair job: plan, repair and record. Its findings are posted by the second."""

import logging
import time
from dataclasses import replace

from bot import logs
from bot.github.api import GitHubError
from bot.jobs import feedback, plans
from bot.jobs.attempt import Attempt
from bot.jobs.commands import Ask, is_stopped, read_ask
from bot.jobs.plans import Plan
from bot.jobs.publishing import publish
from bot.jobs.service import PullContext, Service
from bot.jobs.tasks import CiFailed, Commented, Repair
from bot.jobs.triage import may_repair_unasked
from bot.repairs.carrying import Refused
from bot.reviews import wording
from bot.reviews.markdown import block
from bot.store.ledger import Ledger
from bot.store.tables import Outcome, Run
from index.errors import SargamError
from index.git import GitError

SHORTEST_RUN = 5
UNFINISHED = (Outcome.CRASHED, Outcome.STOPPED, Outcome.SUPERSEDED, Outcome.REFUSED, Outcome.CAPPED)

log = logging.getLogger(__name__)


def repair(service: Service, task: Repair) -> None:
    context, key = PullContext(service, task), task.cause.key
    for run in context.ledger.runs(cause=key):
        if run.outcome in (Outcome.RUNNING, Outcome.CRASHED):
            context.ledger.remove(run)
    ask = None if isinstance(task.cause, CiFailed) else read_ask(context, task.cause)
    try:
        planned = (
            _plan_for_failure(context, task.cause)
            if isinstance(task.cause, CiFailed)
            else _plan_for_ask(context, ask, task.head)
        )
    except GitError, GitHubError:
        raise
    except SargamError as error:
        return _record(
            context, task, Outcome.REFUSED if isinstance(error, Refused) else Outcome.SET_UP, block(str(error))
        )
    for plan in planned:
        left = context.policy.daily_seconds - context.ledger.seconds_today()
        if left < SHORTEST_RUN:
            return _record(context, task, Outcome.CAPPED, "This repository has used up its time for the last 24 hours.")
        _run(context, key, replace(plan, budget=min(plan.budget, context.policy.run_seconds, left)), ask)


def on_repair_crashed(service: Service, task: Repair, problem: str) -> None:
    # Recorded first, as GitHub may be what is wrong.
    ledger, summary = Ledger(service.sessions, task.repository, task.number), wording.crashed(problem)
    unpublished = ledger.runs(cause=task.cause.key, published=False)
    for run in unpublished:
        ledger.change(run, outcome=Outcome.CRASHED, summary=summary)
    context = PullContext(service, task)
    if not unpublished and (isinstance(task.cause, Commented) or may_repair_unasked(context, task.cause.head)):
        _record(context, task, Outcome.CRASHED, summary)
    publish(service, task)


def _run(context: PullContext, key: str, plan: Plan, ask: Ask | None) -> None:
    feedback.collect(context)
    run = _new_run(context, key, plan.project.folder, list(plan.targets))
    context.ledger.add(run)
    # A stop or a push that came while we were planning found no run to end.
    if is_stopped(context, ask):
        context.ledger.end_runs(Outcome.STOPPED)
    elif not context.remote.pull(run.number).is_open_at(run.head):
        context.ledger.end_runs(Outcome.SUPERSEDED)
    else:
        with context.service.repairing, logs.about(run=run.id):
            log.info("repairing %s#%d at %.7s", context.repository.name, run.number, run.head)
            Attempt(context, run, plan, commanded=bool(ask and ask.command)).make()


def _record(context: PullContext, task: Repair, outcome: Outcome, summary: str) -> None:
    """Notes an end that involved no repair. CI's many events for one head get one such note between them."""
    same = context.ledger.runs(head=context.pull.head, outcome=outcome, summary=summary)
    if not any(run.cause == task.cause.key or isinstance(task.cause, CiFailed) for run in same):
        run = _new_run(context, task.cause.key, ".", [])
        run.outcome, run.summary = outcome, summary
        context.ledger.add(run)


def _new_run(context: PullContext, key: str, folder: str, tests: list[str]) -> Run:
    pull = context.pull
    return Run(
        repository=context.repository.id,
        number=pull.number,
        head=pull.head,
        cause=key,
        folder=folder,
        tests=tests,
        started=time.time(),
    )


def _plan_for_failure(context: PullContext, cause: CiFailed) -> list[Plan]:
    if not may_repair_unasked(context, cause.head) or not (failures := plans.failures_of(context, cause)):
        return []
    settings = context.repository_settings()
    allowed = [failure for failure in failures if settings.triggers.allow(failure.job, failure.workflow)]
    return [plan for plan in plans.for_failures(context, settings, allowed) if not _answered(context, plan)]


def _answered(context: PullContext, plan: Plan) -> bool:
    """Whether an earlier run at this head dealt with these tests. A failure that names none adds nothing to one."""
    earlier = context.ledger.runs(head=context.pull.head, folder=plan.project.folder)
    finished = [run for run in earlier if run.outcome not in UNFINISHED]
    dealt_with = {test.partition("[")[0] for run in finished for test in run.tests}
    return bool(finished) and dealt_with.issuperset(plan.subjects)


def _plan_for_ask(context: PullContext, ask: Ask | None, head: str) -> list[Plan]:
    earlier = context.ledger.runs(cause=ask.key) if ask else []
    if ask is None or any(run.published for run in earlier):
        return []
    if context.pull.from_fork and context.pull.head != head:
        # A writer's command vouches for the fork's code, and they have not seen this.
        raise Refused("The fork has a new commit since this command. Give the command again.")
    settings = context.repository_settings()
    done = {run.folder for run in earlier}
    return [plan for plan in plans.for_ask(context, settings, ask) if plan.project.folder not in done]
