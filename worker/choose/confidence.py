"""Ranks the candidates that passed, and says how far the best can be trusted.

Passing is weak evidence. A candidate competes with the others that passed, and with the chance that the real fix
was never proposed and that all of these pass by accident.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from worker.choose.bounds import same_bounds
from worker.choose.features import Survivor, distinct_failures, survivor_features
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.proposal import Proposed
from worker.contract.site import Site
from worker.ranking import Features, log_odds
from worker.workspace.branch import Branch

THRESHOLD = 0.6
_SUGGESTION_THRESHOLD = 0.5
_SAME_PLACE = 0.4
"""The chance that another passing edit of the same line is the same fix in other words."""
_ANSWERING = 3
"""How much likelier an edit is for adding or removing a name that the request quotes."""


@dataclass(frozen=True)
class Judged:
    proposed: Proposed
    confidence: float
    features: Features = field(default_factory=dict)
    agreements: tuple[float, ...] = ()
    """How far each of the ranking speaks for this one. These two are what the weights are fitted on."""


def threshold(failure: Failure) -> float:
    """The least confidence at which a fix, or where no test fails a suggestion, is offered."""
    return THRESHOLD if failure.is_red else _SUGGESTION_THRESHOLD


def judge(
    survivors: Sequence[Survivor], tested: Mapping[Site, int], failure: Failure, clues: Clues, branch: Branch | None
) -> list[Judged]:
    """Best first. `tested` counts the candidates that ran a test, by site."""
    if not failure.targets:
        return judge_suggestions(survivors)
    weighed = []
    for survivor in survivors:
        own = survivor.candidate
        others = sum(_same_place(each.candidate, own) and not _elaborates(each.candidate, own) for each in survivors)
        features = survivor_features(survivor, (others + 0.5) / (tested[own.site] + 100), failure, clues, branch)
        weighed.append((math.exp(log_odds("survivor", features)), survivor, features))
    total = 1 + sum(odds for odds, _, _ in weighed)
    judged = []
    weighed.sort(key=lambda entry: (any(_says_better(other, entry[1]) for other in survivors), -entry[0]))
    for _, survivor, features in weighed:
        agreements = tuple(_agreement(other, survivor, failure) for _, other, _ in weighed)
        support = sum(odds * share for (odds, _, _), share in zip(weighed, agreements, strict=True))
        judged.append(Judged(survivor.candidate, min(support / total, 0.99), features, agreements))
    return judged


def judge_suggestions(survivors: Sequence[Survivor]) -> list[Judged]:
    """Tests cannot judge a request, so a suggestion has only its own likelihood to go by."""
    weighed = []
    for survivor in survivors:
        stages = len({proposal.origin.stage for proposal in survivor.proposals})
        stated = max(proposal.votes.get("request", 0) for proposal in survivor.proposals)
        guessed = max(proposal.likelihood for proposal in survivor.proposals) * _ANSWERING
        weighed.append((stages * (stated / (1 - stated) if stated else guessed), survivor.candidate))
    total = 1 + sum(odds for odds, _ in weighed)
    return [Judged(candidate, odds / total) for odds, candidate in sorted(weighed, key=lambda pair: -pair[0])]


def judge_alone(proposed: Proposed) -> Judged:
    """For what has no rivals to be weighed against: a whole patch, or an edit that a checker's finding spells out."""
    chance = 2 * proposed.likelihood if isinstance(proposed, Candidate) else proposed.prior
    return Judged(proposed, min(chance, 0.99))


def judge_advances(candidates: Sequence[Candidate]) -> Judged | None:
    """The best of the edits that only get past an error, if it stands out. The next round is the real test of it."""
    best = max(candidates, key=lambda candidate: candidate.prior, default=None)
    rivals = sum(other.prior for other in candidates if best and not _elaborates(other, best))
    confidence = 0.95 * best.prior / (best.prior + rivals) if best else 0
    return Judged(best, confidence) if best and confidence >= THRESHOLD else None


def _agreement(other: Survivor, own: Survivor, failure: Failure) -> float:
    """The chance that a candidate is right if the other is. The stricter the tests, the more alike what passes."""
    likeness = own.behaviour.likeness(other.behaviour) if _same_function(other.candidate, own.candidate) else None
    if likeness == 1 or (likeness is None and _elaborates(other.candidate, own.candidate)) or other is own:
        return 1.0
    by_place = 1 - (1 - _SAME_PLACE * _same_place(other.candidate, own.candidate)) / distinct_failures(failure)
    return by_place * (1 if likeness is None else likeness)


def _says_better(other: Survivor, own: Survivor) -> bool:
    """Whether the other deletes the line that this one only makes idle."""
    deletes = (
        other.candidate.site is own.candidate.site and bool(own.candidate.new_code) and not other.candidate.new_code
    )
    return deletes and own.behaviour.likeness(other.behaviour) == 1


def _same_function(*candidates: Candidate) -> bool:
    one, other = (each.site.source.syntax.function(each.site.line) for each in candidates)
    return one == other


def _same_place(one: Candidate, other: Candidate) -> bool:
    return one.site.source is other.site.source and abs(one.site.line - other.site.line) <= 1


def _elaborates(other: Candidate, candidate: Candidate) -> bool:
    """Whether the other makes the same change and perhaps more, or adds a check of the same variable."""
    includes = bool(candidate.gained) and candidate.gained <= other.gained
    same_check = bool(_checked(other)) and _checked(other) == _checked(candidate)
    moved = not candidate.old_code and not other.old_code and candidate.spellings == other.spellings
    return (
        other is candidate
        or moved
        or same_bounds(other, candidate)
        or ((includes or same_check) and _same_place(other, candidate))
    )


def _checked(candidate: Candidate) -> set[str]:
    only_checks = candidate.adds_condition and not candidate.lost
    return set(filter(candidate.is_name, candidate.gained)) if only_checks else set()
