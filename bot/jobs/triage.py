"""Decides whether a CI failure starts a repair, and follows pull requests as they move."""

from bot.jobs import feedback
from bot.jobs.service import PullContext, RepositoryContext, Service
from bot.jobs.tasks import CiFailed, Learn, PullChanged, Repair
from bot.store.tables import Outcome, Run


def on_failure(service: Service, task: CiFailed) -> None:
    context = RepositoryContext(service, task)
    for pull in context.remote.open_pulls_at(task.head) if context.policy.unasked else ():
        service.queue.put(Repair(task.installation, task.repository, pull.number, task, pull.head))


def may_repair_unasked(context: PullContext, head: str) -> bool:
    pull, policy = context.pull, context.policy
    return (
        policy.unasked
        and pull.is_open_at(head)
        and not context.ledger.is_muted()
        and not context.ledger.offers(commit=head, unasked=False)  # Our own commit, which a writer asked for.
        and (policy.drafts or not pull.draft)
        and (policy.strangers or not pull.from_fork or context.remote.can_write(pull.author))
    )


def on_pull_changed(service: Service, task: PullChanged) -> None:
    context = PullContext(service, task)
    stale = [Run.head != context.pull.head] if context.pull.state == "open" else []
    context.ledger.end_runs(Outcome.SUPERSEDED, *stale)
    if context.pull.merged_at:
        service.queue.put(Learn(task.installation, task.repository, task.number))
    feedback.collect(context, task.resolved_thread)
