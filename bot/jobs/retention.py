"""Limits on what is kept: runs by their age, and repositories' mirrors and environments by their size."""

import fcntl
import logging
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from bot.store.ledger import DAY
from bot.store.tables import Offer, OfferedFile, Run
from worker.sandbox.folders import remove_folder

log = logging.getLogger(__name__)


def drop_old_runs(session: Session, days: float) -> None:
    """A run that made an offer keeps its bare record, so that a rejected fix is still never offered again."""
    old = Run.started < time.time() - days * DAY
    offers = select(Offer.id).join(Run, Run.id == Offer.run).where(old)
    session.execute(delete(OfferedFile).where(OfferedFile.offer.in_(offers)))
    session.execute(update(Offer).where(Offer.id.in_(offers), Offer.description != "").values(description=""))
    session.execute(delete(Run).where(old, Run.id.not_in(select(Offer.run))))
    session.execute(update(Run).where(old, Run.summary != "").values(summary="", details={}, tests=[]))


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Keeps a repository's folder from being evicted, by this process or another, and marks it as recently used."""
    with _lock_of(folder).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def evict(repositories: Path, limit: float) -> None:
    """Deletes the least recently used folders until the rest fit in `limit` bytes. A job that needs one refills it."""
    sizes = {folder: _size(folder) for folder in repositories.glob("*")}
    excess = sum(sizes.values()) - limit
    for folder in sorted(sizes, key=_last_used):
        if excess <= 0:
            return
        with suppress(BlockingIOError), _lock_of(folder).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove_folder(folder)
            excess -= sizes[folder]
            log.info("deleted %s to stay within SARGAM_KEEP_GB", folder)


def _lock_of(folder: Path) -> Path:
    locks = folder.parent.with_name("locks")
    locks.mkdir(exist_ok=True)
    return locks / folder.name


def _last_used(folder: Path) -> float:
    return lock.stat().st_mtime if (lock := _lock_of(folder)).exists() else 0.0


def _size(folder: Path) -> int:
    """`du` follows no link, and counts a file with several names once."""
    return 1024 * int(subprocess.run(["du", "-sk", folder], capture_output=True).stdout.partition(b"\t")[0] or 0)
