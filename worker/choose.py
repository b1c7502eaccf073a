"""Step 7: ranks the candidates that passed, and says how far the best can be trusted.

Passing is weak evidence. A candidate competes with the others that passed, and with the chance that the real fix
was never proposed and that this one passes by accident.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from index.tokens import tokenize
from worker.candidate import Candidate
from worker.clues import Clues
from worker.reproduce import Failure

THRESHOLD = 0.5
"""The least confidence at which a fix is offered."""

_ACCIDENT = 1e-4
"""The weight of an accident where one failing test, and no passing one, stands in its way."""
_UNMET_REQUEST = 0.1
"""Tests cannot judge a request, so a suggestion has only its own likelihood to set against this."""


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    merit: float
    confidence: float


def judge(passing: Sequence[Sequence[Candidate]], failure: Failure, clues: Clues) -> list[Judged]:
    """Takes, for each candidate that passed, every source's proposal of it. Returns them best first."""
    merits = [(proposals[0], _merit(proposals, failure, clues)) for proposals in passing]
    judged = []
    for candidate, merit in sorted(merits, key=lambda pair: -pair[1]):
        # Others at the same place are often the same fix in other words, so they count half for it.
        support = sum(other * (0.5 if _same_place(rival, candidate) else 0) for rival, other in merits) + merit / 2
        total = sum(other for _, other in merits) + _doubt(candidate, failure)
        judged.append(Judged(candidate, merit, min((support if failure.targets else merit) / total, 0.99)))
    return judged


def _same_place(one: Candidate, other: Candidate) -> bool:
    return one.site.source is other.site.source and abs(one.site.line - other.site.line) <= 1


def _merit(proposals: Sequence[Candidate], failure: Failure, clues: Clues) -> float:
    candidate = proposals[0]
    old, new = (Counter(token.text for token in tokenize(code)) for code in (candidate.old_code, candidate.new_code))
    gained, lost = new - old, old - new
    # Sources that agree without knowing of each other are worth more than their sum.
    merit = sum(proposal.prior for proposal in proposals) * len({proposal.origin.stage for proposal in proposals})
    asked = any(token.isidentifier() and token in clues.intent_tokens for token in gained + lost)
    if not failure.targets:
        return merit * (2 if asked else 0.5 if candidate.likelihood > 0.4 else 0.05)
    # Taking behaviour away is the commonest way to pass by accident.
    forgotten = sum(count for token, count in lost.items() if token.isidentifier())
    learnt = sum(count for token, count in gained.items() if token.isidentifier())
    return merit * 0.5 ** min(max(forgotten - learnt, 0), 6) * (3 if asked else 1)


def _doubt(candidate: Candidate, failure: Failure) -> float:
    if not failure.targets:
        return _UNMET_REQUEST
    statement = candidate.site.statement
    place = (candidate.site.source.path, statement.first if statement else candidate.site.line)
    guarding = sum(place in lines for lines in failure.passing.values())
    return float(_ACCIDENT / min(len(failure.targets), 8) ** 1.5 / (1 + min(guarding, 9)) ** 0.5)
