"""What the repairing job hands to the posting job. Whoever controlled the first may have forged it."""

import io
import zipfile
from collections.abc import Sequence, Set
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from bot.github.mirror import EXECUTABLE, Mirror
from bot.github.remote import Remote
from index.errors import SargamError
from worker.contract.patch import Change

PREFIX = "sargam-"
FILE = "sargam.json"
LARGEST = 8 << 20
LARGEST_FILE = 1 << 20
MOST_FILES = 300
MOST_LINES = 30_000
"""Comparing two files can take memory in the product of their lengths."""
MOST_ARTIFACTS = 20


class Unusable(SargamError):
    """The artifact is passed over. The message holds nothing from it."""


class Artifact(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    head: str
    text: str = Field(max_length=50_000)
    """Markdown: how the fix was tested, or why there is none."""
    files: dict[str, bytes | None] = {}
    """The head's files, as the fix leaves them. None is a deleted file."""
    executable: frozenset[str] = frozenset()
    """Those of them that the fix makes so."""
    by_tools: bool = False

    @classmethod
    def of(cls, head: str, text: str, changes: Sequence[Change], by_tools: bool = False) -> Self:
        files = {change.path: change.after for change in changes}
        executable = frozenset(change.path for change in changes if change.executable)
        return cls(head=head, text=text, files=files, executable=executable, by_tools=by_tools)

    def changes(self, mirror: Mirror, allowed: Set[str] | None) -> list[Change]:
        """The old bytes come from the repository. `allowed`, if given, holds the only paths that it may change."""
        if len(self.files) > MOST_FILES:
            raise Unusable(f"it changes over {MOST_FILES} files")
        if allowed is not None and not self.files.keys() <= allowed:
            raise Unusable("it changes a file that the fork's pull request does not")
        changes, modes = [], mirror.modes(self.head)
        for path, after in self.files.items():
            before = mirror.read(self.head, path) if path in modes else None
            executable = path in self.executable and after is not None and modes.get(path) != EXECUTABLE
            if before == after and not executable:
                raise Unusable("it names a file that it does not change")
            if any(len(text) > LARGEST_FILE or text.count(b"\n") > MOST_LINES for text in (before, after) if text):
                raise Unusable(f"it changes a file of over 1 MB or {MOST_LINES:,} lines")
            changes.append(Change(path, before, after, executable))
        if not mirror.fits(self.head, changes):
            raise Unusable("it names something other than a regular file of the repository, or a free path in it")
        return changes


def artifacts_of(remote: Remote, run: int) -> list[int]:
    """Newest first, since a run that was tried again keeps the artifacts of each attempt."""
    listed = remote.api.pages(f"{remote.path}/actions/runs/{run}/artifacts", "artifacts")
    return sorted((each["id"] for each in listed if each["name"].startswith(PREFIX)), reverse=True)[:MOST_ARTIFACTS]


def download(remote: Remote, artifact: int) -> Artifact:
    """Nothing is unpacked to disk, and no more than `LARGEST` bytes to memory."""
    archive = remote.api.download(f"{remote.path}/actions/artifacts/{artifact}/zip", LARGEST)
    if archive is None:
        raise Unusable("it has expired, or is over 8 MB")
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as members, members.open(FILE) as member:
            # Python puts no bound on what one read of the other methods inflates.
            if members.getinfo(FILE).compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                return Artifact.model_validate_json(member.read(LARGEST))
    except Exception:  # A damaged archive raises errors of many unrelated classes.
        pass
    raise Unusable("it is malformed, or unpacks to over 8 MB")
