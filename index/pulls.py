"""What a merged pull request says about the edits inside it."""

from functools import cache
from pathlib import Path

from index.credentials import without_secrets
from index.diffs import Edit
from index.git import GitError, git_bytes
from index.history import Commit
from index.patch import PullRequest, ReviewComment
from index.store import subject

_MAX_COMMENT = 300


class PullSource:
    """Gives each edit its intent and link. An edit answers a comment when it changes the line commented on."""

    def __init__(self, clone: Path, pull: PullRequest, moments: dict[str, int]) -> None:
        self._clone, self._pull, self._moments = clone, pull, moments
        self._commented = cache(self._read_line)

    def __call__(self, commit: Commit, edit: Edit) -> tuple[str, str]:
        comment = next((c for c in self._pull.comments if self._answers(commit, edit, c)), None)
        parts = (comment.body if comment else "", subject(commit), self._pull.title)
        lines = (" ".join(without_secrets(part).replace("\0", "").split())[:_MAX_COMMENT] for part in parts)
        return "\n".join(dict.fromkeys(filter(None, lines))), (comment and comment.url) or self._pull.url

    def _answers(self, commit: Commit, edit: Edit, comment: ReviewComment) -> bool:
        if comment.path != edit.path or commit.moment <= self._moments.get(comment.commit, 0):
            return False
        # Lines move between commits, so they are compared by their text.
        touched = (
            edit.before.split("\n") if edit.before else [*edit.above.split("\n")[-1:], *edit.below.split("\n")[:1]]
        )
        line = self._commented(comment)
        return bool(line) and line in [text.strip() for text in touched]

    def _read_line(self, comment: ReviewComment) -> str:
        try:
            content = git_bytes(self._clone, "cat-file", "blob", "--end-of-options", f"{comment.commit}:{comment.path}")
        except GitError:
            return ""
        return "".join(content.decode("utf-8-sig", "replace").split("\n")[comment.line - 1 : comment.line]).strip()
