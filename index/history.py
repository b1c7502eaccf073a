"""Reads commits and their edits from a clone. Nothing here needs a database."""

import re
import select
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from index.credentials import without_secrets
from index.diffs import Edit, parse_diff
from index.errors import SargamError
from index.exclusions import Exclusions
from index.git import GIT, GitError, git, git_environment
from index.languages import LANGUAGES

Stop = Callable[[], bool]

MAX_DIFF_BYTES = 300_000
MAX_MESSAGE = 600
# No line of a diff starts with NUL, and no message holds one.
_SEPARATOR = b"\n\0"
_REVERT = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_TRAILER = re.compile(r"^[\w-]+-by:.*\n?", re.IGNORECASE | re.MULTILINE)
_FIX = re.compile(r"\b(fix|bug|wrong|incorrect|correct|broke|crash|fail|error|regress|oops)", re.IGNORECASE)
_COSMETIC = re.compile(r"\b(typos?|doc|pep ?8|flake|lint|style|spell|renam|clean|refactor|whitespace)", re.IGNORECASE)


@dataclass(frozen=True)
class Commit:
    sha: str
    moment: int
    """Milliseconds since 1970, nudged so that a commit always comes after its parent."""
    message: str
    edits: tuple[Edit, ...]
    skipped: Mapping[str, int]

    @property
    def reverts(self) -> str:
        match = _REVERT.search(self.message)
        return match[1] if match else ""

    @cached_property
    def is_fix(self) -> bool:
        """Whether the subject says that this repairs behaviour."""
        subject = self.message.partition("\n")[0]
        return bool(_FIX.search(subject)) and not _COSMETIC.search(subject)


def never() -> bool:
    return False


def read_history(clone: Path, head: str = "HEAD", *, context: int = 3) -> Generator[Commit, None, None]:
    """Every ancestor of `head` but merges, newest first. Edits carry `context` lines on each side."""
    head = resolve(clone, head)
    return read_commits(clone, head, list_commits(clone, head), context=context)


def resolve(clone: Path, revision: str) -> str:
    try:
        git(clone, "rev-parse", "--git-dir")
    except GitError as error:
        raise SargamError(f"cannot read {clone} as a git repository ({error}); give the path of a clone") from None
    try:
        return git(clone, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except GitError:
        raise SargamError(f"{clone} has no commit at {revision}; commit or fetch it first") from None


def list_commits(clone: Path, *revisions: str, stop: Stop = never) -> dict[str, int]:
    """The moment of each commit with exactly one parent, newest first.

    A shallow clone's oldest commit has none, so it is listed once the clone is deepened.
    """
    listing = b"".join(_stream(clone, ["rev-list", "--date-order", "--timestamp", "--parents", *revisions], b"", stop))
    moments: dict[str, int] = {}
    ordinary = []
    for line in () if stop() else reversed(listing.decode().splitlines()):
        seconds, sha, *parents = line.split()
        moments[sha] = max([int(seconds) * 1000, *(moments.get(parent, 0) + 1 for parent in parents)])
        if len(parents) == 1:
            ordinary.append(sha)
    return {sha: moments[sha] for sha in reversed(ordinary)}


def read_commits(
    clone: Path, head: str, moments: Mapping[str, int], *, context: int = 3, stop: Stop = never
) -> Generator[Commit, None, None]:
    """The listed commits, in order, ending early once `stop` is true."""
    waiting = list(moments)
    with closing(Exclusions(clone, head)) as exclusions:
        while waiting and not stop():
            done = 0
            try:
                for record in _records(clone, waiting, context, stop):
                    yield _commit(record, moments[waiting[done]], context, exclusions)
                    done += 1
                return
            except GitError:
                # Git dies at a missing object, and may take the end of the previous commit's output with it.
                sha, *waiting = waiting[done:]
                try:
                    for record in _records(clone, [sha], context, stop):
                        yield _commit(record, moments[sha], context, exclusions)
                except GitError:
                    yield Commit(sha, moments[sha], "", (), {"missing object": 1})


def _commit(record: bytes, moment: int, context: int, exclusions: Exclusions) -> Commit:
    header, _, diff = record.partition(b"\x01\0")
    sha, _, message = header.decode(errors="replace").partition(" ")
    skipped: Counter[str] = Counter()
    edits: tuple[Edit, ...] = ()
    if len(record) > MAX_DIFF_BYTES:
        skipped["huge commit"] = 1
    else:
        edits = tuple(parse_diff(diff.rstrip(b"\n"), context, exclusions.reason, skipped))
    message = without_secrets(_TRAILER.sub("", message[: 4 * MAX_MESSAGE]))[:MAX_MESSAGE].strip()
    return Commit(sha, moment, message, edits, skipped)


def _records(clone: Path, shas: list[str], context: int, stop: Stop) -> Iterator[bytes]:
    """Each commit's message and diff. One that is too large to keep is cut, so that memory stays bounded."""
    with tempfile.NamedTemporaryFile("w", prefix="sargam-attributes-") as attributes:
        # Calling every other file binary spares git from comparing it, and still lets us count it.
        attributes.write("* -diff\n")
        options = ["-c", f"core.attributesFile={attributes.name}", "-c", "diff.suppressBlankEmpty=false"]
        options += ["-c", "core.deltaBaseCacheLimit=256m"]
        for language in LANGUAGES:
            attributes.writelines(f"*{suffix} diff={language.name}\n" for suffix in language.suffixes)
            options += ["-c", f"diff.{language.name}.xfuncname=({language.definition})"]
        attributes.flush()
        command = [*options, "diff-tree", "--stdin", "--always", "-r", "-p", f"-U{context}", "-M", "-l100"]
        command += ["--diff-filter=MRT", "--encoding=UTF-8", "--format=%n%x00%H %B%x01%x00"]
        pending = b""
        for chunk in _stream(clone, command, "".join(f"{sha}\n" for sha in shas).encode(), stop):
            *complete, pending = (pending + chunk).split(_SEPARATOR)
            for record in filter(None, complete):
                if stop():
                    return
                yield record
            if len(pending) > MAX_DIFF_BYTES + 1:
                pending = pending[:MAX_DIFF_BYTES] + b" " + pending[-1:]
        if pending and not stop():
            yield pending


def _stream(clone: Path, args: list[str], stdin: bytes, stop: Stop) -> Iterator[bytes]:
    """Git's output as it comes. A partial clone is not allowed to fetch what it lacks."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(stdin)
        source.seek(0)
        command = [*GIT, "-C", str(clone), "-c", "protocol.allow=never", *args]
        with subprocess.Popen(
            command,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=git_environment(),
            bufsize=0,
            pipesize=1 << 20,
        ) as process:
            assert process.stdout
            try:
                while not stop():
                    if not select.select([process.stdout], [], [], 0.05)[0]:
                        continue
                    if chunk := process.stdout.read(1 << 18):
                        yield chunk
                    elif process.wait():
                        errors.seek(0)
                        raise GitError(
                            f"git failed in {clone}: {' '.join(errors.read().decode(errors='replace').split())}"
                        )
                    else:
                        return
            finally:
                process.kill()
