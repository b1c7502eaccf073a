"""What a caller asks of one repair."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from index.errors import SargamError
from worker.contract.check import Check
from worker.contract.project import Project

RUNNING_TESTS = "Running the tests"
"""The first word of progress."""


@dataclass(frozen=True)
class Place:
    """Lines of a file, counted from 1, both ends included. The path is relative to the checkout."""

    path: str
    line: int
    last_line: int | None = None


@dataclass(frozen=True)
class Request:
    project: Project = field(default_factory=Project)
    checks: tuple[Check, ...] = ()
    """What is to be green; by default the project's tests. Those tests are run on any fix in any case."""
    base: str | None = None
    """The commit where the change under test began."""
    at: Place | None = None
    message: str = ""
    targets: tuple[str, ...] = ()
    """The failing tests to repair, as node ids or prefixes of them; by default, all that fail."""
    budget: float = 60.0
    began: float | None = None
    """When the budget began to run, by `time.monotonic`. By default, when the repair does."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The tests' environment, `PATH` and `PYTHONPATH` included. They see nothing else of the host's."""
    withheld: frozenset[str] = frozenset()
    """The names of the caller's other variables, so that a test which needs one can be told apart."""
    visible: tuple[Path, ...] = ()
    """Host folders that the tests may read, besides the toolchain that `PATH` leads to.

    If one of them holds an entry of `PATH`, they are the whole toolchain, and the host looks at nothing in them.
    """
    ports: tuple[int, ...] = ()
    """Ports on the host's loopback that the tests may reach."""
    proxy: Callable[[Path, Path], AbstractContextManager[dict[str, str]]] | None = None
    """The way to package registries, for lock files alone. Given a folder, as the host and as the sandbox see it, it
    listens at `socket` there, and gives the variables that make a client trust it.
    """
    sandboxed: bool = True
    learn: bool = False
    """Whether to add the ancestors of HEAD to the history first."""
    repair_inherited: bool = True
    """Whether to go on when every failing test fails on the base too."""
    progress: Callable[[str], None] = lambda _: None
    """Told what the repair is doing now. Each call replaces the last."""
    cancelled: Callable[[], bool] = lambda: False
    """Polled several times a second; once true, the repair kills its sandboxes and raises `Cancelled`."""


class Cancelled(Exception):
    """The caller withdrew the request."""


class UnknownTest(SargamError):
    """A target is no test that the command collects."""
