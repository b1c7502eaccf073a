"""Builds and caches the environments that cases name. No package's code runs here: wheels only, and scripts off."""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from worker.sandbox.bubblewrap import HOME
from worker.sandbox.folders import remove_folder

CACHE = user_cache_path("sargam-bench")
PYTHON = "3.11"
"""The oldest commits predate newer Pythons, and so do the wheels of their day."""


class NotInstalled(Exception):
    """The registry lacks a package, or the packages conflict."""


def environment(language: str, packages: Sequence[str], as_of: str, hollow: str = "", compiled: bool = True) -> Path:
    """A folder with the packages as they were on that day. Of the package `hollow`, only the metadata stays."""
    key = hashlib.sha256(json.dumps([language, sorted(packages), as_of, hollow]).encode()).hexdigest()
    folder = CACHE / f"{language}-{key[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "built").exists():
            remove_folder(folder)
            folder.mkdir()
            if language == "python":
                _install_wheels(folder, packages, as_of, hollow, compiled)
            else:
                _install_node_packages(folder, packages, as_of)
            (folder / "built").write_text("\n".join([as_of, *packages, ""]))
    return folder


def search_path(folders: Sequence[Path]) -> str:
    """`node_modules` itself is listed because the sandbox shows what `PATH` names, and its programs need the rest."""
    own = [folder / name for folder in folders for name in ("bin", "node_modules/.bin", "node_modules")]
    node = Path(shutil.which("node") or "/usr/bin/node").parent
    return ":".join(map(str, [*filter(Path.exists, own), node, "/usr/bin", "/bin"]))


def install(*words: str | Path, stdin: str = "") -> str:
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, cwd=CACHE)
    if done.returncode:
        raise NotInstalled(done.stderr[-600:])
    return done.stdout


def _install_wheels(folder: Path, packages: Sequence[str], as_of: str, hollow: str, compiled: bool) -> None:
    install(uv := find_uv_bin(), "venv", "--python", PYTHON, folder)
    # A pinned checker may be newer than the day that its environment shares with other commits.
    pinned = [f"--exclude-newer-package={each.partition('==')[0]}=false" for each in packages if "==" in each]
    options = ("--python", folder, "--only-binary=:all:", f"--exclude-newer={as_of}", *pinned)
    install(uv, "pip", "install", *options, "--", *packages)
    site = folder / f"lib/python{PYTHON}/site-packages"
    # The published copy of a project may hold the real fix.
    for record in site.glob(f"{hollow.replace('-', '_')}-*.dist-info/RECORD", case_sensitive=False) if hollow else ():
        for name in {line.split(",")[0].split("/")[0] for line in record.read_text().splitlines()}:
            if name not in ("", ".", "..", record.parent.name):
                remove_folder(site / name)
    if compiled:
        # The sandbox cannot save bytecode. Without -S, the packages' `.pth` files would run.
        compiling = (
            folder / "bin/python",
            "-I",
            "-S",
            "-m",
            "compileall",
            "-qq",
            "-x",
            "/(tests?|pip|setuptools|lexers)/",
        )
        subprocess.run([*compiling, site], stdout=sys.stderr)


def _install_node_packages(folder: Path, packages: Sequence[str], as_of: str) -> None:
    (folder / "package.json").write_text("{}")
    options = ("--ignore-scripts", "--allow-git=none", "--legacy-peer-deps", "--prefer-offline", f"--before={as_of}")
    install("npm", "install", "--prefix", folder, *options, "--", *packages)
    # Vite must write here, and the sandbox shows packages read-only.
    (folder / "node_modules/.vite").symlink_to(HOME)
