"""Shows a sandbox the environments that pre-commit has made for this project's hooks, read-only."""

import sqlite3
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path

from worker.sandbox.bubblewrap import Mount
from worker.sandbox.caches import Caches
from worker.sandbox.toolchain import behind


def hook_caches(variables: Mapping[str, str], repositories: Collection[str], folder: Path, inside: Path) -> Caches:
    """Other projects' hooks stay hidden, and so do the addresses that any was cloned from: they may hold a token."""
    cache = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    store = Path(variables.get("PRE_COMMIT_HOME") or cache / "pre-commit").absolute()
    rows: list[tuple[str, str, str]] = []
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{(store / 'db.db').as_uri()}?mode=ro", uri=True)) as theirs:
        rows = theirs.execute("SELECT repo, ref, path FROM repos").fetchall()
    rows = [row for row in rows if any(f"{row[0]}:".startswith(f"{name}:") for name in repositories)]
    with closing(sqlite3.connect(folder / "db.db")) as ours, ours:
        ours.execute("CREATE TABLE repos (repo, ref, path)")
        ours.executemany("INSERT INTO repos VALUES (?, ?, ?)", rows)
    (folder / "db.db").chmod(0o644)
    clones = [Path(path) for _, _, path in rows]
    shown = {path for clone in clones for python in clone.glob("*/bin/python") for path in behind(python)}
    shown |= {path for clone in clones for path in clone.glob("*") if path.name != ".git"}
    mounts = [Mount(folder, inside), *(Mount(path, path) for path in shown if not Path.home().is_relative_to(path))]
    return Caches(mounts, variables={"PRE_COMMIT_HOME": str(inside)})
