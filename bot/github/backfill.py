"""Fills the corpus from GitHub: diffs from git, and titles, links and review comments from the API.

The corpus knows what it holds, so after any interruption the same call carries on where it stopped.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from urllib.parse import quote

from github import Auth

from bot.github.api import Api, GitHubError
from bot.github.app import READING, App, InstallationToken
from bot.github.mirror import Mirror
from bot.github.payloads import Pull, Repository, ReviewComment
from bot.github.remote import Remote
from bot.github.settings import GitHubSettings
from bot.settings import Settings
from index import patch
from index.corpus import Corpus, History
from index.errors import SargamError
from worker.sandbox.folders import scratch_folder

Progress = Callable[[str, int, int], None]
"""Told what is being counted, how many are done and how many are due. It may raise to end the work."""

log = logging.getLogger(__name__)


def backfill(source: str, settings: Settings, corpus: Corpus, progress: Progress) -> None:
    """Learns `OWNER/REPO`, or every repository of an organisation or a user."""
    github = GitHubSettings.load()
    for installation, remote in (_through_app if github.app_id else _through_token)(source, github):
        repository = remote.repository
        history = corpus.history(repository.name, installation=installation, private=repository.private)
        # Only the App keeps mirrors, as only it hears when one must be deleted.
        with scratch_folder(settings.home) as folder:
            learn_repository(remote, Mirror(folder, remote), history, progress)


def learn_repository(remote: Remote, mirror: Mirror, history: History, progress: Progress) -> None:
    _learn_default_branch(remote, mirror, history, progress)
    due = [pull for pull in remote.pulls("closed") if pull.merged_at and not history.knows_pull(pull.number)]
    if not due:
        return
    mirror.fetch("refs/pull/*/head:refs/pull/*/head")
    # A hundred comments a request, where asking for each pull request's own would soon spend the rate limit.
    comments = defaultdict(list)
    listed = remote.api.pages(f"{remote.path}/pulls/comments", since=min(pull.created_at for pull in due))
    for comment in map(ReviewComment.model_validate, listed):
        comments[int(comment.pull_request_url.rpartition("/")[2])].append(comment)
    for done, pull in enumerate(due, 1):
        _learn(mirror, history, pull, comments[pull.number])
        progress(f"{remote.repository.name} pull requests", done, len(due))


def learn_merged(remote: Remote, mirror: Mirror, history: History, pull: Pull, progress: Progress) -> None:
    _learn_default_branch(remote, mirror, history, progress)
    mirror.fetch(f"refs/pull/{pull.number}/head:refs/pull/{pull.number}/head")
    _learn(mirror, history, pull, remote.review_comments(pull.number))


def _learn_default_branch(remote: Remote, mirror: Mirror, history: History, progress: Progress) -> None:
    if tip := mirror.fetch_default_branch():
        # With a way to stop, batches stay small. On SQLite the webhook has to wait for each.
        told = partial(progress, f"{remote.repository.name} commits")
        history.learn(mirror.path, tip, stop=lambda: False, progress=told)


def _learn(mirror: Mirror, history: History, pull: Pull, comments: Iterable[ReviewComment]) -> None:
    requests = tuple(
        patch.ReviewComment(each.path, each.original_line, each.original_commit_id, each.body, each.html_url)
        for each in comments
        if each.original_line and each.body and each.side != "LEFT" and each.author_type != "Bot"
    )
    # However it was merged, the merge commit's first parent has the base branch and none of the head's own commits.
    base = (pull.merge_commit_sha and mirror.first_parent(pull.merge_commit_sha)) or pull.base
    merged = patch.PullRequest(
        pull.number, pull.title, pull.html_url, pull.head, base, pull.merge_commit_sha or "", requests
    )
    try:
        history.learn_pull(mirror.path, merged)
    except SargamError as error:
        log.warning("skipped pull request %d: %s", pull.number, error)


def _through_app(source: str, settings: GitHubSettings) -> Iterator[tuple[int, Remote]]:
    """Patches are filed under the App's installation, where its repairs will find them."""
    app, (owner, _, name) = App(settings), source.lower().partition("/")
    installation = next((number for number, account in app.installations().items() if account.lower() == owner), 0)
    installed = app.repositories(installation) if installation else []
    chosen = [each for each in installed if not name or each.name.lower() == source.lower()]
    if not chosen:
        raise SargamError(f"the App is not installed on {source}; check the name, or install it there")
    for repository in chosen:
        yield installation, Remote(settings, repository, InstallationToken(app, installation, repository.id, READING))


def _through_token(source: str, settings: GitHubSettings) -> list[tuple[int, Remote]]:
    auth = Auth.Token(settings.github_token.get_secret_value()) if settings.github_token else None
    owner, _, name = source.partition("/")
    try:
        return [(0, Remote(settings, each, auth)) for each in _visible(Api(settings.api_url, auth), owner, name)]
    except GitHubError as error:
        if error.status not in (401, 404):
            raise
        remedy = "check the name, or set SARGAM_GITHUB_TOKEN to a token that can read it"
        raise SargamError(f"{settings.github_url} shows no {source} ({error.status}); {remedy}") from None


def _visible(api: Api, owner: str, name: str) -> list[Repository]:
    if name:
        return [Repository.model_validate(api.get(f"/repos/{quote(owner)}/{quote(name, safe='')}"))]
    kind = "orgs" if api.get(f"/users/{quote(owner)}")["type"] == "Organization" else "users"
    # A fork's history is someone else's.
    return [Repository.model_validate(each) for each in api.pages(f"/{kind}/{quote(owner)}/repos") if not each["fork"]]
