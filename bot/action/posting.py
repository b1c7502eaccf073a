"""Posts what a repairing job found. It checks out nothing, and runs nothing from the pull request."""

from collections.abc import Callable
from functools import partial

from bot.action.artifact import Artifact, Unusable, artifacts_of, download
from bot.action.job import Job
from bot.github.payloads import Pull
from bot.github.posting import post_review
from bot.reviews import wording

UNVERIFIED = (
    "A workflow run on this fork's code proposed this change. The fork controls that run, so **Sargam has not verified "
    "the change** and does not know whether it passes any test. Read it as you would the rest of the pull request."
)
ONLY_FIX = "Here Sargam runs as a GitHub Action, and its one command is `/sargam fix [FILE:LINE] [hint]`."
MOVED = "The pull request has changed or closed since the repair began, so nothing was posted."
NO_RESULT = "Sargam could not finish. The workflow run's summary and log say why."


def post_artifacts(job: Job) -> None:
    post(job, [partial(download, job.remote, artifact) for artifact in artifacts_of(job.remote, job.run)])


def post(job: Job, artifacts: list[Callable[[], Artifact]]) -> None:
    """At most one artifact is posted, however many jobs of a matrix made one."""
    for pull in job.pulls():
        if job.kind == "pull_request" and pull.from_fork:
            print("A fork's run cannot post. That is left to a workflow_run workflow.")
        elif not job.comment:
            _deliver(job, pull, artifacts)
        elif job.command:
            _answer(job, pull, artifacts)


def _answer(job: Job, pull: Pull, artifacts: list[Callable[[], Artifact]]) -> None:
    assert job.comment and job.command
    poster, key = job.poster(pull), f"comment:{job.comment.id}"
    if not job.remote.can_write(job.comment.author):
        poster.say(f"stranger:{job.comment.author}", wording.WRITERS_ONLY, None)
    elif answer := ONLY_FIX if job.command.verb != "fix" else _deliver(job, pull, artifacts):
        poster.say(key, answer, None)


def _deliver(job: Job, pull: Pull, artifacts: list[Callable[[], Artifact]]) -> str:
    """Returns what is left to tell someone who asked."""
    # A command runs the default branch's workflow, and the pull request's code only in the sandbox.
    trusted = job.kind == "issue_comment" or not pull.from_fork
    for fetch in artifacts:
        try:
            artifact = fetch()
            if artifact.head != pull.head:
                return MOVED
            allowed = None if trusted else job.remote.patches(pull.number).keys()
            changes = artifact.changes(job.mirror_at(pull.head), allowed) if artifact.files else []
        except Unusable as reason:
            print(f"::warning title=Sargam::An artifact was passed over: {reason}.")
            continue
        if not changes:
            return artifact.text
        description = artifact.text if trusted else UNVERIFIED
        review = post_review(job.remote, job.poster(pull), pull.number, pull.head, changes, description, trusted)
        if review is None:
            return MOVED
        job.summarise(f"Sargam's suggestion is [on the pull request]({review.html_url}).")
        return f"Sargam [suggests a fix]({review.html_url})."
    return NO_RESULT
