"""Our bare copy of a repository, and the checkouts made from it. No pull request's code ever writes to either."""

import base64
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from filelock import FileLock
from github import Auth

from bot.github.payloads import Pull
from bot.github.remote import Remote
from index.git import GitError, git, git_bytes
from worker.contract.patch import Change
from worker.sandbox.folders import remove_folder, scratch_folder

# The operator's own git settings, such as autocrlf or a filter, must not change the bytes that we test.
PLAIN = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}
REGULAR, EXECUTABLE = "100644", "100755"
_LOCK = "sargam.lock"
_NOT_OUR_FAULT = re.compile("unable to access|RPC failed|Authentication failed|could not read Username|No space left")

log = logging.getLogger(__name__)


def discard_if_damaged(path: Path, error: GitError) -> None:
    """The next job fetches it anew. Checking reads every object, so it is done only when git has failed here."""
    if _NOT_OUR_FAULT.search(str(error)) or not path.exists():
        return
    with FileLock(path / _LOCK):
        try:
            git(path, "fsck", "--no-dangling", "--no-reflogs", env={**PLAIN, "GIT_DIR": str(path)})
        except GitError as damage:
            log.warning("discarding %s: %.200s", path, damage)
            remove_folder(path)


def _is_valid(path: str) -> bool:
    """Git refuses `.git` in any spelling that Windows would take for it."""
    parts = re.split(r"[/\\]", path.lower())
    is_git = any(re.match(r"(\.git|git~1)[. ]*(:|$)", part) for part in parts)
    return "\0" not in path and not is_git and {"", ".", ".."}.isdisjoint(path.split("/"))


