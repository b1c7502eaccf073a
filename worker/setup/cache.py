"""One repository's environments on disk, shared by any number of workers."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from worker.sandbox.folders import remove_folder, try_lock

_KEPT = 6
_UNUSED_SECONDS = 7 * 86400


@contextmanager
def cached(
    cache: Path, key: str, build: Callable[[Path], None], keep: bool, check: Callable[[], None]
) -> Iterator[Path]:
    """The folder that `build` filled, now or earlier. Nobody removes it while it is in use."""
    entry = cache / key
    try:
        with _locked(entry, fcntl.LOCK_SH, check):
            files = entry / "files"
            with _locked(entry / "building", fcntl.LOCK_EX, check):
                if not (entry / "ready").exists():
                    remove_folder(files)
                    files.mkdir()
                    build(files)
                if keep:
                    (entry / "ready").touch()
            yield files
    finally:
        _evict(cache)


@contextmanager
def _locked(folder: Path, mode: int, check: Callable[[], None]) -> Iterator[None]:
    while True:
        # Eviction may remove the folder at any moment before the lock is ours.
        with suppress(FileNotFoundError, FileExistsError):
            # Only Sargam's user may enter, as a build can leave files with any mode.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if (handle := try_lock(folder, mode)) is not None:
                break
        check()
        time.sleep(0.1)
    try:
        yield
    finally:
        os.close(handle)


def _evict(cache: Path) -> None:
    """Removes what is throw-away, half built, long unused or one too many."""
    used = dict.fromkeys(cache.glob("*"), 0.0)
    for entry in used:
        with suppress(FileNotFoundError):
            used[entry] = (entry / "ready").stat().st_mtime
    for rank, entry in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
        if rank >= _KEPT or time.time() - used[entry] > _UNUSED_SECONDS:
            with suppress(FileNotFoundError):
                if (handle := try_lock(entry, fcntl.LOCK_EX)) is not None:
                    (entry / "ready").unlink(missing_ok=True)
                    remove_folder(entry)
                    os.close(handle)
