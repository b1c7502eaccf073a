"""Posts what a repairing job found. It checks out nothing, and runs nothing from the pull request."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from bot.action.artifact import Artifact, Unusable, artifacts_of, download
from bot.action.job import LOGIN, Job
from bot.github import committing
from bot.github.committing import NotCommitted
from bot.github.payloads import Pull
from bot.github.posting import post_review
from bot.reviews import wording
from bot.reviews.edits import fingerprint
from bot.reviews.markdown import paragraphs
from worker.contract.patch import Change
from worker.contract.project import RepositorySettings

UNVERIFIED = (
    "A workflow run on this fork's code proposed this change. The fork controls that run, so **Sargam has not verified "
    "the change** and does not know whether it passes any test. Read it as you would the rest of the pull request."
)
COMMANDS = "Here Sargam runs as a GitHub Action, and takes only `/sargam fix [FILE:LINE] [hint]` and `/sargam apply`."
HOW_TO_COMMIT = "Where Sargam's command workflow is set up, a writer's `/sargam apply` commits it."
MOVED = "The pull request has changed or closed since the repair began, so nothing was posted."
NO_RESULT = "Sargam could not finish. The workflow run's summary and log say why."
NO_FIX = "There is no fix for this commit, or its artifact has expired. `/sargam fix` looks for one."
NO_WORKFLOWS = "GitHub starts no workflow by itself for an Action's commit: approve the waiting runs, or push again."
MOST_RUNS = 5

type Artifacts = Iterable[Callable[[], Artifact]]


def post_artifacts(job: Job) -> None:
    post(job, _artifacts(job, job.run))


def post(job: Job, artifacts: Artifacts) -> None:
    """At most one artifact is posted, however many jobs of a matrix made one."""
    for pull in job.pulls():
        if job.kind == "pull_request" and pull.from_fork:
            print("A fork's run cannot post. That is left to a workflow_run workflow.")
        elif not job.comment:
            _deliver(job, pull, artifacts)
        elif job.command:
            _answer(job, pull, artifacts)


def _artifacts(job: Job, run: int) -> Artifacts:
    return [partial(download, job.remote, artifact) for artifact in artifacts_of(job.remote, run)]


def _answer(job: Job, pull: Pull, artifacts: Artifacts) -> None:
    assert job.comment and job.command
    poster, key = job.poster(pull), f"comment:{job.comment.id}"
    if not job.remote.can_write(job.comment.author):
        poster.say(f"stranger:{job.comment.author}", wording.WRITERS_ONLY, None)
    elif job.command.verb == "apply":
        if not poster.has_said(key, None):
            poster.say(key, _apply(job, pull, f"Asked for by {job.comment.author} in {job.comment.html_url}"), None)
    elif answer := COMMANDS if job.command.verb != "fix" else _deliver(job, pull, artifacts):
        poster.say(key, answer, None)


def _usable(job: Job, pull: Pull, artifacts: Artifacts, trusted: bool) -> Iterator[tuple[Artifact, list[Change]]]:
    """One that was made for another head comes with no changes."""
    for fetch in artifacts:
        try:
            artifact, changes = fetch(), []
            if artifact.files and artifact.head == pull.head:
                allowed = None if trusted else job.remote.patches(pull.number).keys()
                changes = artifact.changes(job.mirror_at(pull.head), allowed)
        except Unusable as reason:
            print(f"::warning title=Sargam::An artifact was passed over: {reason}.")
        else:
            yield artifact, changes


def _deliver(job: Job, pull: Pull, artifacts: Artifacts) -> str:
    """Returns what is left to tell someone who asked."""
    # A command runs the default branch's workflow, and the pull request's code only in the sandbox.
    trusted = job.kind == "issue_comment" or not pull.from_fork
    artifact, changes = next(_usable(job, pull, artifacts, trusted), (None, []))
    if artifact is None:
        return NO_RESULT
    if artifact.head != pull.head:
        return MOVED
    if not changes:
        return artifact.text
    if artifact.by_tools and _commit_unasked(job, pull, changes, artifact.text):
        return ""
    # This leads `/sargam apply`, in a later run, back to the artifact.
    run = f"<!-- sargam-run:{job.run} -->"
    description, how = (
        artifact.text if trusted else UNVERIFIED,
        "" if pull.from_fork else paragraphs(HOW_TO_COMMIT, run),
    )
    review = post_review(job.poster(pull), fingerprint(changes), pull.head, changes, description, how, trusted)
    if review is None:
        return MOVED
    job.summarise(f"Sargam's suggestion is [on the pull request]({review.html_url}).")
    return paragraphs(f"Sargam [suggests a fix]({review.html_url}).", run)


def _commit_unasked(job: Job, pull: Pull, changes: list[Change], description: str) -> bool:
    mirror, poster = job.mirror_at(pull.head), job.poster(pull)
    base = mirror.fetch_branch(pull.base_branch, depth="--depth=1")
    opted_in = RepositorySettings.read(partial(mirror.read, base)).commit_tool_fixes
    if not (opted_in and committing.may_commit_unasked(mirror, poster, pull, pull.head, changes)):
        return False
    try:
        commit = committing.commit_fix(mirror, job.remote, pull, pull.head, changes, committing.UNASKED, LOGIN)
    except NotCommitted:
        print("::warning title=Sargam::The fix was not committed. That takes `contents: write` and an unmoved branch.")
        return False
    committing.announce(poster, commit, changes, paragraphs(description, NO_WORKFLOWS))
    job.summarise(f"Sargam committed the fix as {commit}.")
    return True


def _apply(job: Job, pull: Pull, cause: str) -> str:
    """Commits the newest fix for the head that one of our reviews has shown."""
    if pull.state != "open":
        return committing.CLOSED
    if pull.from_fork:
        return "Sargam cannot commit to a fork. Its review has a command that applies the fix locally."
    poster = job.poster(pull)
    reviews = poster.reviews()
    named = (re.findall(r"<!-- sargam-run:(\d{1,20}) -->", post.body or "") for post in (*reviews, *poster.comments()))
    runs = sorted({int(found[-1]) for found in named if found}, reverse=True)[:MOST_RUNS]
    shown = set(map(poster.key_of, reviews))
    for _, changes in _usable(job, pull, (each for run in runs for each in _artifacts(job, run)), trusted=True):
        if changes and fingerprint(changes) in shown:
            try:
                mirror = job.mirror_at(pull.head)
                commit = committing.commit_fix(mirror, job.remote, pull, pull.head, changes, cause, LOGIN)
            except NotCommitted as refusal:
                return str(refusal)
            return paragraphs(f"Committed the fix as {commit}.", NO_WORKFLOWS)
    return NO_FIX
