"""A repository's own settings for one of its projects."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Command = tuple[str, ...]


@dataclass(frozen=True)
class Project:
    folder: str = "."
    """Where commands run, relative to the checkout."""
    test: Command = ()
    """Empty for the project's own pytest."""
    services: tuple[Command, ...] = ()
    """Run in each sandbox before the tests. Each leaves its service in the background and returns once it is ready."""
    format: Command = ()
    """Run with a fix's files as further arguments, before the final test run."""
    checks: tuple[Command, ...] = ()
    """Those that pass without a fix must pass with it."""
    variables: Mapping[str, str] = field(default_factory=dict)
    protected: tuple[str, ...] = ()
    """Glob patterns of paths that a fix never touches."""