class Mirror:
    def __init__(self, path: Path, remote: Remote) -> None:
        self.path, self._remote = path, remote
        path.mkdir(parents=True, exist_ok=True)
        # Git would take a damaged mirror for a plain folder, and use whatever repository lies above it.
        self._alone = {"GIT_CEILING_DIRECTORIES": str(path.resolve().parent)}
        self._lock = FileLock(path / _LOCK)
        with self._lock:
            if not (path / "HEAD").exists():
                self._git("init", "--quiet", "--bare")

    def fetch(self, *specs: str, depth: str = "") -> None:
        """`depth` is an option of git's, such as `--unshallow`."""
        with self._lock:
            # A process that was killed in mid-fetch leaves these, and git would refuse for ever.
            for stale in (*(self.path / "refs").rglob("*.lock"), *self.path.glob("packed-refs.lock")):
                stale.unlink()
            arguments = ("fetch", "--quiet", "--force", *filter(None, [depth]), "--stdin", self._remote.clone_url)
            git(self.path, *arguments, stdin="\n".join(specs).encode(), env=self._access(self._remote.auth))

    def fetch_default_branch(self) -> str | None:
        """Its tip, or None for a repository with no commits yet."""
        try:
            self.fetch(f"refs/heads/{self._remote.repository.default_branch}:refs/heads/default")
        except GitError as error:
            if "couldn't find remote ref" not in str(error):
                raise
            return None
        return self._git("rev-parse", "refs/heads/default")

    def fetch_pull(self, pull: Pull) -> None:
        """The head comes from the base repository, as a fork may be gone."""
        # Branch names come and go, and `a` would block `a/b`, so the base is kept under the pull request's number.
        head, base = f"refs/pull/{pull.number}/head", f"refs/pull/{pull.number}/base"
        self.fetch(f"{head}:{head}", f"refs/heads/{pull.base_branch}:{base}")
        # Raises if the head has been pushed over since we read the pull request, and the job then starts again.
        self._git("cat-file", "-e", f"{pull.head}^{{commit}}")

    def fetch_branch(self, name: str, depth: str = "") -> str:
        """Its tip."""
        with self._lock:
            self.fetch(f"refs/heads/{name}", depth=depth)
            return self._git("rev-parse", "FETCH_HEAD")

    def show(self, commit: str, placeholders: str) -> str:
        return self._git("log", "-1", f"--format={placeholders}", commit, "--")

    def base_tip(self, pull: Pull) -> str:
        return self._git("rev-parse", f"refs/pull/{pull.number}/base")

    def push(self, commit: str, branch: str, expected: str, auth: Auth.Auth | None) -> None:
        """Moves the branch, provided that it still stands at `expected`."""
        lease, spec = f"--force-with-lease=refs/heads/{branch}:{expected}", f"{commit}:refs/heads/{branch}"
        git(self.path, "push", "--quiet", lease, self._remote.clone_url, spec, env=self._access(auth))

    def read(self, commit: str, path: str) -> bytes | None:
        """None if the commit has no such file."""
        if not _is_valid(path):
            return None
        entry = self._git("ls-tree", commit, "--", path).split()
        return git_bytes(self.path, "cat-file", "blob", entry[2]) if entry[1:2] == ["blob"] else None

    def paths(self, commit: str) -> list[str]:
        return self._git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]

    def modes(self, commit: str) -> dict[str, str]:
        entries = (entry.partition("\t") for entry in self._git("ls-tree", "-r", "-z", commit).split("\0")[:-1])
        return {path: facts.split()[0] for facts, _, path in entries}

    def fits(self, commit: str, changes: Sequence[Change]) -> bool:
        """Whether they touch only regular files of the commit, and add files only where git has room for one."""
        modes = self.modes(commit)
        if any(modes.get(each.path) not in (REGULAR, EXECUTABLE) for each in changes if each.before is not None):
            return False
        added = {each.path for each in changes if each.before is None}
        if not added:
            return True
        files = modes.keys() - {each.path for each in changes if each.after is None} | added
        folders = {str(folder) for path in files for folder in PurePosixPath(path).parents}
        return all(map(_is_valid, added)) and added.isdisjoint(modes) and files.isdisjoint(folders)

    def changed(self, old: str, new: str) -> list[str]:
        return self._git("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]

    def first_parent(self, commit: str) -> str | None:
        """None if we do not have the commit."""
        return self._git("rev-list", "--ignore-missing", "--max-count=1", f"{commit}^", "--") or None

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return self._git("merge-base", one, other)
        except GitError as error:
            # Git says `error:` of what it cannot read, and not of a commit that is unknown or unrelated.
            if "error:" in str(error):
                raise
            return None

    def merge(self, head: str, base: str) -> str | None:
        """The commit that GitHub would have CI test, or None if the two conflict."""
        if self.merge_base(head, base) == base:
            return head
        try:
            tree = self._git("merge-tree", "--write-tree", base, head)
        except GitError as error:
            if "usage" in str(error):
                raise GitError("merging needs git 2.38 or later; upgrade git on the worker") from None
            if not str(error).endswith("failed: "):
                # A conflict is reported on standard output alone.
                raise
            return None
        return self._commit(tree, [base, head], f"Merge {head} into {base}", "Sargam")

    def commit(self, parent: str, changes: Iterable[Change], message: str, author: str = "Sargam") -> str:
        """A child of `parent`. Attributes and filters play no part: its files hold exactly the changes' bytes."""
        modes, entries = self.modes(parent), []
        # Deletions go first, as a new file may take a deleted folder's name.
        for change in sorted(changes, key=lambda change: change.after is not None):
            mode = EXECUTABLE if change.executable else modes.get(change.path, REGULAR)
            blob = self._git("hash-object", "-w", "--stdin", stdin=change.after or b"")
            entries.append(f"{0 if change.after is None else mode} {blob}\t{change.path}\0")
        with scratch_folder() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self._git("read-tree", parent, env=index)
            self._git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)), env=index)
            return self._commit(self._git("write-tree", env=index), [parent], message, author)

    @contextmanager
    def checkout(self, commit: str, scratch: Path) -> Iterator[Path]:
        with scratch_folder(scratch) as folder:
            root = folder / self._remote.repository.name.split("/")[1]
            with self._lock:
                in_parallel = "--config=checkout.workers=0"
                self._git("clone", "--quiet", "--local", "--no-checkout", in_parallel, str(self.path), str(root))
            git(root, "checkout", "--quiet", "--detach", commit, env=PLAIN)
            yield root

    def _commit(self, tree: str, parents: list[str], message: str, author: str) -> str:
        identity = {"NAME": author, "EMAIL": f"{author}@users.noreply.github.com"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        flags = [flag for parent in parents for flag in ("-p", parent)]
        return self._git("commit-tree", tree, *flags, stdin=message.encode(), env=env)

    def _git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return git(self.path, *args, stdin=stdin, env={**PLAIN, **self._alone, **(env or {})})

    def _access(self, auth: Auth.Auth | None) -> dict[str, str]:
        """Variables, because a command line or a configuration file would show the token to others."""
        config = [
            ("credential.helper", ""),
            ("gc.autoDetach", "false"),
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "300"),
        ]
        if auth:
            credentials = base64.b64encode(f"x-access-token:{auth.token}".encode()).decode()
            # The empty value drops the header that an Actions checkout may have left, as GitHub refuses two.
            header = f"http.{self._remote.clone_url}.extraHeader"
            config += [(header, ""), (header, f"Authorization: Basic {credentials}")]
        env = {"GIT_CONFIG_COUNT": str(len(config)), **self._alone}
        for number, (key, value) in enumerate(config):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env
