"""What proposers yield."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from worker.contract.candidate import Candidate
from worker.contract.patch import Patch
from worker.contract.report import Origin


@dataclass(frozen=True)
class Proposal:
    """Any patch, not yet tested. A `Candidate` is the special case of a few lines at a suspect site."""

    patch: Patch
    prior: float
    """The chance that it is right, if it passes."""
    origin: Origin

    @property
    def key(self) -> object:
        return self.patch

    @property
    def changes_nothing(self) -> bool:
        return not self.patch.changes


@dataclass(frozen=True)
class Deferred:
    """Proposals that are not worked out until the search has come down to this priority."""

    priority: float
    expand: Callable[[], Iterable[Proposed | Deferred]]


type Proposed = Proposal | Candidate
