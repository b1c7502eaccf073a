"""Step 7: ranks the candidates that passed, and says how far the best can be trusted.

Passing is weak evidence. A candidate competes with the others that passed, and with the chance that the real fix
was never proposed and that this one passes by accident.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from keyword import iskeyword

from worker.branch import Branch
from worker.candidate import Candidate, count_tokens
from worker.clues import Clues
from worker.locate import Site
from worker.reproduce import Failure
from worker.usage import unread

THRESHOLD = 0.5
"""The least confidence at which a fix is offered."""

_TAKING_BACK = 1e-3
"""Going back to the base passes the old tests whether or not it is right, so that passing is next to no evidence."""
_EQUIVALENT = 0.6
"""The chance that another passing edit of the same line is the same fix in other words."""
_DISABLING = 0.05
_UNMET_REQUEST = 0.1
"""Tests cannot judge a request, so a suggestion has only its own likelihood to set against this."""


@dataclass(frozen=True)
class Survivor:
    proposals: Sequence[Candidate]
    """Each source's proposal of the one candidate, likeliest first."""
    disables: bool
    """Whether, with it, the tests no longer reach code that they reached before."""


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    confidence: float


def judge(
    survivors: Sequence[Survivor], tested: Mapping[Site, int], failure: Failure, clues: Clues, branch: Branch
) -> list[Judged]:
    """Best first. `tested` counts the candidates that ran a test, by site."""
    merits = [(survivor.proposals[0], _merit(survivor, failure, clues, branch)) for survivor in survivors]
    judged = []
    for candidate, merit in sorted(merits, key=lambda pair: -pair[1]):
        site = candidate.site
        rivals = [(other, weight) for other, weight in merits if not _elaborates(other, candidate)]
        if failure.targets:
            near = [weight for other, weight in rivals if _same_place(other, candidate)]
            rivalry = sum(weight for _, weight in rivals) - _EQUIVALENT * sum(near)
            # The share of other edits here that pass too is how easily the tests are satisfied at this site.
            accidents = ((1 - _EQUIVALENT) * len(near) + 0.3) / (tested[site] + 100)
            against = (rivalry + accidents * math.sqrt(site.probability / 5)) / _strength(site, failure)
        else:
            against = sum(weight for _, weight in rivals) + _UNMET_REQUEST
        judged.append(Judged(candidate, min(merit / (merit + against), 0.99)))
    return judged


def _same_place(one: Candidate, other: Candidate) -> bool:
    return one.site.source is other.site.source and abs(one.site.line - other.site.line) <= 1


def _elaborates(other: Candidate, candidate: Candidate) -> bool:
    """Whether the other makes the same change and perhaps more, or adds a check of the same variable."""
    includes = bool(candidate.gained) and candidate.gained <= other.gained
    checks = [_checked(each) for each in (other, candidate)]
    same_check = bool(checks[0]) and checks[0] == checks[1]
    return other is candidate or ((includes or same_check) and _same_place(other, candidate))


def _checked(candidate: Candidate) -> set[str]:
    only_checks = candidate.adds_condition and not candidate.lost
    return {token for token in candidate.gained if _is_name(token)} if only_checks else set()


def _is_name(token: str) -> bool:
    return token.isidentifier() and not iskeyword(token)


def _strength(site: Site, failure: Failure) -> float:
    place = (site.source.path, site.statement.first if site.statement else site.line)
    guarding = sum(place in lines for lines in failure.passing.values())
    return min(len(failure.targets), 6) ** 2 * math.sqrt(1 + min(guarding, 8))


def _merit(survivor: Survivor, failure: Failure, clues: Clues, branch: Branch) -> float:
    proposals, candidate = survivor.proposals, survivor.proposals[0]
    # Sources that agree without knowing of each other are worth more than their sum.
    merit = sum(proposal.prior for proposal in proposals) * len({proposal.origin.stage for proposal in proposals})
    asked = any(token.isidentifier() and token in clues.intent_tokens for token in candidate.gained + candidate.lost)
    if not failure.targets:
        return merit * (2 if asked else 0.5 if candidate.likelihood > 0.4 else 0.05)
    merit *= (3 if asked else 1) * _tidiness(candidate)
    if candidate.removes_debugging:
        return merit
    # Taking behaviour away is the commonest way to pass by accident.
    forgotten = _meaningful(candidate.lost) - _meaningful(candidate.gained)
    merit *= 0.5 ** min(max(forgotten, 0), 6) * (_DISABLING if survivor.disables else 1)
    return merit * (_TAKING_BACK if _takes_back(candidate, branch) else 1)


def _meaningful(tokens: Counter[str]) -> int:
    return sum(count for token, count in tokens.items() if _is_name(token) or token.endswith('"'))


@lru_cache(maxsize=128)
def _tidiness(candidate: Candidate) -> float:
    """An author's fix puts an idle variable to use far more often than it leaves one idle."""
    if not candidate.functions:
        return 1.0
    idle, idle_after = map(unread, candidate.functions)
    return (0.05 if idle_after - idle else 1) * (5 if idle - idle_after else 1)


def _takes_back(candidate: Candidate, branch: Branch) -> bool:
    """Whether it drops names that the branch added, or restores a text that the branch reworded."""
    source = candidate.site.source
    added, removed = Counter[str](), Counter[str]()
    for hunk in branch.hunks(source) if branch.stated else ():
        if any(edit.first < hunk.stop and hunk.first < edit.stop for edit in candidate.edits):
            now, before = count_tokens(source.text(hunk.first, hunk.stop - 1)), count_tokens("\n".join(hunk.lines))
            added, removed = added + (now - before), removed + (before - now)
    reworded = any(token.endswith('"') and " " in token for token in candidate.gained & removed)
    dropped = _meaningful(candidate.lost & added)
    return dropped > _meaningful(candidate.gained) or (reworded and dropped > 0)
