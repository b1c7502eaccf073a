"""Runs git, unaffected by the caller's `GIT_*` variables and by hooks."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pathspec import PathSpec, Pattern

from index.errors import SargamError

GIT = ("git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")


class GitError(SargamError):
    """A git command failed."""


def git_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_SSL_")}
    return {**inherited, "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **(extra or {})}


def git_bytes(repository: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    try:
        done = subprocess.run(
            [*GIT, "-C", repository, *args], input=stdin, capture_output=True, env=git_environment(env)
        )
    except FileNotFoundError:
        raise SargamError("git is not installed; install it and put it on PATH") from None
    if done.returncode:
        raise GitError(f"git {args[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout


def git(repository: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
    """The command's output as text, without its last newline."""
    return os.fsdecode(git_bytes(repository, *args, stdin=stdin, env=env)).removesuffix("\n")


def git_patterns(patterns: Iterable[str]) -> PathSpec[Any]:
    """Patterns as `.gitignore` and `.gitattributes` write them. Like git, it skips one that is malformed."""
    valid: list[Pattern] = []
    for pattern in patterns:
        with suppress(ValueError, re.error):
            valid += PathSpec.from_lines("gitignore", [pattern]).patterns
    return PathSpec(valid)
