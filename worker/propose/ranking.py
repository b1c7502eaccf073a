"""The chance that an edit is the fix, given that its site is the place."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from index.parsing.source import Source
from index.parsing.syntax import text
from index.parsing.usage import unread
from index.tokens import spelling
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues, words
from worker.contract.failure import Failure
from worker.contract.site import Site
from worker.propose.crashes import missing_checks
from worker.ranking import Features, log_odds
from worker.workspace.branch import Branch

_TEXTBOOK = 0.25
"""The share of its own estimate that an edit keeps whatever the weights say.

They are fitted on history, where slips that tests catch at once seldom get as far as a commit. Where
little code ran, such slips are the rule, and an edit keeps all of its estimate.
"""
_ASKED_FOR = 10
"""How much likelier the check is that a crash asks for, as fitted for Python's `checks_what_was_none`."""
_MINED = ("counted", "replayed", "inserted")


@dataclass(frozen=True)
class _Usage:
    tokens: Counter[str]
    pairs: Counter[tuple[str, str]]
    triples: set[tuple[str, str, str]]
    lines: set[str]


@lru_cache(maxsize=64)
def _usage(source: Source) -> _Usage:
    rows = [["", *spelling(line, source.language), ""] for line in source.lines]
    return _Usage(
        Counter(token for row in rows for token in row),
        Counter(pair for row in rows for pair in pairwise(row)),
        {triple for row in rows for triple in _triples(row)},
        {line.strip() for line in source.lines},
    )


def _triples(row: list[str]) -> Iterable[tuple[str, str, str]]:
    return zip(row, row[1:], row[2:], strict=False)


