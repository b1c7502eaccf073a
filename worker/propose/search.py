"""Lists the candidates that need no model: past patches adapted to each site, and edits from the evidence."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from index.parsing.source import Edit
from index.parsing.syntax import last_line, text
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.outcome import Outcomes
from worker.contract.proposal import Deferred
from worker.contract.report import Origin
from worker.contract.site import Site
from worker.propose.edits.calls import follow_call
from worker.propose.edits.diagnostics import follow_compiler
from worker.propose.edits.errors import end_iteration, follow_error, reword
from worker.propose.edits.expressions import rewrite_expressions
from worker.propose.edits.imports import defer_import, export_missing
from worker.propose.edits.literals import edit_literals
from worker.propose.edits.misplaced import remove_or_move
from worker.propose.edits.removed import restore_removed
from worker.propose.edits.repeats import repeated
from worker.propose.edits.request import follow_request
from worker.propose.edits.scope import Surroundings, survey
from worker.propose.edits.statements import Edits, JointEdits, edit_statements
from worker.propose.edits.syntax import mend_syntax
from worker.propose.history import Learning
from worker.propose.ranking import EditRanker
from worker.workspace import Workspace
lazy from index.adapt import Adaptation
lazy from index.corpus import History

_BEST_LIKELIHOOD = 0.02
"""About what a site's best candidate is worth. A site is not looked at until the search has come down to that."""
_ALWAYS_READ = 5
"""The first sites are looked at early, because there the error may spell out the fix."""
_WEIGHED_AT_ONCE = 100
_KEPT_WHOLE = 20
"""Later sites seldom get past their first candidates. The rest would fill the memory, so they are listed anew."""
_MOST_GAIN = 4
"""The ranker seldom raises an estimate by more than this, so the rest of a site's candidates can wait unweighed."""
_INSERTING = 0.25
"""The share of small fixes that only add lines."""
_WORTH_REPEATING = 0.003
_BUILT_IN = Origin("search", "a built-in edit")
_SUMMARIES = {
    "removed": "what this branch removed",
    "request": "the request's own words",
    "expected": "the expected value",
    "error": "the error message",
}

_Vote = tuple[tuple[Edit, ...], float, str, Origin]
"""With its family's own estimate, and the family's name."""


def search(learning: Learning, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes) -> Iterator[Deferred]:
    failure, clues = diagnosis.failure, diagnosis.clues
    if failure.findings:
        return
    learning.start()

    def expand(site: Site, start: int, keep: bool) -> Iterator[Candidate | Deferred]:
        ranker = EditRanker(site, failure, clues, workspace.copy.branch)
        candidates = propose(workspace, failure, clues, learning.history(), site)[start:]
        learning.recall(diagnosis)
        if not keep and (rest := candidates[_WEIGHED_AT_ONCE:]):
            yield Deferred(rest[0].prior * _MOST_GAIN, partial(expand, site, _WEIGHED_AT_ONCE, keep=True))
        yield from weigh(ranker, candidates if keep else candidates[:_WEIGHED_AT_ONCE])

    def weigh(ranker: EditRanker, candidates: list[Candidate]) -> Iterator[Candidate | Deferred]:
        yield from map(ranker.weighed, candidates[:_WEIGHED_AT_ONCE])
        if rest := candidates[_WEIGHED_AT_ONCE:]:
            yield Deferred(rest[0].prior * _MOST_GAIN, partial(weigh, ranker, rest))

    for rank, site in enumerate(diagnosis.sites):
        promise = site.probability * (0.3 if rank < _ALWAYS_READ else _BEST_LIKELIHOOD)
        yield Deferred(promise, partial(expand, site, 0, keep=rank < _KEPT_WHOLE))


