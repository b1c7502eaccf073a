"""Commits an offer: for `/sargam apply`, for the check's button, or unasked where the repository has opted in."""

import hashlib
import logging
from collections.abc import Callable
from typing import Any

from bot.github import committing
from bot.github.app import PUSHING, InstallationToken
from bot.github.committing import NotCommitted
from bot.github.payloads import Post
from bot.github.remote import Remote
from bot.jobs import feedback
from bot.jobs.service import PullContext, Service
from bot.jobs.tasks import ApplyClicked
from bot.reviews import wording
from bot.store.tables import Offer

MOST_BUTTONS = 3
"""GitHub's limit for a check run."""
NOT_GRANTED = "Sargam may not commit here. Its operator can allow that by giving the App write access to contents."

log = logging.getLogger(__name__)


def can_commit(context: PullContext) -> bool:
    return (
        not context.pull.from_fork and context.service.app.permissions(context.installation).get("contents") == "write"
    )


def buttons(context: PullContext, offers: list[Offer]) -> list[dict[str, Any]]:
    """A click's event names no pull request that we can rely on, so the identifier does, in its 20 characters."""
    return [
        {
            "label": f"Apply fix {place}" if len(offers) > 1 else "Apply fix",
            "description": "Commit this fix to the branch",
            "identifier": f"{offer.number}:{offer.fingerprint}"[:20],
        }
        for place, offer in enumerate(offers[:MOST_BUTTONS] if offers and can_commit(context) else [], 1)
    ]


def on_click(service: Service, task: ApplyClicked) -> None:
    context = PullContext(service, task)
    if not context.policy.posts:
        return
    if not context.remote.can_write(task.login):
        context.poster.say(f"stranger:{task.login}", wording.WRITERS_ONLY, None)
        return

    def is_clicked(offer: Offer) -> bool:
        return offer.head == task.head and offer.fingerprint.startswith(task.fix)

    answer = apply(
        context, is_clicked, f"Asked for by {task.login}, with the button on Sargam's check.", committing.MOVED
    )
    # A click has no id, so repeated clicks are told apart only by their answers.
    context.poster.say(f"click:{task.head}:{hashlib.sha256(answer.encode()).hexdigest()[:12]}", answer, None)


def apply(context: PullContext, is_meant: Callable[[Offer], bool], cause: str, if_none: str) -> str:
    """Commits the latest offer that a writer may mean, and returns the answer for them."""
    pull = context.pull
    if pull.state != "open":
        return committing.CLOSED
    feedback.collect(context)
    offers = [
        offer for offer in context.ledger.offers() if offer.state != "unposted" and offer.files and is_meant(offer)
    ]
    current = [offer for offer in offers if offer.head == pull.head]
    if offer := max(current, key=lambda offer: (offer.state != "rejected", offer.id), default=None):
        try:
            return f"Committed the fix as {_commit(context, offer, cause)}."
        except NotCommitted as refusal:
            return str(refusal)
    for offer in offers:
        if committing.is_commit_of(context.mirror, pull.head, offer.head, offer.changes):
            context.ledger.change(offer, commit=pull.head)
            return f"Committed the fix as {pull.head}."
    return committing.MOVED if any(offer.state in ("offered", "lost") for offer in offers) else if_none


def commit_unasked(context: PullContext, offer: Offer) -> Post | None:
    """The comment that says so. None if the offer is to be suggested instead."""
    if not offer.commit:
        if not committing.may_commit_unasked(context.mirror, context.poster, context.pull, offer.head, offer.changes):
            return None
        try:
            _commit(context, offer, committing.UNASKED)
        except NotCommitted as refusal:
            log.warning("a tool's fix was not committed: %s", str(refusal).partition("\n")[0])
            return None
    return committing.announce(context.poster, offer.commit, offer.changes, offer.description)


def _commit(context: PullContext, offer: Offer, cause: str) -> str:
    app = context.service.app
    if not context.pull.from_fork and not can_commit(context):
        raise committing.refusal(NOT_GRANTED, offer.changes)
    token = InstallationToken(app, context.installation, context.repository.id, PUSHING)
    writer = Remote(context.service.settings, context.repository, token)
    commit = committing.commit_fix(context.mirror, writer, context.pull, offer.head, offer.changes, cause, app.login)
    context.ledger.change(offer, commit=commit)
    return commit
