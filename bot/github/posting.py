"""Posts a fix as a review, for the App and the Action alike."""

from collections.abc import Sequence

from bot.github.api import GitHubError
from bot.github.payloads import Post
from bot.github.remote import Poster, Remote
from bot.reviews import suggestions, wording
from bot.reviews.edits import fingerprint
from worker.contract.patch import Change


def post_review(
    remote: Remote,
    poster: Poster,
    number: int,
    head: str,
    changes: Sequence[Change],
    description: str,
    tested: bool = True,
) -> Post | None:
    """With suggestions if GitHub takes them, and otherwise with a diff. None if the pull request has left `head`."""

    def is_current() -> bool:
        return remote.pull(number).is_open_at(head)

    parts = suggestions.in_diff(changes, remote.patches(number))
    as_diff = wording.paragraphs(description, wording.as_diff(changes))
    preface = wording.together(len(parts)) if tested else wording.UNTESTED
    ladder = [(description, [part.as_comment(preface) for part in parts])] if parts else []
    for body, comments in [*ladder, (as_diff, [])]:
        if not is_current():
            return None
        try:
            return poster.review(fingerprint(changes), head, body, comments)
        except GitHubError as error:
            if error.status != 422 or (not comments and is_current()):
                raise
    return None