class EditRanker:
    """Weighs the candidates of one site."""

    def __init__(self, site: Site, failure: Failure, clues: Clues, branch: Branch) -> None:
        self._clues, self._usage, self._language = clues, _usage(site.source), site.source.language
        function = site.source.syntax.function(site.line)
        self._idle = unread(function) if function else set()
        self._local = set(spelling(text(function), self._language))
        self._added, self._removed = Counter[str](), Counter[str]()
        for hunk in branch.hunks(site.source):
            if hunk.first - 1 <= site.line <= hunk.stop:
                now = Counter(spelling(site.source.text(hunk.first, hunk.stop - 1), self._language))
                before = Counter(spelling("\n".join(hunk.lines), self._language))
                self._added, self._removed = self._added + (now - before), self._removed + (before - now)
        self._literals = {literal.replace("'", '"') for literal in clues.test_literals}
        first = failure.targets[:1]
        self._unset = {name for target in first if "NoneType" in clues.error for name in target.unset}
        others = () if self._language.traced else first
        self._checks = [check for target in others for check in missing_checks(site, target)]
        raises_here = any((site.source.path, site.line) in target.frames for target in first)
        self._wrong_arguments = raises_here and bool(re.search(r"TypeError: .* arguments?\b", clues.error))
        self._callee = re.findall(r"^TypeError: (?:[\w.<>]+\.)?(\w+)", clues.error)

    def weighed(self, candidate: Candidate) -> Candidate:
        odds = math.exp(log_odds("edit", self.features(candidate)))
        own = sum(vote for family, vote in candidate.votes.items() if family not in _MINED)
        if any(check in candidate.new_code and check not in candidate.old_code for check in self._checks):
            odds, own = odds * _ASKED_FOR, own * _ASKED_FOR
        return replace(
            candidate, likelihood=min(odds / (1 + odds) + min(max(candidate.site.narrowness, _TEXTBOOK), 1) * own, 0.95)
        )

    def features(self, candidate: Candidate) -> Features:
        features = _votes(candidate.votes) | self._tokens(candidate) | self._naturalness(candidate)
        gained, lost = candidate.gained, candidate.lost
        if "NoneType" in self._clues.error and " is " in candidate.new_code and gained["is"] and gained["None"]:
            features |= {"none_check": 1, "checks_what_was_none": not self._unset.isdisjoint(gained)}
        features["changes_arguments"] = self._wrong_arguments and bool(gained[","] or lost[","])
        features["calls_another"] = self._wrong_arguments and any(name in self._callee for name in lost)
        features["inserts"], features["deletes"] = not candidate.old_code, not candidate.new_code
        features["places"] = math.log(len(candidate.edits))
        return {name: float(value) for name, value in features.items() if value}

    def _tokens(self, candidate: Candidate) -> Features:
        gained, lost, clues, language = candidate.gained, candidate.lost, self._clues, self._language
        common = language.keywords | language.builtins | language.methods
        features: Features = {"gained": math.log1p(gained.total()), "lost": math.log1p(lost.total())}
        features |= {"only_gains": not lost, "only_loses": not gained and bool(lost)}
        for sign, tokens in (("+", gained), ("-", lost)):
            for token in tokens:
                kind = "string" if token.endswith('"') else "number" if token[0].isdigit() else "name"
                plain = token in common or token in language.literals or not re.search(r'[\w"]', token)
                features[sign + (token if plain else f"<{kind}>")] = 1
        names = {token for token in gained if token.isidentifier() and token not in language.keywords}
        dropped = {token for token in lost if token.isidentifier() and token not in language.keywords}
        values = {token for token in gained if token.endswith('"') or token[0].isdigit()} - language.literals
        return features | {
            "gains_test_name": bool(names & clues.test_names),
            "gains_error_name": bool(names & clues.error_names),
            "gains_title_word": any(words(token) & clues.title_words for token in names | values),
            "gains_test_value": bool(values & self._literals),
            "gains_idle_name": bool(names & self._idle),
            "gains_local_name": bool(names & self._local),
            "gains_strange_name": any(name not in self._usage.tokens for name in names - common),
            "gains_unused_builtin": any(name not in self._usage.tokens for name in names & common),
            "gains_strange_value": any(value not in self._usage.tokens for value in values),
            "loses_error_name": bool(dropped & clues.error_names),
            "loses_test_name": bool(dropped & clues.test_names),
            "loses_test_value": bool((lost.keys() & self._literals) - language.literals),
            "loses_only_use": any(self._usage.tokens[name] == 1 for name in dropped - common),
            "loses_last_use": any(self._usage.tokens[name] == 2 for name in dropped - common),
            "loses_what_branch_added": bool(lost & self._added),
            "gains_what_branch_removed": bool(gained & self._removed),
        }

    def _naturalness(self, candidate: Candidate) -> Features:
        """Whether the file says such things elsewhere, and whether only the old line said what it said."""
        usage = self._usage
        old, new = (["", *tokens, ""] for tokens in candidate.spellings)
        pairs, triples = {*pairwise(new)} - {*pairwise(old)}, {*_triples(new)} - {*_triples(old)}
        broken = {*pairwise(old)} - {*pairwise(new)}
        return {
            "strange_pairs": math.log1p(sum(pair not in usage.pairs for pair in pairs)),
            "known_pairs": sum(pair in usage.pairs for pair in pairs) / (len(pairs) or 1),
            "known_triples": len(triples & usage.triples) / (len(triples) or 1),
            "breaks_known_pairs": sum(usage.pairs[pair] > 1 for pair in broken) / (len(broken) or 1),
            "known_line": bool(candidate.new_code) and candidate.new_code.strip() in usage.lines,
        }


def _votes(votes: Mapping[str, float]) -> Features:
    total = sum(votes.values())
    shares = {f"from_{family}": vote / total for family, vote in votes.items()}
    mined = sum(votes.get(family, 0) for family in _MINED) / total
    size = math.log(total)
    # The usual size is added, so that a change of either slope leaves the common candidate where it was.
    slopes = {"size": size + 5, "mined_size": mined * (size + 5)}
    return {"bias": 1, "families": math.log(len(votes)), **shares, **slopes}
