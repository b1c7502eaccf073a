"""What came of trying a patch."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_LEAST_SAMPLES = 5


@dataclass(frozen=True)
class Behaviour:
    """How the edited function runs under the tests, beside how it ran before."""

    disables: bool = False
    """The tests no longer reach a statement that they reached."""
    diverts: float = 0.0
    """The share of the passing tests that take another path through it."""
    never_holds: bool = False
    """The edit is to a condition, and no test gets into its block."""
    samples: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """On inputs like the tests', the outcomes without the edit and with it. Errors start with `!`."""

    @property
    def new_errors(self) -> float:
        """The share of the inputs that gave a result and now give an error."""
        after = [new for old, new in self.samples.values() if not old.startswith("!")]
        return sum(new.startswith("!") for new in after) / (len(after) + 2)

    def likeness(self, other: Behaviour) -> float | None:
        """The share of the inputs on which the two give the same result. None if too few tell anything."""
        pairs = [(self.samples[key][1], other.samples[key][1]) for key in self.samples.keys() & other.samples.keys()]
        pairs = [pair for pair in pairs if not all(outcome.startswith("!") for outcome in pair)]
        return sum(ours == theirs for ours, theirs in pairs) / len(pairs) if len(pairs) >= _LEAST_SAMPLES else None
