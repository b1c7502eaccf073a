"""Writes commits and their patches, so that the result does not depend on where an ingest was interrupted."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from index.diffs import Edit
from index.edits.mining import weight
from index.errors import SargamError
from index.history import Commit
from index.schema import Repository, StoredCommit, StoredPatch

Source = Callable[[Commit, Edit], tuple[str, str]]
"""Gives an edit's intent and its link."""

_MAX_SUBJECT = 200


def subject(commit: Commit) -> str:
    return commit.message.partition("\n")[0][:_MAX_SUBJECT]


def store(connection: Connection, repository: int, commits: Sequence[Commit], source: Source) -> int:
    """Returns how many patches the repository gained."""
    mine = Repository.id == repository
    serial = connection.scalar(
        update(Repository).where(mine).values(serial=Repository.serial).returning(Repository.serial)
    )
    if serial is None:
        raise SargamError("the repository was forgotten while it was being read; ingest it again to bring it back")
    reverted = _store_commits(connection, repository, commits)
    rows = [_row(repository, c, edit, *source(c, edit)) for c in commits if c.sha not in reverted for edit in c.edits]
    patches = StoredPatch.repository == repository
    columns = StoredPatch.fingerprint, StoredPatch.moment, StoredPatch.after, StoredPatch.intent, StoredPatch.url
    query = select(*columns).where(patches, StoredPatch.fingerprint.in_({row["fingerprint"] for row in rows}))
    kept: dict[int, Any] = {old["fingerprint"]: old for old in connection.execute(query).mappings()}
    stored = set(kept)
    written = {}
    for row in rows:
        if winner := _supersede(kept.get(row["fingerprint"]), row):
            kept[row["fingerprint"]] = written[row["fingerprint"]] = winner | {"serial": serial}
            serial += 1
    if replaced := stored & written.keys():
        connection.execute(delete(StoredPatch).where(patches, StoredPatch.fingerprint.in_(replaced)))
    if written:
        connection.execute(insert(StoredPatch.__table__), list(written.values()))  # type: ignore[arg-type]
        connection.execute(update(Repository).where(mine).values(serial=serial))
    return len(written) - len(replaced)


def _store_commits(connection: Connection, repository: int, commits: Sequence[Commit]) -> set[str]:
    """Records the commits, and drops the patches that they revert. Returns those of them that were reverted."""
    query = select(StoredCommit.sha).where(StoredCommit.repository == repository)
    known = set(connection.scalars(query.where(StoredCommit.sha.in_([commit.sha for commit in commits]))))
    rows = [
        {"repository": repository, "sha": c.sha, "reverts": c.reverts or None, "skipped": dict(c.skipped) or None}
        for c in commits
        if c.sha not in known
    ]
    if rows:
        connection.execute(insert(StoredCommit.__table__), rows)  # type: ignore[arg-type]
    if targets := {commit.reverts for commit in commits if commit.reverts}:
        connection.execute(delete(StoredPatch).filter_by(repository=repository).where(StoredPatch.commit.in_(targets)))
    undone = select(StoredCommit.reverts).where(StoredCommit.reverts.in_([commit.sha for commit in commits]))
    return {sha for sha in connection.scalars(undone.where(StoredCommit.repository == repository)) if sha}


def _row(repository: int, commit: Commit, edit: Edit, intent: str, url: str) -> dict[str, Any]:
    sides = sorted((edit.before, edit.after))
    digest = hashlib.blake2b("\0".join((edit.path, edit.function, *sides)).encode(), digest_size=8).digest()
    return {
        "repository": repository,
        "fingerprint": int.from_bytes(digest, signed=True),
        "moment": commit.moment,
        "weight": weight(len(commit.edits), commit.is_fix, edit.in_test),
        "commit": commit.sha,
        "path": edit.path,
        "language": edit.language,
        "function": edit.function,
        "before": edit.before,
        "after": edit.after,
        "above": edit.above,
        "below": edit.below,
        "intent": intent,
        "url": url,
    }


def _supersede(old: Any, new: dict[str, Any]) -> dict[str, Any] | None:
    """The row that should replace `old`, if any. Of two copies of one edit, a pull request's has the better story."""
    if old is None:
        return new
    later = new["moment"] > old["moment"]
    if old["after"] != new["after"]:
        return new if later else None
    if old["url"] and not new["url"]:
        return new | {"intent": old["intent"], "url": old["url"]} if later else None
    if later or (new["url"] and not old["url"]):
        return new | {"moment": max(new["moment"], old["moment"])}
    return None
