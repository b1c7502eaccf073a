"""What the steps of a repair ask of whatever runs the tests on one core."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from index.parsing.source import Edit
from worker.contract.patch import Files
from worker.contract.results import Run


class TestLane(Protocol):
    @property
    def forks(self) -> bool:
        """Whether a traced run gives the lines that each test covers."""

    @property
    def batch(self) -> int:
        """How many candidates are worth announcing to `prepare` at once."""

    def run(self, files: Files, seconds: float, **job: Any) -> Run:
        """Runs the tests with these files in place: all of them, or the job's `tests`, or those in its `scope`."""

    def warm(self, scope: Iterable[str], seconds: float) -> None:
        """Gets ready to `swap` on these test files."""

    def prime(self, test: str, seconds: float) -> None:
        """Gets ready to `swap` on this test above all."""

    def prepare(self, variants: Sequence[tuple[str, Sequence[Edit]]]) -> None:
        """Announces the paths and edits of the next calls to `swap`."""

    def swap(
        self,
        path: str,
        edits: Sequence[Edit],
        tests: Sequence[str],
        limits: Sequence[float],
        new: bool,
        trace: bool = False,
    ) -> Run | None:
        """Runs tests on edited functions until one fails, each within its processor time. None if `run` has to."""

    def close(self) -> None:
        """Ends the lane's processes. It starts anew if it is used again."""
