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
from bot.jobs.service import PullDesk, Service
from bot.jobs.tasks import ApplyClicked
from bot.reviews import wording
from bot.store.tables import Offer

MOST_BUTTONS = 3
"""GitHub's limit for a check run."""
NOT_GRANTED = "Sargam may not commit here. Its operator can allow that by giving the App write access to contents."

log = logging.getLogger(__name__)


def can_commit(desk: PullDesk) -> bool:
    return not desk.pull.from_fork and desk.service.app.permissions(desk.installation).get("contents") == "write"


def buttons(desk: PullDesk, offers: list[Offer]) -> list[dict[str, Any]]:
    """A click's event names no pull request that we can rely on, so the identifier does, in its 20 characters."""
    return [
        {
            "label": f"Apply fix {place}" if len(offers) > 1 else "Apply fix",
            "description": "Commit this fix to the branch",
            "identifier": f"{offer.number}:{offer.fingerprint}"[:20],
        }
        for place, offer in enumerate(offers[:MOST_BUTTONS] if offers and can_commit(desk) else [], 1)
    ]


def on_click(service: Service, task: ApplyClicked) -> None:
    desk = PullDesk(service, task)
    if not desk.policy.posts:
        return
    if not desk.remote.can_write(task.login):
        desk.poster.say(f"stranger:{task.login}", wording.WRITERS_ONLY, None)
        return

    def is_clicked(offer: Offer) -> bool:
        return offer.head == task.head and offer.fingerprint.startswith(task.fix)

    answer = apply(desk, is_clicked, f"Asked for by {task.login}, with the button on Sargam's check.", committing.MOVED)
    # A click has no id, so repeated clicks are told apart only by their answers.
    desk.poster.say(f"click:{task.head}:{hashlib.sha256(answer.encode()).hexdigest()[:12]}", answer, None)


def apply(desk: PullDesk, is_meant: Callable[[Offer], bool], cause: str, if_none: str) -> str:
    """Commits the latest offer that a writer may mean, and returns the answer for them."""
    pull = desk.pull
    if pull.state != "open":
        return committing.CLOSED
    feedback.collect(desk)
    offers = [offer for offer in desk.ledger.offers() if offer.state != "unposted" and offer.files and is_meant(offer)]
    current = [offer for offer in offers if offer.head == pull.head]
    if offer := max(current, key=lambda offer: (offer.state != "rejected", offer.id), default=None):
        try:
            return f"Committed the fix as {_commit(desk, offer, cause)}."
        except NotCommitted as refusal:
            return str(refusal)
    for offer in offers:
        if committing.is_commit_of(desk.mirror, pull.head, offer.head, offer.changes):
            desk.ledger.change(offer, commit=pull.head)
            return f"Committed the fix as {pull.head}."
    return committing.MOVED if any(offer.state in ("offered", "lost") for offer in offers) else if_none


def commit_unasked(desk: PullDesk, offer: Offer) -> Post | None:
    """The comment that says so. None if the offer is to be suggested instead."""
    if not offer.commit:
        if not committing.may_commit_unasked(desk.mirror, desk.poster, desk.pull, offer.head, offer.changes):
            return None
        try:
            _commit(desk, offer, committing.UNASKED)
        except NotCommitted as refusal:
            log.warning("a tool's fix was not committed: %s", str(refusal).partition("\n")[0])
            return None
    return committing.announce(desk.poster, offer.commit, offer.changes, offer.description)


def _commit(desk: PullDesk, offer: Offer, cause: str) -> str:
    app = desk.service.app
    if not desk.pull.from_fork and not can_commit(desk):
        raise committing.refusal(NOT_GRANTED, offer.changes)
    token = InstallationToken(app, desk.installation, desk.repository.id, PUSHING)
    writer = Remote(desk.service.settings, desk.repository, token)
    commit = committing.commit_fix(desk.mirror, writer, desk.pull, offer.head, offer.changes, cause, app.login)
    desk.ledger.change(offer, commit=commit)
    return commit
