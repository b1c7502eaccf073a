"""The second step of a repair job: post what the first recorded. Running it again posts nothing twice."""

import logging
from contextlib import suppress

from bot.github.payloads import Post, ReviewComment
from bot.github.posting import post_review
from bot.jobs.commands import Ask, answer, is_stopped, read_ask
from bot.jobs.plans import place_of
from bot.jobs.service import PullDesk, Service
from bot.jobs.tasks import Commented, Repair
from bot.repairs.carrying import Refused, span_of
from bot.reviews import suggestions, wording
from bot.reviews.markdown import code
from bot.store.ledger import Ledger
from bot.store.tables import Offer, Outcome, Run

log = logging.getLogger(__name__)


def publish(service: Service, task: Repair) -> None:
    if not Ledger(service.sessions, task.repository, task.number).runs(cause=task.cause.key, published=False):
        return
    desk = PullDesk(service, task, even_if_off=True)
    runs = desk.ledger.runs(cause=task.cause.key, published=False)
    if not desk.policy.posts:
        # The mode may have changed in mid-run, and our check must not be left spinning.
        desk.check(runs[0].head).close(Outcome.STOPPED)
    else:
        ask = read_ask(desk, task.cause) if isinstance(task.cause, Commented) else None
        unanswered = [run for run in runs if not _post_offer(desk, run, ask)]
        if ask and unanswered:
            answer(desk, ask, wording.sections(unanswered))
        for head in {run.head for run in runs if run.outcome != Outcome.REFUSED}:
            show_check(desk, head)
    for run in runs:
        desk.ledger.change(run, published=True)


def show_check(desk: PullDesk, head: str, doing: str = "") -> None:
    runs = [run for run in desk.ledger.runs(head=head) if run.outcome != Outcome.REFUSED]
    if runs and desk.policy.posts:
        summary = wording.paragraphs(wording.sections(runs), doing and code(doing))
        # On a stale head or a closed pull request we only close a check that we opened.
        desk.check(head).show(wording.title(runs), summary, done=not doing, create=desk.pull.is_open_at(head))


def _post_offer(desk: PullDesk, run: Run, ask: Ask | None) -> bool:
    """Whether the run's fix was posted. If not, the run says why."""
    offer = next(iter(desk.ledger.offers(run=run.id)), None)
    if offer is None or offer.state != "unposted":
        return offer is not None
    if run.outcome == Outcome.FIXED:
        if is_stopped(desk, ask):
            desk.ledger.change(run, outcome=Outcome.STOPPED, summary="")
        elif earlier := [each for each in desk.ledger.offers(fingerprint=offer.fingerprint) if each.url]:
            # The earlier offer now stands for this head, which lets `/sargam apply` commit it.
            desk.ledger.change(offer, state=earlier[0].state, url=earlier[0].url)
            desk.ledger.remove(earlier[0])
            again = f"It is the fix that Sargam [suggested before]({offer.url})."
            desk.ledger.change(run, summary=wording.paragraphs(again, run.summary))
            return False
        elif post := _post(desk, offer, ask):
            desk.ledger.change(offer, state="offered", url=post.html_url)
            log.info("posted %s", post.html_url, extra={"run": run.id})
            return True
        else:
            desk.pull = desk.remote.pull(offer.number)
            desk.ledger.change(run, outcome=Outcome.SUPERSEDED, summary="")
    desk.ledger.remove(offer)
    return False


def _post(desk: PullDesk, offer: Offer, ask: Ask | None) -> Post | None:
    """None if the pull request has moved on."""
    if ask and ask.thread and isinstance(ask.comment, ReviewComment):
        body = wording.paragraphs(_for_thread(desk, offer, ask.comment), offer.description)
        current = desk.remote.pull(offer.number).is_open_at(offer.head)
        return desk.poster.say(offer.fingerprint, body, ask.thread) if current else None
    return post_review(desk.remote, desk.poster, offer.number, offer.head, offer.changes, offer.description)


def _for_thread(desk: PullDesk, offer: Offer, comment: ReviewComment) -> str:
    with suppress(Refused):
        place = place_of(desk, comment)
        if part := suggestions.in_thread(offer.changes, place.path, span_of(place)):
            return part.markdown
    return wording.as_diff(offer.changes)
