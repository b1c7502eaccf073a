"""Commits a fix to a pull request's branch, for the App and the Action alike."""

import base64
from collections.abc import Sequence
from typing import Any

from bot.github.api import GitHubError
from bot.github.mirror import REGULAR, Mirror
from bot.github.payloads import Post, Pull
from bot.github.remote import Poster, Remote, once
from bot.reviews import patches
from bot.reviews.edits import fingerprint
from bot.reviews.markdown import block, paragraphs
from index.errors import SargamError
from index.git import GitError
from worker.contract.patch import Change

MOST_UNASKED = 10
"""For one pull request. It ends a contest with another bot that pushes under a person's name."""
LARGEST_SIGNED = 10 << 20
MOVED = "The branch has moved since the fix was found, so nothing was committed. `/sargam fix` looks again."
CLOSED = "This pull request is closed, so nothing was committed."
UNASKED = "This repository has `commit-tool-fixes` on."

_UNASKED_KEY = "committed:"
_MUTATION = "mutation($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }"


class NotCommitted(SargamError):
    """Its message is Markdown, for whoever asked."""


def refusal(reason: str, changes: Sequence[Change]) -> NotCommitted:
    return NotCommitted(paragraphs(reason, patches.local_command(changes)))


def commit_fix(
    mirror: Mirror, writer: Remote, pull: Pull, head: str, changes: Sequence[Change], cause: str, login: str
) -> str:
    """Makes one commit on `head`, if the branch still stands there. Called again, it returns that same commit."""
    if pull.from_fork:
        raise refusal("Sargam cannot commit to a fork.", changes)
    headline, body = "Apply a fix from Sargam", f"{cause}\n\n{_trailer(changes)}"

    def landed() -> str | None:
        tip = mirror.fetch_branch(pull.head_branch)
        return tip if is_commit_of(mirror, tip, head, changes) else None

    def sign() -> str:
        target = {"repositoryNameWithOwner": writer.repository.name, "branchName": pull.head_branch}
        commit = {"branch": target, "expectedHeadOid": head, "message": {"headline": headline, "body": body}}
        made = writer.api.mutate(_MUTATION, commit | {"fileChanges": _file_changes(changes)})
        return str(made["createCommitOnBranch"]["commit"]["oid"])

    def push() -> str:
        commit = mirror.commit(head, changes, f"{headline}\n\n{body}\n", login)
        mirror.push(commit, pull.head_branch, head, writer.auth)
        return commit

    try:
        return once(landed, sign if _can_be_signed(mirror, head, changes) else push)
    except (GitError, GitHubError) as error:
        if commit := landed():
            return commit
        reason = "The commit was refused. The branch may have moved or be protected, or the token may only read."
        raise refusal(paragraphs(reason, block(str(error))), changes) from None


def is_commit_of(mirror: Mirror, commit: str, head: str, changes: Sequence[Change]) -> bool:
    return mirror.show(commit, "%P") == head and _trailer(changes) in mirror.show(commit, "%B")


def may_commit_unasked(mirror: Mirror, poster: Poster, pull: Pull, head: str, changes: Sequence[Change]) -> bool:
    """Each commit starts CI, which may start another repair, so these rules must end any such chain."""
    earlier = [key for key in map(poster.key_of, poster.comments()) if key.startswith(_UNASKED_KEY)]
    return (
        pull.state == "open"
        and not pull.from_fork
        and pull.head_branch != poster.remote.repository.default_branch
        and not any(change.path.startswith(".github/") for change in changes)
        and not mirror.show(head, "%an").endswith("[bot]")
        and _UNASKED_KEY + fingerprint(changes) not in earlier
        and len(earlier) < MOST_UNASKED
    )


def announce(poster: Poster, commit: str, changes: Sequence[Change], description: str) -> Post:
    """These comments are also the record that `may_commit_unasked` reads, since a force-push cannot erase them."""
    text = paragraphs(f"Committed {commit}, which the project's own tools wrote. {UNASKED}", description)
    return poster.say(_UNASKED_KEY + fingerprint(changes), text, None)


def _trailer(changes: Sequence[Change]) -> str:
    return f"Sargam-Fix: {fingerprint(changes)}"


def _can_be_signed(mirror: Mirror, head: str, changes: Sequence[Change]) -> bool:
    """GitHub signs what `createCommitOnBranch` makes, but that takes no modes, and only paths that JSON can hold."""
    modes, written = mirror.modes(head), [change for change in changes if change.after is not None]
    return (
        all(not change.executable and modes.get(change.path, REGULAR) == REGULAR for change in written)
        and all(change.path.isprintable() for change in changes)
        and sum(len(change.after or b"") for change in written) <= LARGEST_SIGNED
    )


def _file_changes(changes: Sequence[Change]) -> dict[str, Any]:
    written = {change.path: change.after for change in changes if change.after is not None}
    return {
        "additions": [{"path": path, "contents": base64.b64encode(after).decode()} for path, after in written.items()],
        "deletions": [{"path": change.path} for change in changes if change.after is None],
    }
