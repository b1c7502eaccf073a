"""One repository on GitHub, and the posts that we make there."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from github import Auth

from bot.github.api import ATTEMPTS, Api, GitHubError
from bot.github.payloads import Comment, Post, Pull, Repository, ReviewComment
from bot.github.settings import GitHubSettings

CHECK_NAME = "Sargam"


class Remote:
    def __init__(self, settings: GitHubSettings, repository: Repository, auth: Auth.Auth | None) -> None:
        self.repository, self.auth = repository, auth
        self.api = Api(settings.api_url, auth)
        self.path = f"/repos/{repository.name}"
        self.clone_url = f"{settings.github_url}/{repository.name}.git"

    def pull(self, number: int) -> Pull:
        return Pull.model_validate(self.api.get(f"{self.path}/pulls/{number}"))

    def pulls(self, state: str) -> Iterator[Pull]:
        return map(Pull.model_validate, self.api.pages(f"{self.path}/pulls", state=state))

    def open_pulls_at(self, head: str) -> list[Pull]:
        # Events, and GitHub's look-up by commit, leave out pull requests from forks.
        return [pull for pull in self.pulls("open") if pull.head == head]

    def patches(self, number: int) -> dict[str, str]:
        """The hunks that GitHub shows for each file. Only their lines can take a comment."""
        files = self.api.pages(f"{self.path}/pulls/{number}/files")
        return {file["filename"]: file.get("patch", "") for file in files}

    def can_write(self, login: str) -> bool:
        try:
            found = self.api.get(f"{self.path}/collaborators/{quote(login, safe='')}/permission")
        except GitHubError as error:
            if error.status == 404:
                return False
            raise
        return found["permission"] in ("admin", "write")

    def comment(self, comment: int, in_review: bool) -> Comment | None:
        """None if it has been deleted."""
        try:
            return (ReviewComment if in_review else Comment).model_validate(self.api.get(self._at(comment, in_review)))
        except GitHubError as error:
            if error.status == 404:
                return None
            raise

    def review_comments(self, number: int) -> list[ReviewComment]:
        return [ReviewComment.model_validate(each) for each in self.api.pages(f"{self.path}/pulls/{number}/comments")]

    def react(self, comment: Comment, content: str) -> None:
        self.api.post(f"{self._at(comment.id, isinstance(comment, ReviewComment))}/reactions", {"content": content})

    def thumbs_down(self, comment: ReviewComment) -> set[str]:
        reactions = self.api.pages(f"{self._at(comment.id, in_review=True)}/reactions")
        return {each["user"]["login"] for each in reactions if each["content"] == "-1" and each["user"]}

    def _at(self, comment: int, in_review: bool) -> str:
        return f"{self.path}/{'pulls' if in_review else 'issues'}/comments/{comment}"


class Poster:
    """Posts on one pull request, each at most once, however often it is asked and whatever GitHub answers.

    A post ends with a hidden marker that holds its key, and we look for that marker before each attempt.
    """

    def __init__(self, remote: Remote, number: int, login: str) -> None:
        self.remote, self.number, self._api, self._login = remote, number, remote.api, login
        self._pull, self._issue = f"{remote.path}/pulls/{number}", f"{remote.path}/issues/{number}"

    def review(self, key: str, head: str, body: str, comments: list[dict[str, Any]]) -> Post:
        marked = [comment | {"body": comment["body"] + _marker(key)} for comment in comments]
        review = {"event": "COMMENT", "commit_id": head, "body": body + _marker(key), "comments": marked}
        return self._post(key, f"{self._pull}/reviews", f"{self._pull}/reviews", review)

    def say(self, key: str, body: str, thread: int | None) -> Post:
        path = f"{self._pull}/comments/{thread}/replies" if thread else f"{self._issue}/comments"
        return self._post(key, self._comments(thread), path, {"body": body + _marker(key)})

    def has_said(self, key: str, thread: int | None) -> bool:
        return self._find(key, self._comments(thread)) is not None

    def reviews(self) -> list[Post]:
        return self._own(f"{self._pull}/reviews")

    def comments(self) -> list[Post]:
        return self._own(self._comments(None))

    def key_of(self, post: Post) -> str:
        """Empty for someone else's post."""
        found = re.search(r"<!-- sargam:(\S+) -->\s*\Z", post.body or "")
        return found[1] if found and post.author == self._login else ""

    def shows(self, post: Post, fingerprint: str) -> bool:
        """Whether the post is ours, and holds that fix. A fix's key is its fingerprint, and more if it is repeated."""
        return self.key_of(post).partition(":")[0] == fingerprint

    def _own(self, listing: str) -> list[Post]:
        return list(filter(self.key_of, map(Post.model_validate, self._api.pages(listing))))

    def _comments(self, thread: int | None) -> str:
        return f"{self._pull if thread else self._issue}/comments"

    def _find(self, key: str, listing: str) -> Post | None:
        return next((post for post in self._own(listing) if self.key_of(post) == key), None)

    def _post(self, key: str, listing: str, path: str, content: dict[str, Any]) -> Post:
        return once(lambda: self._find(key, listing), lambda: Post.model_validate(self._api.post(path, content)))


class OwnCheckRun:
    """Our check run on a head. It never fails, so it never blocks a merge."""

    def __init__(self, remote: Remote, head: str, app: int) -> None:
        self._api, self._path, self._head, self._app = remote.api, remote.path, head, app

    def show(
        self, title: str, summary: str, done: bool, create: bool, text: str = "", buttons: Sequence[object] = ()
    ) -> None:
        state = {"status": "completed", "conclusion": "neutral"} if done else {"status": "in_progress"}
        content = {**state, "output": {"title": title, "summary": summary, "text": text}, "actions": list(buttons)}

        def reusable() -> Any:
            """A completed run cannot be set back in progress. A new one of the same name takes its place."""
            run = self._find()
            return run if run and (done or run["status"] != "completed") else None

        if run := reusable():
            self._api.patch(f"{self._path}/check-runs/{run['id']}", content)
        elif create:
            fresh = {"name": CHECK_NAME, "head_sha": self._head, **content}
            once(reusable, lambda: self._api.post(f"{self._path}/check-runs", fresh))

    def close(self, title: str) -> None:
        if (run := self._find()) and run["status"] != "completed":
            self.show(title, title, done=True, create=False)

    def _find(self) -> Any:
        ours = self._api.pages(f"{self._path}/commits/{self._head}/check-runs", "check_runs", app_id=self._app)
        return max(ours, key=lambda run: run["id"], default=None)


def _marker(key: str) -> str:
    return f"\n\n<!-- sargam:{key} -->"


def once[T](find: Callable[[], T | None], create: Callable[[], T], attempt: int = 1) -> T:
    """Makes a write that must not be repeated, although GitHub may carry it out and answer with an error."""
    if (found := find()) is not None:
        return found
    try:
        return create()
    except GitHubError as error:
        if not error.transient or attempt == ATTEMPTS:
            raise
    # A write that landed takes a moment to be listed.
    time.sleep(attempt**2)
    return once(find, create, attempt + 1)
