"""Reads commits and their edits from a clone. Nothing here needs a database."""

import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from queue import Empty, Queue

from index.credentials import without_secrets
from index.diffs import Edit, parse_diff
from index.errors import SargamError
from index.exclusions import Exclusions
from index.git import GIT, GitError, git, git_environment
from index.languages import LANGUAGES

Stop = Callable[[], bool]

MAX_DIFF_BYTES = 1_000_000
MAX_EDITS = 3000
MISSING = "missing object"
MAX_MESSAGE = 600
# Git allocates a record for every line that it compares. Where the C library is glibc, these let it reuse them.
_ALLOCATOR = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=65535:glibc.malloc.top_pad=16777216"}
# Without this, GNU's matcher tries `^` at every character of every line.
_ANCHOR = r"\`" if sys.platform == "linux" else ""
_CHUNK = 1 << 18
_CHUNKS_AHEAD = 500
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


@dataclass(frozen=True)
class Ancestry:
    moments: dict[str, int]
    ordinary: dict[str, int]
    """The same for commits with exactly one parent, newest first."""


def never() -> bool:
    return False


def read_history(clone: Path, head: str = "HEAD", *, context: int = 3) -> Generator[Commit]:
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
    """The moment of each commit with exactly one parent, newest first."""
    return list_ancestry(clone, revisions, stop=stop).ordinary


def list_ancestry(
    clone: Path, revisions: Sequence[str], *, known: Mapping[str, int] = {}, newest: int = 0, stop: Stop = never
) -> Ancestry:
    """Leaves out the `known` commits, which are given with their moments, and their ancestors.

    A shallow clone's oldest commit has no parent, so it is listed once the clone is deepened.
    """
    # Strict order makes git walk the whole history before it prints anything.
    order = f"--max-count={newest}" if newest else "--date-order"
    excluded = ["--ignore-missing", *(f"^{sha}" for sha in known)]
    command = ["rev-list", order, "--timestamp", "--parents", *revisions, *excluded]
    listing = b"".join(_stream(clone, command, b"", stop))
    moments = dict(known)
    ordinary = []
    for line in () if stop() else reversed(listing.decode().splitlines()):
        seconds, sha, *parents = line.split()
        moments[sha] = max([int(seconds) * 1000, *(moments.get(parent, 0) + 1 for parent in parents)])
        if len(parents) == 1:
            ordinary.append(sha)
    listed = {sha: moment for sha, moment in moments.items() if sha not in known}
    return Ancestry(listed, {sha: moments[sha] for sha in reversed(ordinary)})


def read_commits(
    clone: Path, head: str, moments: Mapping[str, int], *, context: int = 3, stop: Stop = never
) -> Generator[Commit]:
    """The listed commits, in order, ending early once `stop` is true."""
    if not moments:
        return
    shas, done = list(moments), 0
    window = len(shas)
    with closing(Exclusions(clone, head)) as exclusions:
        while done < len(shas) and not stop():
            end = done + window
            try:
                for record in _records(clone, shas[done:end], context, stop):
                    yield _commit(record, moments[shas[done]], context, exclusions)
                    done += 1
                done, window = end, window * 8
            except GitError:
                # Git dies at a missing object, and may take the end of the previous commit's output with it.
                if window == 1:
                    yield Commit(shas[done], moments[shas[done]], "", (), {MISSING: 1})
                    done += 1
                window = 1


def _commit(record: bytes, moment: int, context: int, exclusions: Exclusions) -> Commit:
    header, _, diff = record.partition(b"\x01\0")
    sha, _, message = header.decode(errors="replace").partition(" ")
    skipped: Counter[str] = Counter()
    edits: tuple[Edit, ...] = ()
    if len(record) <= MAX_DIFF_BYTES:
        edits = tuple(parse_diff(diff.rstrip(b"\n"), context, exclusions.reason, skipped))
    if len(record) > MAX_DIFF_BYTES or len(edits) > MAX_EDITS:
        edits, skipped = (), Counter({"huge commit": 1})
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
            options += ["-c", f"diff.{language.name}.xfuncname={_ANCHOR}({language.definition})"]
        attributes.flush()
        command = [*options, "diff-tree", "--stdin", "--always", "-r", "-p", f"-U{context}", "-M", "-l100"]
        command += ["--function-context", "--full-index", "--diff-filter=MRT"]
        command += ["--encoding=UTF-8", "--format=%n%x00%H %B%x01%x00"]
        pending = b""
        for chunk in _stream(clone, command, "".join(f"{sha}\n" for sha in shas).encode(), stop):
            first, *rest = chunk.split(b"\0")
            pending += first
            for piece in rest:
                # No line of a diff starts with NUL, and no message holds one.
                if not pending.endswith(b"\n"):
                    pending += b"\0" + piece
                    continue
                if stop():
                    return
                if pending != b"\n":
                    yield pending
                pending = piece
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
        environment = git_environment({**_ALLOCATOR, "GIT_FLUSH": "0"})
        with subprocess.Popen(
            command, stdin=source, stdout=subprocess.PIPE, stderr=errors, env=environment, bufsize=0, pipesize=1 << 20
        ) as process:
            # A thread takes the output, so that git carries on while the caller is busy.
            chunks: Queue[bytes] = Queue(_CHUNKS_AHEAD)
            reader = threading.Thread(target=_read, args=(process, chunks), daemon=True)
            reader.start()
            try:
                while not stop():
                    try:
                        chunk = chunks.get(timeout=0.05)
                    except Empty:
                        continue
                    if chunk:
                        yield chunk
                    elif process.wait():
                        errors.seek(0)
                        cause = " ".join(errors.read().decode(errors="replace").split())
                        raise GitError(f"git failed in {clone}: {cause}")
                    else:
                        return
            finally:
                process.kill()
                while reader.is_alive():
                    with suppress(Empty):
                        chunks.get(timeout=0.001)


def _read(process: subprocess.Popen[bytes], chunks: Queue[bytes]) -> None:
    assert process.stdout
    while chunk := process.stdout.read(_CHUNK):
        chunks.put(chunk)
    chunks.put(b"")
