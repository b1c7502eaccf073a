"""Works out what became of each offer, and lets that order later fixes."""

from collections import Counter
from dataclasses import replace
from typing import Any

from bot.github.mirror import EXECUTABLE
from bot.github.payloads import ReviewComment
from bot.jobs.service import PullContext
from bot.reviews.edits import state_of
from bot.store.tables import Offer
from index.adapt import Adaptation, Scope
from index.corpus import History
from worker.choose.confidence import THRESHOLD
from worker.contract.report import Fix

PRIOR = 2
"""The verdicts that each kind of fix starts with on either side, so that a single one does not settle it."""


def collect(context: PullContext, resolved_thread: int | None = None) -> None:
    """GitHub sends no event for a reaction or an applied suggestion, so we look whenever the pull request moves."""
    # An offer that has outlived its files keeps the state that it had.
    offers = [offer for offer in context.ledger.offers() if offer.state != "unposted" and offer.files]
    comments = context.remote.review_comments(context.pull.number) if offers else []
    for offer in offers:
        ours = [comment for comment in comments if context.poster.shows(comment, offer.fingerprint)]
        state = _state(context, offer, ours, resolved_thread)
        context.ledger.change(
            offer, state=state, applied_at=context.pull.head if state == "applied" else offer.applied_at
        )


def _state(context: PullContext, offer: Offer, ours: list[ReviewComment], resolved_thread: int | None) -> str:
    mirror, head = context.mirror, context.pull.head
    modes = mirror.modes(head) if any(file.executable for file in offer.files) else {}
    executable = {path for path, mode in modes.items() if mode == EXECUTABLE}
    now = state_of(offer.changes, {file.path: mirror.read(head, file.path) for file in offer.files}, executable)
    if now == "applied":
        return now
    disliked = (context.remote.can_write(login) for comment in ours for login in context.remote.thumbs_down(comment))
    if offer.state == "rejected" or any(disliked):
        return "rejected"
    if offer.state in ("applied", "lost"):
        if now == "changed":
            return offer.state
        # The old lines are back: by a revert, or by a force-push that dropped the commit, which is no verdict.
        reverted = offer.applied_at and mirror.merge_base(offer.applied_at, head) == offer.applied_at
        return "rejected" if reverted else "lost"
    passed_over = context.pull.merged_at or any(comment.thread == resolved_thread for comment in ours)
    return "rejected" if now == "offered" and passed_over else now


def kind_of(fix: Fix) -> str:
    return fix.origin.edit or fix.origin.summary


class WeightedHistory(History):
    """A repository's history, with each edit weighted by how the installation has received it."""

    def __init__(self, history: History, verdicts: Counter[tuple[str, str]]) -> None:
        vars(self).update(vars(history))
        self._verdicts = verdicts

    def adapt(self, line: str, scope: Scope, **options: Any) -> list[Adaptation]:
        return self._reordered(super().adapt(line, scope, **options))

    def insertions(self, above: str, below: str, scope: Scope, **options: Any) -> list[Adaptation]:
        return self._reordered(super().insertions(above, below, scope, **options))

    def _reordered(self, found: list[Adaptation]) -> list[Adaptation]:
        weighted = [replace(each, probability=self._weighted(each.probability, each.edit)) for each in found]
        return sorted(weighted, key=lambda each: -each.probability)

    def trusts(self, fix: Fix) -> bool:
        """Fixes from a rule or a model do not pass through `adapt`, so their record counts here instead."""
        return bool(fix.origin.edit) or self._weighted(fix.confidence, kind_of(fix)) >= THRESHOLD

    def _weighted(self, probability: float, kind: str) -> float:
        """Multiplies the odds by those of being taken. With no verdicts they are even, and nothing changes."""
        applied, changed, rejected = (self._verdicts[kind, state] for state in ("applied", "changed", "rejected"))
        weight = (applied + changed / 2 + PRIOR) / (rejected + changed / 2 + PRIOR)
        return probability * weight / (1 + probability * (weight - 1))
