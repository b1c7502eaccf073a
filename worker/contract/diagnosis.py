"""The cause of a failure."""

from collections.abc import Sequence
from dataclasses import dataclass

from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.report import Explanation
from worker.contract.site import Site


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    explanation: Explanation
    clues: Clues
    sites: Sequence[Site] = ()
    """Likeliest first."""
    stale: frozenset[str] = frozenset()
    """Failing tests that the source must not be bent to."""
