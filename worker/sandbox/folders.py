"""Folders that several processes share, or that a killed one may leave behind."""

import fcntl
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "sargam-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private, empty folder, by default among the system's temporary files. It is locked while it is in use."""
    parent = (parent or Path(tempfile.gettempdir())).resolve()
    parent.mkdir(parents=True, exist_ok=True)
    sweep_scratch(parent)
    handle = None
    while handle is None:
        # Another process may sweep it away before the lock is ours.
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        handle = try_lock(folder, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        remove_folder(folder)
        os.close(handle)


def sweep_scratch(parent: Path) -> None:
    """Removes this user's scratch folders whose process has gone."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid() and (handle := try_lock(folder, fcntl.LOCK_EX)) is not None:
                remove_folder(folder)
                os.close(handle)


def try_lock(folder: Path, mode: int) -> int | None:
    """A descriptor that holds the lock until it is closed. None if the folder is taken, or has just been removed."""
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(handle, mode | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(handle), folder.lstat()):
            return handle
    os.close(handle)
    return None


def remove_folder(folder: Path) -> None:
    """These two follow no link inside the folder, and cope with any depth and any mode."""
    if subprocess.run(["rm", "-rf", folder], capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
        subprocess.run(["rm", "-rf", folder], capture_output=True)
