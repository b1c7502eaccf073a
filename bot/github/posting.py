"""Posts a fix as a review, for the App and the Action alike."""

from collections.abc import Sequence

from bot.github.api import GitHubError
from bot.github.payloads import Post
from bot.github.remote import Poster
from bot.reviews import patches, suggestions, wording
from bot.reviews.markdown import paragraphs
from worker.contract.patch import Change


def post_review(
    poster: Poster, key: str, head: str, changes: Sequence[Change], description: str, how: str, tested: bool = True
) -> Post | None:
    """With suggestions if GitHub takes them, and otherwise with a diff. None if the pull request has left `head`.

    `how` says how to have Sargam commit it.
    """

    def is_current() -> bool:
        return poster.remote.pull(poster.number).is_open_at(head)

    parts = suggestions.in_diff(changes, poster.remote.patches(poster.number))
    preface = wording.together(len(parts)) if tested else wording.UNTESTED
    attempts = [("", [part.as_comment(preface) for part in parts])] if parts else []
    for diff, comments in [*attempts, (wording.as_diff(changes), [])]:
        if not is_current():
            return None
        try:
            return poster.review(
                key, head, paragraphs(description, diff, how, patches.local_command(changes)), comments
            )
        except GitHubError as error:
            if error.status != 422 or (not comments and is_current()):
                raise
    return None
