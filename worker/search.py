"""Step 3: lists the candidates that need no model: past patches adapted to each site, and edits from the evidence."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from index.corpus import History
from index.errors import SargamError
from worker.candidate import Candidate
from worker.clues import Clues
from worker.frontier import Frontier
from worker.locate import Site
from worker.propose.errors import follow_error, reword
from worker.propose.expressions import rewrite_expressions
from worker.propose.imports import import_missing
from worker.propose.literals import edit_literals
from worker.propose.quoted import follow_request
from worker.propose.removed import restore_removed
from worker.propose.repeats import repeated
from worker.propose.scope import Surroundings, survey
from worker.propose.statements import Edits, edit_statements
from worker.report import Origin
from worker.reproduce import Failure
from worker.syntax import text
from worker.workspace import Workspace

_BEST_LIKELIHOOD = 0.01
"""About what a site's best candidate is worth. A site is not looked at until the search has come down to that."""
_ALWAYS_READ = 10
"""The first sites are looked at early, because there the error may spell out the fix."""
_WORTH_REPEATING = 0.003
_ADAPTING = threading.Lock()
"""The first call counts the team's habits, which each lane would otherwise do for itself."""


@contextmanager
def learning(workspace: Workspace, history: History | None) -> Iterator[Callable[[], None]]:
    """Reads the ancestors of HEAD while the body runs and, unless told to stop, for a share of the budget."""
    stopped = threading.Event()
    until = time.monotonic() + workspace.request.budget / 15

    def learn() -> None:
        try:
            if history and workspace.request.learn:
                history.learn(workspace.snapshot.checkout, stop=lambda: stopped.is_set() or time.monotonic() > until)
        except SargamError as error:
            workspace.notes.append(f"History was not read: {error}")

    thread = threading.Thread(target=learn, daemon=True)
    thread.start()
    try:
        yield stopped.set
        thread.join(max(until - time.monotonic(), 0))
    finally:
        stopped.set()
        thread.join(2)


def search(
    workspace: Workspace, failure: Failure, clues: Clues, sites: list[Site], history: History | None
) -> Frontier:
    frontier = Frontier()
    for rank, site in enumerate(sites):
        expansion = partial(_candidates, workspace, failure, clues, history, site)
        frontier.defer(expansion, site.probability * (0.3 if rank < _ALWAYS_READ else _BEST_LIKELIHOOD))
    return frontier


def _candidates(
    workspace: Workspace, failure: Failure, clues: Clues, history: History | None, site: Site
) -> Iterator[Candidate]:
    surroundings = survey(workspace, site, clues)
    found = list(_adapted(site, surroundings, clues, history)) if history else []
    for origin, edits in _rules(workspace, failure, clues, site, surroundings):
        found += (Candidate(site, (edit,), likelihood, origin) for edit, likelihood in edits if likelihood)
    if "NoneType" in clues.error:
        found = [replace(each, likelihood=each.likelihood * _none_check(each, failure)) for each in found]
    if (
        re.search(r"TypeError: .* arguments?\b", clues.error)
        and (site.source.path, site.line) in failure.targets[0].frames
    ):
        found = [
            replace(each, likelihood=each.likelihood * 8) if (each.gained + each.lost)[","] else each for each in found
        ]
    yield from found
    for candidate in found:
        if candidate.likelihood >= _WORTH_REPEATING:
            for twins in repeated(candidate):
                yield replace(candidate, edits=twins, likelihood=candidate.likelihood * 0.15)


def _none_check(candidate: Candidate, failure: Failure) -> float:
    """How much likelier a check for None is after an error about None, above all on the variable that held it."""
    if " is " not in candidate.new_code or not {"is", "None"} <= candidate.gained.keys():
        return 1
    return 20 if any(candidate.gained[name] for name in failure.targets[0].unset) else 2


def _adapted(site: Site, surroundings: Surroundings, clues: Clues, history: History) -> Iterator[Candidate]:
    function = text(site.source.syntax.function(site.line))
    with _ADAPTING:
        adaptations = history.adapt(site.code, surroundings.scope, function=function, intent=clues.intent)
    for found in adaptations:
        origin = Origin("search", "an edit that is common in past fixes", edit=found.edit)
        if patch := found.patch:
            origin = Origin("search", "a past patch", patch.commit, patch.title, patch.url, found.edit)
        yield Candidate(site, (site.source.rewrite(site.line, found.text),), found.probability, origin)


def _rules(
    workspace: Workspace, failure: Failure, clues: Clues, site: Site, surroundings: Surroundings
) -> Iterator[tuple[Origin, Edits]]:
    built_in = Origin("search", "a built-in edit")
    for _, edits in (*rewrite_expressions(site, surroundings), *edit_statements(site, surroundings)):
        yield built_in, edits
    yield built_in, edit_literals(site, clues)
    yield Origin("search", "what this branch removed"), restore_removed(site, workspace.branch.hunks(site.source))
    yield Origin("search", "the request's own words"), follow_request(site, clues.intent)
    yield Origin("search", "the expected text"), reword(site, clues)
    for target in failure.targets[:3]:
        yield Origin("search", "the error message"), follow_error(site, surroundings, target)
        yield Origin("search", "the error message"), import_missing(workspace, site, target)
