"""What the repairing job hands to the posting job, as an artifact. Whoever controlled the first may have forged it."""

import base64
import io
import zipfile
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field

from bot.github.api import GitHubError
from bot.github.payloads import Pull
from bot.github.remote import Remote
from index.errors import SargamError
from worker.contract.patch import Change

PREFIX = "sargam-"
FILE = "sargam.json"
LARGEST = 2 << 20
MOST_LINES = 30_000
"""Comparing two files can take memory in the product of their lengths."""
MOST_ARTIFACTS = 20


class Unusable(SargamError):
    """The artifact is passed over. The message holds nothing from it."""


class Parcel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    head: str
    text: str = Field(max_length=50_000)
    """Markdown: how the fix was tested, or why there is none."""
    files: dict[str, bytes] = Field(default={}, max_length=10)
    """The head's files, as the fix leaves them."""

    def changes(self, remote: Remote, pull: Pull, trusted: bool) -> list[Change]:
        """The old bytes come from GitHub. An untrusted parcel may change only what the pull request itself does."""
        if not trusted and not self.files.keys() <= remote.patches(pull.number).keys():
            raise Unusable("it changes a file that the fork's pull request does not")
        changes = [Change(path, _read(remote, path, self.head), after) for path, after in self.files.items()]
        if any(change.before == change.after for change in changes):
            raise Unusable("it changes nothing")
        if any(text.count(b"\n") > MOST_LINES for change in changes for text in (change.before, change.after)):
            raise Unusable(f"it changes a file of over {MOST_LINES:,} lines")
        return changes


def artifacts_of(remote: Remote, run: int) -> list[int]:
    """Newest first, since a run that was tried again keeps the artifacts of each attempt."""
    listed = remote.api.pages(f"{remote.path}/actions/runs/{run}/artifacts", "artifacts")
    return sorted((each["id"] for each in listed if each["name"].startswith(PREFIX)), reverse=True)[:MOST_ARTIFACTS]


def download(remote: Remote, artifact: int) -> Parcel:
    """Nothing is unpacked to disk, and no more than `LARGEST` bytes to memory."""
    archive = remote.api.download(f"{remote.path}/actions/artifacts/{artifact}/zip", LARGEST)
    if archive is None:
        raise Unusable("it has expired, or is over 2 MB")
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as members, members.open(FILE) as member:
            # Python puts no bound on what one read of the other methods inflates.
            if members.getinfo(FILE).compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                return Parcel.model_validate_json(member.read(LARGEST))
    except Exception:  # A damaged archive raises errors of many unrelated classes.
        pass
    raise Unusable("it is malformed, or unpacks to over 2 MB")


def _read(remote: Remote, path: str, commit: str) -> bytes:
    if not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise Unusable("it names a path outside the repository")
    try:
        found = remote.api.get(f"{remote.path}/contents/{quote(path)}?ref={commit}")
    except GitHubError as error:
        if error.status != 404:
            raise
        found = None
    # GitHub answers for a link with its target, for a folder with a list, and for a large file with no content.
    if not isinstance(found, dict) or (found["type"], found["path"], found.get("encoding")) != ("file", path, "base64"):
        raise Unusable("it names something other than a file of at most 1 MB")
    return base64.b64decode(found["content"])
