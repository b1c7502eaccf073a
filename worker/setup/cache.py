"""One repository's environments on disk, shared by any number of workers."""

import fcntl
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
            if (handle := _try_lock(folder, mode)) is not None:
                break
        check()
        time.sleep(0.1)
    try:
        yield
    finally:
        os.close(handle)


def _try_lock(folder: Path, mode: int) -> int | None:
    handle = os.open(folder, os.O_RDONLY)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(handle, mode | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(handle), folder.stat()):
            return handle
    os.close(handle)
    return None


def _evict(cache: Path) -> None:
    """Removes what is throw-away, half built, long unused or one too many."""
    used = dict.fromkeys(cache.glob("*"), 0.0)
    for entry in used:
        with suppress(FileNotFoundError):
            used[entry] = (entry / "ready").stat().st_mtime
    for rank, entry in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
        if rank >= _KEPT or time.time() - used[entry] > _UNUSED_SECONDS:
            with suppress(FileNotFoundError):
                if (handle := _try_lock(entry, fcntl.LOCK_EX)) is not None:
                    (entry / "ready").unlink(missing_ok=True)
                    remove_folder(entry)
                    os.close(handle)


def remove_folder(folder: Path) -> None:
    """These two follow no link inside the folder, and cope with any depth and any mode."""
    if folder.exists():
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(["rm", "-rf", folder], capture_output=True)
