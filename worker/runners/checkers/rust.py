"""Rust's checkers."""

from worker.runners.checkers.tool import Tool

_REFUSES = r"^error: (?:no such command|failed to (?:parse|get|load)|no matching package|.* is not installed).*"

TOOLS = (
    Tool(
        "rustfmt",
        "format",
        r"(?:cargo (?:\+\S+ )?fmt|rustfmt)(?= |$)",
        says=r"^Diff in \S+\.rs",
        refuses=rf"{_REFUSES}|^Could not parse TOML.*",
        fix=("{}",),
        checking="--check",
        formats="sh -c 'cargo fmt'",
        suffixes="rs",
        configured=r"^\.?rustfmt\.toml$|cargo fmt",
    ),
    Tool(
        "clippy",
        "lint",
        r"cargo (?:\+\S+ )?clippy\b",
        says="rust-clippy/",
        refuses=_REFUSES,
        fix=("{} --fix --allow-dirty --allow-no-vcs",),
    ),
)
