"""Tells, by their names, which of the files that git does not track must be kept from tests."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from fnmatch import translate
from pathlib import Path

from index.languages import language_of


def named(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())), re.IGNORECASE)


_STORES = ".env .env.* .envrc .netrc .pypirc .npmrc pip.conf .pgpass .git-credentials .aws .ssh .kube .gnupg .git"
_KEYS = "*.env *.pem *.key *.p12 *.pfx *.jks id_rsa* id_ecdsa* id_ed25519* *.tfstate* *.tfvars .idea .vscode"
STORES = named(_STORES)
"""All that is withheld in installed packages, which need their `cacert.pem`, test keys and `credentials.py`."""
KEYS = named(f"{_STORES} {_KEYS}")
"""What is withheld among somebody's code and programs, such as `git-credential-store`."""
SECRETS = named(f"{_STORES} {_KEYS} *secret* *credential* *creds*")

_BUILDS = frozenset(("build", "dist", "out", "target"))
_COMPILED = named("*.class *.jar *.so *.so.* *.a *.o *.rlib *.rmeta *.node")
_PACKAGE_FOLDERS = ("node_modules", "site-packages", ".yarn")
_INSTALLED = frozenset(("bin", "conda-meta", "include", "lib", "lib64", "share", "ssl"))
_LARGEST_BUNDLE = 2**22
_MOST_COVERS = 100
"""Each is a mount, and bubblewrap reads the whole table of mounts after making one."""


def is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir()


class Finder:
    def __init__(self, checkout: Path, files: Iterable[str] = ()) -> None:
        self._checkout = checkout
        sources = (os.path.splitext(path)[0] for path in files if language_of(path))
        self._modules = {part for path in sources for part in path.split("/")}

    def is_secret(self, path: Path, names: re.Pattern[str] = SECRETS) -> bool:
        if not names.match(path.name) or is_environment(path):
            return False
        if KEYS.match(path.name):
            return not _only_certificates(path)
        return not _COMPILED.match(path.name) and not self._is_built(path)

    def inside(self, folder: Path, names: re.Pattern[str] = SECRETS) -> Iterator[Path]:
        """The secrets in a folder of the checkout, or with `KEYS` in one beside it. Links are not followed."""
        pending = [(str(folder), names)]
        while pending:
            current, rule = pending.pop()
            try:
                with os.scandir(current) as listing:
                    entries = {entry.name: entry for entry in listing}
            except PermissionError:
                yield Path(current)
                continue
            except FileNotFoundError, NotADirectoryError:
                continue
            installed = _installed(current, entries) if rule is not STORES else ()
            for name, entry in entries.items():
                own = STORES if name in installed else rule
                if own.match(name) and self.is_secret(Path(entry), own):
                    yield Path(entry)
                # A version manager's folder holds whole Pythons, which would take seconds to search.
                elif entry.is_dir(follow_symlinks=False) and (names is SECRETS or own is not STORES):
                    pending += [(entry.path, own)] if entry.path != str(self._checkout) else []

    def _is_built(self, path: Path) -> bool:
        """Whether a build made it of the project's code, as `dist/credentials.js` of `src/credentials.ts`."""
        in_build = not _BUILDS.isdisjoint(path.parts[len(self._checkout.parts) : -1])
        return in_build and path.name.partition(".")[0] in self._modules and (path.is_dir() or _is_code(path.name))


def coarsened(secrets: Iterable[Path], folder: Path) -> set[Path]:
    """Where there are too many to cover one by one, the subfolders that hold the most stand for theirs."""
    found = set(secrets)
    while len(found) > _MOST_COVERS:
        excess = len(found) - _MOST_COVERS
        holders = Counter(parent for path in found for parent in path.parents if parent.is_relative_to(folder))
        chosen = min(
            (parent for parent in holders if holders[parent] > excess), key=lambda p: (holders[p], -len(p.parts))
        )
        found = {chosen, *(path for path in found if not path.is_relative_to(chosen))}
    return found


def _installed(folder: str, entries: dict[str, os.DirEntry[str]]) -> Collection[str]:
    """The names in this folder that an installer put there."""
    if "pyvenv.cfg" in entries or "conda-meta" in entries or entries.keys() >= {"bin", "lib", "include"}:
        return _INSTALLED
    if ".cargo-checksum.json" in entries or entries.keys() >= {"os.py", "importlib"}:
        return entries
    vendored = folder.endswith("/vendor") and "modules.txt" in entries
    if vendored or os.path.basename(folder) in _PACKAGE_FOLDERS or any(name.endswith(".dist-info") for name in entries):
        return {name for name, entry in entries.items() if entry.is_dir() or _is_code(name)}
    return ()


def _is_code(name: str) -> bool:
    return language_of(name.removesuffix(".map")) is not None


def _only_certificates(path: Path) -> bool:
    """As in a bundle of certificate authorities, which is public."""
    if path.suffix.lower() != ".pem" or not path.is_file() or path.stat().st_size > _LARGEST_BUNDLE:
        return False
    return os.access(path, os.R_OK) and set(re.findall(rb"-----BEGIN (.*?)-----", path.read_bytes())) == {
        b"CERTIFICATE"
    }
