"""Answers `/sargam` commands. All but `fix` are quick, and are carried out here."""

from contextlib import suppress
from dataclasses import dataclass

from bot.github.api import GitHubError
from bot.github.payloads import Comment, ReviewComment
from bot.jobs import applying
from bot.jobs.service import PullContext, Service
from bot.jobs.tasks import Commented, Repair
from bot.reviews import wording
from bot.reviews.commands import Command, command_in
from bot.reviews.markdown import code, paragraphs
from bot.store.tables import Offer, Outcome
from index.errors import SargamError
from index.git import GitError


@dataclass(frozen=True)
class Ask:
    """A comment as it reads now."""

    key: str
    comment: Comment
    command: Command | None

    @property
    def thread(self) -> int | None:
        return self.comment.thread if isinstance(self.comment, ReviewComment) else None


def read_ask(context: PullContext, task: Commented) -> Ask | None:
    comment = context.remote.comment(task.comment, task.in_review)
    return Ask(task.key, comment, command_in(comment.body or "")) if comment else None


def is_stopped(context: PullContext, ask: Ask | None) -> bool:
    """A command yields only to a `stop` that was written after it."""
    return context.ledger.is_muted(since=ask.comment.moment if ask and ask.command else None)


def answer(context: PullContext, ask: Ask, text: str, key: str = "") -> None:
    if context.policy.posts and ask.command:
        context.poster.say(key or ask.key, text, ask.thread)


def on_comment(service: Service, task: Commented) -> None:
    context = PullContext(service, task)
    if (ask := read_ask(context, task)) is None:
        return
    repair = Repair(task.installation, task.repository, task.number, task, context.pull.head)
    if ask.command is None:
        if ask.thread and _takes_every_review_comment(context) and context.remote.can_write(ask.comment.author):
            service.queue.put(repair)
        return
    if not context.remote.can_write(ask.comment.author):
        # Keyed by the person, so that nobody can make us flood a pull request.
        return answer(context, ask, wording.WRITERS_ONLY, key=f"stranger:{ask.comment.author}")
    if context.policy.posts:
        with suppress(GitHubError):
            context.remote.react(ask.comment, "eyes")
    match ask.command.verb:
        case "fix":
            context.ledger.note("resumed", ask.comment.moment)
            service.queue.put(repair)
        case "stop":
            context.ledger.note("stopped", ask.comment.moment)
            if context.ledger.is_muted():
                context.ledger.end_runs(Outcome.STOPPED)
            answer(context, ask, "Stopped. Sargam stays quiet on this pull request until the next `/sargam fix`.")
        case "apply" if context.policy.posts and not context.poster.has_said(ask.key, ask.thread):
            answer(context, ask, _apply(context, ask))
        case "help":
            unknown = ask.command.unknown and f"{code(ask.command.unknown, 100)} is not a command."
            answer(context, ask, paragraphs(unknown, wording.HELP))


def on_comment_crashed(service: Service, task: Commented, problem: str) -> None:
    context = PullContext(service, task)
    if ask := read_ask(context, task):
        answer(context, ask, wording.crashed(problem))


def _takes_every_review_comment(context: PullContext) -> bool:
    if not context.policy.unasked or context.pull.state != "open" or context.ledger.is_muted():
        return False
    try:
        return context.repository_settings().triggers.review_comments
    except GitError:
        raise
    except SargamError:
        return False


def _apply(context: PullContext, ask: Ask) -> str:
    comments = context.remote.review_comments(context.pull.number) if ask.thread else []
    thread = [each for each in comments if each.thread == ask.thread]

    def is_meant(offer: Offer) -> bool:
        return not ask.thread or any(context.poster.shows(each, offer.fingerprint) for each in thread)

    if_none = f"There is no fix to apply{' in this thread' if ask.thread else ''}. `/sargam fix` looks for one."
    return applying.apply(context, is_meant, f"Asked for by {ask.comment.author} in {ask.comment.html_url}", if_none)
