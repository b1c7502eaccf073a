"""Writes a fix to the working tree: all of its files, or none."""

import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from index.errors import SargamError
from worker.contract.patch import Change


def apply_changes(root: Path, changes: Sequence[Change]) -> None:
    """Each file is written beside its place first, since only a rename cannot run out of room."""
    drafts: dict[Path, Path] = {}
    try:
        for change in changes:
            path = root / change.path
            if (path.read_bytes() if path.exists() else None) != change.before or path.resolve() != path:
                raise SargamError(f"{change.path} changed during the repair, so nothing was written; run it again")
            if change.after is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                drafts[path] = path.with_name(f".sargam-{secrets.token_hex(8)}")
                _write_like(drafts[path], path, change.after, change.executable)
        for change in changes:
            path = root / change.path
            drafts[path].replace(path) if path in drafts else path.unlink()
    except OSError as error:
        raise SargamError(f"cannot write the fix to {change.path} ({error.strerror}); that file is as it was") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _write_like(draft: Path, original: Path, content: bytes, executable: bool) -> None:
    status = original.stat() if original.exists() else None
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if status else 0o666), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if status:
        with suppress(PermissionError):
            os.chown(draft, status.st_uid, status.st_gid)
    mode = (status or draft.stat()).st_mode
    draft.chmod(mode | ((mode & 0o444) >> 2 if executable else 0))
