"""Writes commits and their patches, so that the result does not depend on where an ingest was interrupted."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from index.diffs import Edit
from index.edits.mining import weight
from index.errors import SargamError
from index.history import Commit
from index.schema import BLOCK, INSERTION, ONE_LINE, Repository, StoredCommit, StoredPatch

Source = Callable[[Commit, Edit], tuple[str, str]]
"""Gives an edit's intent and its link."""

_MAX_SUBJECT = 200


class _Row(NamedTuple):
    repository: int
    fingerprint: int
    moment: int
    weight: float
    shape: str
    function_key: int
    commit: str
    path: str
    language: str
    function: str
    before: str
    after: str
    above: str
    below: str
    intent: str
    url: str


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
    rows = [row for c in commits if c.sha not in reverted for row in _rows(repository, c, source)]
    patches = StoredPatch.repository == repository
    columns = StoredPatch.fingerprint, StoredPatch.moment, StoredPatch.after, StoredPatch.intent, StoredPatch.url
    query = select(*columns).where(patches, StoredPatch.fingerprint.in_({row.fingerprint for row in rows}))
    kept: dict[int, Any] = {old.fingerprint: old for old in connection.execute(query)}
    stored = set(kept)
    written: dict[int, tuple[Any, ...]] = {}
    for row in rows:
        if winner := _supersede(kept.get(row.fingerprint), row):
            # A row takes a serial even if the same batch replaces it, so serials do not depend on where batches end.
            kept[row.fingerprint], written[row.fingerprint] = winner, (serial, *winner)
            serial += 1
    if replaced := stored & written.keys():
        connection.execute(delete(StoredPatch).where(patches, StoredPatch.fingerprint.in_(replaced)))
    if written:
        # SQLAlchemy's own insert takes longer to prepare a row than the database takes to write it.
        names = ", ".join(f'"{name}"' for name in ("serial", *_Row._fields))
        marks = ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * (len(_Row._fields) + 1))
        connection.exec_driver_sql(f"INSERT INTO patches ({names}) VALUES ({marks})", list(written.values()))
        connection.execute(update(Repository).where(mine).values(serial=serial))
    return len(written) - len(replaced)


def function_sources(packed: bytes | None) -> dict[int, str]:
    """A commit's stored functions, by the key that its patches hold."""
    return {zlib.crc32(source): source.decode() for source in zlib.decompress(packed).split(b"\0")} if packed else {}


def _packed_functions(commit: Commit) -> bytes | None:
    sources = dict.fromkeys(edit.function_source for edit in commit.edits if edit.function_source)
    return zlib.compress("\0".join(sources).encode(), 1) if sources else None


def _store_commits(connection: Connection, repository: int, commits: Sequence[Commit]) -> set[str]:
    """Records the commits, and drops the patches that they revert. Returns those of them that were reverted."""
    query = select(StoredCommit.sha).where(StoredCommit.repository == repository)
    known = set(connection.scalars(query.where(StoredCommit.sha.in_([commit.sha for commit in commits]))))
    rows = [
        {
            "repository": repository,
            "sha": c.sha,
            "reverts": c.reverts or None,
            "skipped": dict(c.skipped) or None,
            "functions": _packed_functions(c),
        }
        for c in commits
        if c.sha not in known
    ]
    if rows:
        connection.execute(insert(StoredCommit.__table__), rows)  # type: ignore[arg-type]
    if targets := {commit.reverts for commit in commits if commit.reverts}:
        connection.execute(delete(StoredPatch).filter_by(repository=repository).where(StoredPatch.commit.in_(targets)))
    undone = select(StoredCommit.reverts).where(StoredCommit.reverts.in_([commit.sha for commit in commits]))
    return {sha for sha in connection.scalars(undone.where(StoredCommit.repository == repository)) if sha}


def _rows(repository: int, commit: Commit, source: Source) -> Iterator[_Row]:
    weights = [weight(len(commit.edits), commit.is_fix, in_test) for in_test in (False, True)]
    for edit in commit.edits:
        # An edit to a function's opening line renames the function that its undoing is in.
        place = "" if edit.function in edit.before else edit.function
        digest = hashlib.blake2b(
            "\0".join((edit.path, place, *sorted((edit.before, edit.after)))).encode(), digest_size=8
        )
        yield _Row(
            repository,
            int.from_bytes(digest.digest(), signed=True),
            commit.moment,
            weights[edit.in_test],
            ONE_LINE if edit.is_one_line else INSERTION if edit.is_insertion else BLOCK,
            zlib.crc32(edit.function_source.encode()),
            commit.sha,
            edit.path,
            edit.language,
            edit.function,
            edit.before,
            edit.after,
            edit.above,
            edit.below,
            *source(commit, edit),
        )


def _supersede(old: Any, new: _Row) -> _Row | None:
    """The row that should replace `old`, if any. Of two copies of one edit, a pull request's has the better story."""
    if old is None:
        return new
    later = new.moment > old.moment
    if old.after != new.after:
        return new if later else None
    if old.url and not new.url:
        return new._replace(intent=old.intent, url=old.url) if later else None
    if later or (new.url and not old.url):
        return new._replace(moment=max(new.moment, old.moment))
    return None
