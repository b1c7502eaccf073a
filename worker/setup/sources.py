"""A commit's files, and which of them decide what set-up builds. All of it is read from git, not from a work tree."""

import hashlib
import os
import posixpath
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from index.errors import SargamError
from index.git import GitError, git, git_bytes
from worker.contract.project import Project, parse_toml
from worker.runners.checkers.hooks import SETTINGS as HOOKS

_LARGEST_FILE = 16 * 2**20
_MOST_FILES = 500
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_DESCRIPTIONS = (*_MANIFESTS, "uv.lock", "uv.toml", "poetry.lock", ".python-version", "tox.ini", "pytest.ini")
_BUILD_SCRIPTS = ("hatch_build.py", "pdm_build.py", "build.py", "Cargo.toml", "Cargo.lock", "CMakeLists.txt")
_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".proto")
_REQUIREMENTS = re.compile(r"(req|constraint|\bdep).*\.(txt|in|pip)$", re.IGNORECASE)
_VERSION_FILES = ("*/__init__.py", "*version*.py", "*/__about__.py", "*VERSION")


class Sources:
    def __init__(self, checkout: Path, commit: str, project: Project) -> None:
        self.project = project
        self._checkout = checkout
        self._commit = git(checkout, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
        entries = (entry.split("\t", 1) for entry in self._git("ls-tree", "-rlz", self._commit).split("\0")[:-1])
        self._files = {path: details.split() for details, path in entries if " blob " in details}
        self._contents: dict[str, bytes] = {}
        self.upwards = ["../" * steps for steps in range(len(PurePosixPath(project.folder).parts) + 1)]
        """The way from the project's folder to itself and to each folder around it."""

    def has(self, name: str) -> bool:
        """Names are relative to the project's folder."""
        return self._path(name) in self._files

    def text(self, name: str) -> str:
        return self._read(self._path(name)).decode("utf-8-sig", errors="replace")

    def toml(self, name: str) -> dict[str, Any]:
        return parse_toml(self._path(name), self._read(self._path(name)))

    def requirement_files(self) -> list[str]:
        """Those in the project's folder or one level down."""
        names = (path.removeprefix(f"{self.project.folder}/") for path in self._inside())
        return [name for name in names if name.count("/") < 2 and re.search(r"requirements.*\.(txt|in|pip)$", name)]

    def hook_repositories(self) -> list[str]:
        """The URLs in pre-commit's settings, if CI runs it."""
        text = self.text(self.upwards[-1] + HOOKS) if self.project.needs.hooks else ""
        return re.findall(r"""(?m)^[ -]*repo: *["']?(https?://[\w.:-]+/[\w./-]+)""", text)

    def fingerprint(self) -> str:
        """Covers the descriptions of the project, what they refer to, and what an install compiles or records."""
        known = [up + name for up in self.upwards for name in _DESCRIPTIONS] + [*_BUILD_SCRIPTS]
        pending = {self._path(name) for name in (*known, *self.requirement_files())}
        pending |= self.project.needs.files | ({HOOKS} if self.project.needs.hooks else set())
        for command in self.project.setup:
            pending |= self._mentioned(" ".join(command).replace("make", "Makefile"), self.project.folder, True)
        found: set[str] = set()
        while pending := pending.intersection(self._files) - found:
            found.add(path := pending.pop())
            if len(found) > _MOST_FILES:
                raise SargamError(f"set-up depends on more than {_MOST_FILES} files; give the project its own `folder`")
            if not path.endswith((".whl", ".gz", ".zip")):
                text = self._read(path).decode(errors="replace")
                any_file = path.endswith((".txt", ".in", ".pip", ".sh")) and not path.endswith("CMakeLists.txt")
                for folder in {posixpath.dirname(path), self.project.folder}:
                    pending |= self._mentioned(text, folder, any_file)
        inside = self._inside()
        found.update(path for path in inside if path.endswith(_COMPILED))
        listing = [(path, self._files[path][2]) for path in sorted(found)]
        return hashlib.sha256(repr((listing, bool(inside), self._versions())).encode()).hexdigest()

    def tag(self) -> str:
        """The latest release, for builds that take their version from git. Without one, no lower bound is missed."""
        with suppress(GitError):
            return self._git("describe", "--tags", "--abbrev=0", "--match=v[0-9]*", "--match=[0-9]*", self._commit)
        return "v999.0.0"

    def export(self, folder: Path) -> None:
        git(folder, "init", "--quiet", "--template=")
        variables = {"GIT_INDEX_FILE": f"{folder}/.git/index", "GIT_WORK_TREE": str(folder)}
        plain = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        git(self._checkout, "read-tree", "--reset", "-u", self._commit, env=variables | plain)

    def _git(self, *args: str) -> str:
        return git(self._checkout, *args)

    def _path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.project.folder, name))

    def _inside(self) -> list[str]:
        return [
            path for path in self._files if self.project.folder == "." or path.startswith(f"{self.project.folder}/")
        ]

    def _read(self, path: str) -> bytes:
        content = self._blob(path)
        if content and self._files[path][0] == "120000":
            return self._blob(posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(content))))
        return content

    def _blob(self, path: str) -> bytes:
        if path in self._files and path not in self._contents:
            _, _, blob, size = self._files[path]
            if int(size) > _LARGEST_FILE:
                raise SargamError(f"{path!r} is over {_LARGEST_FILE >> 20} MiB, too large for a set-up file")
            self._contents[path] = git_bytes(self._checkout, "cat-file", "blob", blob)
        return self._contents.get(path, b"")

    def _mentioned(self, text: str, folder: str, any_file: bool) -> set[str]:
        """A manifest also names its README and its tests, and an edit to those needs no new environment."""
        paths = set()
        for word in set(re.findall(r"[\w./-]+", re.sub(r"(?<!\S)-[rce](?=\S)|\b[a-z]+://\S+", " ", text))):
            path = posixpath.normpath(posixpath.join(folder, word.lstrip("/")))
            paths |= {posixpath.normpath(f"{path}/{name}") for name in _MANIFESTS}
            if any_file or _REQUIREMENTS.search(word) or word.endswith((".whl", ".tar.gz")):
                paths.add(path)
        return paths

    def _versions(self) -> str:
        """Installed metadata records the version, and a test may compare it with the source's."""
        places = [self._path(pattern) for pattern in _VERSION_FILES]
        with suppress(GitError):
            return self._git(
                "grep", "-hE", r"^((__version__|VERSION)\b.*= *[\"'(]|[0-9]+\.[0-9])", self._commit, "--", *places
            )
        return ""
