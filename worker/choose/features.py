"""What speaks for a candidate that passed being the fix, and not an accident."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from index.parsing.usage import unread
from index.tokens import spelling
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.outcome import Behaviour
from worker.ranking import Features
from worker.workspace.branch import Branch

_NOT_RAISED = re.compile(r"DID NOT RAISE|not raised|to (?:throw|be thrown)")


@dataclass(frozen=True)
class Survivor:
    proposals: Sequence[Candidate]
    """Each source's proposal of the one candidate, likeliest first."""
    behaviour: Behaviour
    share_compiling: float = 1.0
    """Of the site's candidates. The fix is among those, so the chance that was given to the rest goes to them."""

    @property
    def candidate(self) -> Candidate:
        return self.proposals[0]

    @property
    def prior(self) -> float:
        return sum(proposal.prior for proposal in self.proposals) / self.share_compiling


def survivor_features(
    survivor: Survivor, accidents: float, failure: Failure, clues: Clues, branch: Branch | None
) -> Features:
    """`accidents` is the share of other edits at its site that pass too."""
    candidate, site = survivor.candidate, survivor.candidate.site
    place = (site.source.path, site.statement.first if site.statement else site.line)
    features: Features = {
        "bias": 1,
        # The usual sizes are added, so that a change of slope leaves the common case where it was.
        "likelihood": math.log(survivor.prior / site.probability) + 5,
        "site": math.log(site.probability) + 3,
        "accidents": math.log(accidents) + 5,
        "stages": math.log(len({proposal.origin.stage for proposal in survivor.proposals})),
        "failures": math.log(min(len(failure.targets), 6)),
        "distinct_failures": math.log(distinct_failures(failure)),
        "assertions": math.log(min(max(clues.assertions, 1), 8)),
        "guarding": math.log1p(min(sum(place in lines for lines in failure.passing.values()), 8)),
        # Where little code ran, nearly every small edit gets tried, and the fix is likely to be among them.
        "few_suspects": math.log(max(site.narrowness, 1)),
        "on_branch": bool(branch and branch.stated) and "changed" in site.features,
        "spelt_out": candidate.spelt_out,
        # A crash says what is wrong, and few edits avoid it by chance. A wrong value can be come by in many ways.
        "crashed": "frame_function" in site.features,
        "asked": candidate.is_asked_for(clues),
        # Almost any damage makes code raise.
        "expects_error": bool(_NOT_RAISED.search(clues.error)),
        "borrows_input": _borrows_input(candidate, clues),
        # One text becomes another where the wrong branch ran, more often than where the text was wrong.
        "rewords": min(max(len(_words(candidate.gained) - _words(candidate.lost)) - 1, 0), 4),
        "new_errors": survivor.behaviour.new_errors,
        "never_holds": survivor.behaviour.never_holds,
    }
    features["leaves_idle"], features["uses_idle"] = _idleness(candidate)
    undefined = re.match(r"NameError: name '(\w+)'", clues.error)
    drops_only_that = (
        candidate.spelt_out and undefined and {*filter(candidate.is_name, candidate.lost)} == {undefined[1]}
    )
    if not candidate.removes_debugging and not drops_only_that:
        # Taking behaviour away is the commonest way to pass by accident.
        features |= {
            "forgets": min(
                max(_meaningful(candidate, candidate.lost) - _meaningful(candidate, candidate.gained), 0), 6
            ),
            "only_loses": not candidate.gained and bool(candidate.lost),
            "disables": survivor.behaviour.disables,
            "diverts": survivor.behaviour.diverts,
            "takes_back": _takes_back(candidate, branch),
        }
    return {name: float(value) for name, value in features.items() if value}


def distinct_failures(failure: Failure) -> int:
    """Tests that crash in the same way are one piece of evidence, unless that way is never to finish."""
    endless = ("Hang", "RecursionError")
    return min(len({each.test if each.kind in endless else each.message for each in failure.targets}), 6)


def _words(tokens: Counter[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(token for token in tokens if token.endswith('"'))))


def _borrows_input(candidate: Candidate, clues: Clues) -> bool:
    """Whether a text gains a word that the test both passes in and expects back."""
    new, old = _words(candidate.gained), _words(candidate.lost)
    inputs = {literal.strip("'\"") for literal in clues.test_literals}
    named = (word for word in (new - old) & clues.test_names if word.encode() not in candidate.site.source.content)
    return len(old) > 1 and bool((new - old) & inputs or any(named))


def _meaningful(candidate: Candidate, tokens: Counter[str]) -> int:
    return sum(count for token, count in tokens.items() if candidate.is_name(token) or token.endswith('"'))


@lru_cache(maxsize=128)
def _idleness(candidate: Candidate) -> tuple[bool, bool]:
    """Whether it leaves a variable unread, and whether it reads one that was."""
    idle, idle_after = map(unread, candidate.functions) if candidate.functions else (set(), set())
    return bool(idle_after - idle), bool(idle - idle_after)


def _takes_back(candidate: Candidate, branch: Branch | None) -> bool:
    """Whether it drops names that the branch added, or restores a text that the branch reworded.

    Going back to the base passes the old tests whether or not it is right, so that passing is next to no evidence.
    """
    source = candidate.site.source
    added, removed = Counter[str](), Counter[str]()
    for hunk in branch.hunks(source) if branch else ():
        if any(edit.first < hunk.stop and hunk.first < edit.stop for edit in candidate.edits):
            now = Counter(spelling(source.text(hunk.first, hunk.stop - 1), source.language))
            before = Counter(spelling("\n".join(hunk.lines), source.language))
            added, removed = added + (now - before), removed + (before - now)
    reworded = any(token.endswith('"') and " " in token for token in candidate.gained & removed)
    dropped = _meaningful(candidate, candidate.lost & added)
    return dropped > _meaningful(candidate, candidate.gained) or (reworded and dropped > 0)
