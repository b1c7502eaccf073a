"""Our bare copy of a repository, and the checkouts made from it. No pull request's code ever writes to either."""

import base64
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from github import Auth

from bot.github.payloads import Pull
from bot.github.remote import Remote
from index.git import GitError, git, git_bytes
from worker.contract.patch import Change
from worker.sandbox.folders import remove_folder, scratch_folder

# The operator's own git settings, such as autocrlf or a filter, must not change the bytes that we test.
PLAIN = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}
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

    def fetch(self, *specs: str, unshallow: bool = False) -> None:
        with self._lock:
            # A process that was killed in mid-fetch leaves these, and git would refuse for ever.
            for stale in (*(self.path / "refs").rglob("*.lock"), *self.path.glob("packed-refs.lock")):
                stale.unlink()
            arguments = ("fetch", "--quiet", "--force", *["--unshallow"] * unshallow, "--stdin", self._remote.clone_url)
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

    def base_tip(self, pull: Pull) -> str:
        return self._git("rev-parse", f"refs/pull/{pull.number}/base")

    def push(self, commit: str, branch: str, expected: str, auth: Auth.Auth) -> None:
        """Moves the branch, provided that it still stands at `expected`."""
        lease, spec = f"--force-with-lease=refs/heads/{branch}:{expected}", f"{commit}:refs/heads/{branch}"
        git(self.path, "push", "--quiet", lease, self._remote.clone_url, spec, env=self._access(auth))

    def read(self, commit: str, path: str) -> bytes | None:
        """None if the commit has no such file."""
        if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
            return None
        entry = self._git("ls-tree", commit, "--", path).split()
        return git_bytes(self.path, "cat-file", "blob", entry[2]) if entry[1:2] == ["blob"] else None

    def paths(self, commit: str) -> list[str]:
        return self._git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]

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

    def commit(self, parent: str, files: Mapping[str, bytes], message: str, author: str = "Sargam") -> str:
        """A child of `parent` with new bytes in some of its files. Their modes stay."""
        with scratch_folder() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            self._git("read-tree", parent, env=index)
            for path, content in files.items():
                mode = self._git("ls-tree", parent, "--", path).split()[0]
                blob = self._git("hash-object", "-w", "--stdin", stdin=content)
                self._git("update-index", "--cacheinfo", mode, blob, path, env=index)
            return self._commit(self._git("write-tree", env=index), [parent], message, author)

    @contextmanager
    def checkout(self, commit: str, scratch: Path) -> Iterator[Checkout]:
        with scratch_folder(scratch) as folder:
            root = folder / self._remote.repository.name.split("/")[1]
            with self._lock:
                in_parallel = "--config=checkout.workers=0"
                self._git("clone", "--quiet", "--local", "--no-checkout", in_parallel, str(self.path), str(root))
            git(root, "checkout", "--quiet", "--detach", commit, env=PLAIN)
            yield Checkout(root)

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


class Checkout:
    """`.gitattributes` can make a file's bytes in a checkout differ from those in the commit, as with `eol=crlf`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def as_committed(self, path: str, content: bytes) -> bytes:
        blob = git(self.root, "hash-object", "-w", "--stdin", f"--path={path}", stdin=content, env=PLAIN)
        return git_bytes(self.root, "cat-file", "blob", blob, env=PLAIN)

    def as_checked_out(self, change: Change) -> Change:
        return Change(change.path, *(self._converted(change.path, each) for each in (change.before, change.after)))

    def _converted(self, path: str, content: bytes) -> bytes:
        blob = git(self.root, "hash-object", "-w", "--stdin", stdin=content, env=PLAIN)
        return git_bytes(self.root, "cat-file", "--filters", f"--path={path}", blob, env=PLAIN)
