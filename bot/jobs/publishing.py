"""The second step of a repair job: post what the first recorded. Running it again posts nothing twice."""

import logging
from contextlib import suppress

from bot.github.payloads import Post, ReviewComment
from bot.github.posting import post_review
from bot.jobs import applying
from bot.jobs.commands import Ask, answer, is_stopped, read_ask
from bot.jobs.plans import place_of
from bot.jobs.service import PullContext, Service
from bot.jobs.tasks import Commented, Repair
from bot.repairs.carrying import Refused, span_of
from bot.reviews import patches, suggestions, wording
from bot.reviews.markdown import code, paragraphs
from bot.store.ledger import Ledger
from bot.store.tables import Offer, Outcome, Run

log = logging.getLogger(__name__)


def publish(service: Service, task: Repair) -> None:
    if not Ledger(service.sessions, task.repository, task.number).runs(cause=task.cause.key, published=False):
        return
    context = PullContext(service, task, even_if_off=True)
    runs = context.ledger.runs(cause=task.cause.key, published=False)
    if not context.policy.posts:
        # The mode may have changed in mid-run, and our check must not be left spinning.
        context.check(runs[0].head).close(Outcome.STOPPED)
    else:
        ask = read_ask(context, task.cause) if isinstance(task.cause, Commented) else None
        unanswered = [run for run in runs if not _post_offer(context, run, ask)]
        if ask and unanswered:
            answer(context, ask, wording.sections(unanswered))
        # A command that is refused has its answer. A failed step that is left alone has only the check.
        for head in {run.head for run in runs if run.outcome != Outcome.REFUSED or not ask}:
            show_check(context, head)
    for run in runs:
        context.ledger.change(run, published=True)


def show_check(context: PullContext, head: str, doing: str = "") -> None:
    every = context.ledger.runs(head=head)
    runs = [run for run in every if run.outcome != Outcome.REFUSED] or every
    if not (runs and context.policy.posts):
        return
    is_current = context.pull.is_open_at(head)
    posted = context.ledger.offers(head=head) if is_current and not doing else ()
    offers = [offer for offer in posted if offer.state not in ("unposted", "applied") and offer.files]
    summary = paragraphs(wording.sections(runs), doing and code(doing))
    text = patches.local_command(offers[-1].changes, wording.LONGEST_SUMMARY) if offers else ""
    # On a stale head or a closed pull request we only close a check that we opened.
    context.check(head).show(
        wording.title(runs), summary, not doing, is_current, text, applying.buttons(context, offers)
    )


def _post_offer(context: PullContext, run: Run, ask: Ask | None) -> bool:
    """Whether the run's fix was posted. If not, the run says why."""
    offer = next(iter(context.ledger.offers(run=run.id)), None)
    if offer is None or offer.state != "unposted":
        return offer is not None
    earlier = next((each for each in context.ledger.offers(fingerprint=offer.fingerprint) if each.url), None)
    if run.outcome == Outcome.FIXED:
        if is_stopped(context, ask):
            context.ledger.change(run, outcome=Outcome.STOPPED, summary="")
        elif offer.unasked and not (ask and ask.thread) and (post := applying.commit_unasked(context, offer)):
            context.ledger.change(offer, state="applied", applied_at=offer.commit, url=post.html_url)
            return True
        elif earlier and earlier.state not in ("lost", "rejected"):
            # The earlier offer now stands for this head, which lets `/sargam apply` commit it.
            context.ledger.change(offer, state=earlier.state, url=earlier.url)
            context.ledger.remove(earlier)
            again = f"It is the fix that Sargam [suggested before]({offer.url})."
            context.ledger.change(run, summary=paragraphs(again, run.summary))
            return False
        # An earlier post that was used or dismissed cannot be applied again, so this one has a key of its own.
        elif post := _post(context, offer, f"{offer.fingerprint}:{run.id}" if earlier else offer.fingerprint, ask):
            context.ledger.change(offer, state="offered", url=post.html_url)
            if earlier:
                context.ledger.remove(earlier)
            log.info("posted %s", post.html_url, extra={"run": run.id})
            return True
        else:
            context.pull = context.remote.pull(offer.number)
            context.ledger.change(run, outcome=Outcome.SUPERSEDED, summary="")
    context.ledger.remove(offer)
    return False


def _post(context: PullContext, offer: Offer, key: str, ask: Ask | None) -> Post | None:
    """None if the pull request has moved on."""
    how = wording.HOW_TO_COMMIT if applying.can_commit(context) else ""
    if ask and ask.thread and isinstance(ask.comment, ReviewComment):
        change = _for_thread(context, offer, ask.comment)
        body = paragraphs(change, offer.description, how, patches.local_command(offer.changes))
        current = context.remote.pull(offer.number).is_open_at(offer.head)
        return context.poster.say(key, body, ask.thread) if current else None
    return post_review(context.poster, key, offer.head, offer.changes, offer.description, how)


def _for_thread(context: PullContext, offer: Offer, comment: ReviewComment) -> str:
    with suppress(Refused):
        place = place_of(context, comment)
        patch = context.remote.patches(offer.number).get(place.path, "")
        if part := suggestions.in_thread(offer.changes, place.path, span_of(place), patch):
            return part.markdown
    return wording.as_diff(offer.changes)
