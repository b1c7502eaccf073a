"""Decides whether a CI failure starts a repair, and follows pull requests as they move."""

from bot.jobs import feedback
from bot.jobs.service import Desk, PullDesk, Service
from bot.jobs.tasks import CiFailed, Learn, PullChanged, Repair
from bot.store.tables import Outcome, Run


def on_failure(service: Service, task: CiFailed) -> None:
    desk = Desk(service, task)
    for pull in desk.remote.open_pulls_at(task.head) if desk.policy.unasked else ():
        service.queue.put(Repair(task.installation, task.repository, pull.number, task, pull.head))


def may_repair_unasked(desk: PullDesk, head: str) -> bool:
    pull, policy = desk.pull, desk.policy
    return (
        policy.unasked
        and pull.is_open_at(head)
        and not desk.ledger.is_muted()
        and not desk.ledger.offers(commit=head, unasked=False)  # Our own commit, which a writer asked for.
        and (policy.drafts or not pull.draft)
        and (policy.strangers or not pull.from_fork or desk.remote.can_write(pull.author))
    )


def on_pull_changed(service: Service, task: PullChanged) -> None:
    desk = PullDesk(service, task)
    stale = [Run.head != desk.pull.head] if desk.pull.state == "open" else []
    desk.ledger.end_runs(Outcome.SUPERSEDED, *stale)
    if desk.pull.merged_at:
        service.queue.put(Learn(task.installation, task.repository, task.number))
    feedback.collect(desk, task.resolved_thread)
