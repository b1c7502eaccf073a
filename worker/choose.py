"""Step 7: ranks the candidates that passed, and says how far the best can be trusted.

Passing is weak evidence. A candidate competes with the others that passed, and with the chance that the real fix
was never proposed and that this one passes by accident.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from worker.branch import Branch
from worker.candidate import Candidate, count_tokens
from worker.clues import Clues
from worker.reproduce import Failure

THRESHOLD = 0.5
"""The least confidence at which a fix is offered."""

_ACCIDENT = 1e-4
"""The weight of an accident where one failing test, and no passing one, stands in its way."""
_TAKING_BACK = 2e-4
"""Going back to the base passes the old tests whether or not it is right, so that passing is next to no evidence."""
_UNMET_REQUEST = 0.1
"""Tests cannot judge a request, so a suggestion has only its own likelihood to set against this."""


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    merit: float
    confidence: float


def judge(passing: Sequence[Sequence[Candidate]], failure: Failure, clues: Clues, branch: Branch) -> list[Judged]:
    """Takes, for each candidate that passed, every source's proposal of it. Returns them best first."""
    merits = [(proposals[0], _merit(proposals, failure, clues, branch)) for proposals in passing]
    judged = []
    for candidate, merit in sorted(merits, key=lambda pair: -pair[1]):
        # Others at the same place are often the same fix in other words, so they count half for it.
        support = sum(other * (0.5 if _same_place(rival, candidate) else 0) for rival, other in merits) + merit / 2
        total = sum(other for _, other in merits) + _doubt(candidate, failure)
        judged.append(Judged(candidate, merit, min((support if failure.targets else merit) / total, 0.99)))
    return judged


def _same_place(one: Candidate, other: Candidate) -> bool:
    return one.site.source is other.site.source and abs(one.site.line - other.site.line) <= 1


def _merit(proposals: Sequence[Candidate], failure: Failure, clues: Clues, branch: Branch) -> float:
    candidate = proposals[0]
    gained, lost = candidate.gained, candidate.lost
    # Sources that agree without knowing of each other are worth more than their sum.
    merit = sum(proposal.prior for proposal in proposals) * len({proposal.origin.stage for proposal in proposals})
    asked = any(token.isidentifier() and token in clues.intent_tokens for token in gained + lost)
    if not failure.targets:
        return merit * (2 if asked else 0.5 if candidate.likelihood > 0.4 else 0.05)
    # Taking behaviour away is the commonest way to pass by accident.
    forgotten = sum(count for token, count in lost.items() if token.isidentifier())
    learnt = sum(count for token, count in gained.items() if token.isidentifier())
    if _takes_back(candidate, branch):
        merit *= _TAKING_BACK
    return merit * 0.5 ** min(max(forgotten - learnt, 0), 6) * (3 if asked else 1)


def _takes_back(candidate: Candidate, branch: Branch) -> bool:
    """Whether it drops names that the branch added, or restores a text that the branch reworded."""
    source = candidate.site.source
    added, removed = count_tokens(""), count_tokens("")
    for hunk in branch.hunks(source) if branch.stated else ():
        if any(edit.first < hunk.stop and hunk.first < edit.stop for edit in candidate.edits):
            now, before = count_tokens(source.text(hunk.first, hunk.stop - 1)), count_tokens("\n".join(hunk.lines))
            added, removed = added + (now - before), removed + (before - now)

    def meaningful(tokens: Counter[str]) -> int:
        return sum(count for token, count in tokens.items() if token.isidentifier() or token.endswith('"'))

    reworded = any(token.endswith('"') and " " in token for token in candidate.gained & removed)
    dropped = meaningful(candidate.lost & added)
    return dropped > meaningful(candidate.gained) or (reworded and dropped > 0)


def _doubt(candidate: Candidate, failure: Failure) -> float:
    if not failure.targets:
        return _UNMET_REQUEST
    statement = candidate.site.statement
    place = (candidate.site.source.path, statement.first if statement else candidate.site.line)
    guarding = sum(place in lines for lines in failure.passing.values())
    return float(_ACCIDENT / min(len(failure.targets), 8) ** 1.5 / (1 + min(guarding, 9)) ** 0.5)