def propose(
    workspace: Workspace, failure: Failure, clues: Clues, history: History | None, site: Site
) -> list[Candidate]:
    """A site's distinct candidates, in the order of their families' own estimates."""
    surroundings = survey(workspace.copy, site, clues)
    proposals = list(_from_history(site, surroundings, clues, history)) if history else []
    for family, proposed in _families(workspace, failure, clues, site, surroundings):
        origin = Origin("search", _SUMMARIES[family]) if family in _SUMMARIES else _BUILT_IN
        proposals += ((tuple(sorted(edits)), estimate, family, origin) for edits, estimate in proposed if estimate)
    votes: dict[tuple[Edit, ...], dict[str, float]] = defaultdict(dict)
    origins: dict[tuple[Edit, ...], Origin] = {}
    # A past patch is the most useful thing to be told of, so it gets the credit unless it is far behind.
    for edits, estimate, family, origin in sorted(proposals, key=lambda each: each[1] * (10 if each[3].commit else 1)):
        votes[edits][family], origins[edits] = estimate, origin
    found = [Candidate(site, edits, sum(own.values()), origins[edits], own) for edits, own in votes.items()]
    for candidate in [candidate for candidate in found if candidate.likelihood >= _WORTH_REPEATING]:
        own = {family: vote * 0.15 for family, vote in candidate.votes.items()}
        found += (
            replace(candidate, edits=twins, likelihood=sum(own.values()), votes=own) for twins in repeated(candidate)
        )
    return sorted(found, key=lambda candidate: -candidate.likelihood)


def _from_history(site: Site, surroundings: Surroundings, clues: Clues, history: History) -> Iterator[_Vote]:
    source, scope = site.source, surroundings.scope
    function, line = text(source.syntax.function(site.line)), site.line
    for found in history.adapt(site.code, scope, function=function, intent=clues.intent, language=source.language):
        family = "replayed" if found.patch else "counted"
        yield (source.rewrite(line, found.text),), found.probability, family, _origin(found)
    if not site.statement or site.statement.first != line:
        return
    last = not site.statement.node.next_named_sibling and last_line(site.statement.node) == line
    for gap in (line, line + 1) if last else (line,):
        around = (source.text(gap - 3, gap - 1), source.text(gap, gap + 2), scope)
        for found in history.insertions(*around, function=function, intent=clues.intent, language=source.language):
            edit = Edit(gap, gap, tuple(found.text.split("\n")))
            yield (edit,), found.probability * _INSERTING, "inserted", _origin(found)


def _origin(found: Adaptation) -> Origin:
    if patch := found.patch:
        return Origin("search", "a past patch", patch.commit, patch.title, patch.url, found.edit)
    return Origin("search", "an edit that is common in past fixes", edit=found.edit)


def _families(
    workspace: Workspace, failure: Failure, clues: Clues, site: Site, surroundings: Surroundings
) -> Iterator[tuple[str, JointEdits]]:
    for family, edits in _single_edits(workspace, failure, clues, site, surroundings):
        yield family, (((edit,), estimate) for edit, estimate in edits)
    for target in failure.targets[:1]:
        yield "error", export_missing(workspace.copy, site, target)
        yield "error", defer_import(site, target)


def _single_edits(
    workspace: Workspace, failure: Failure, clues: Clues, site: Site, surroundings: Surroundings
) -> Iterator[tuple[str, Edits]]:
    yield from rewrite_expressions(site, surroundings)
    yield from edit_statements(site, surroundings)
    yield "misplaced", remove_or_move(site)
    yield "literals", edit_literals(site, clues)
    yield "removed", restore_removed(site, workspace.copy.branch.hunks(site.source))
    yield "request", follow_request(site, clues.intent)
    yield "expected", reword(site, clues)
    for target in list({target.message: target for target in failure.targets}.values())[:3]:
        yield "error", mend_syntax(site, target.frames)
        yield "error", follow_compiler(site, surroundings, target)
        if site.source.language.traced:
            yield "error", follow_error(site, surroundings, target)
            yield "calls", follow_call(site, surroundings, target)
            yield "error", end_iteration(site, target)
