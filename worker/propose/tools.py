"""The `tool` stage: what the project's own formatters, fixers and generators write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from index.errors import SargamError
from index.languages import language_of
from index.tokens import tokenize
from worker.contract.check import Check
from worker.contract.diagnosis import Diagnosis
from worker.contract.outcome import Outcomes
from worker.contract.patch import Change, Patch
from worker.contract.proposal import Deferred, Proposal
from worker.contract.report import Origin
from worker.runners.checkers import DIFF, PRE_COMMIT, hooks
from worker.runners.checkers.tool import Fixer, Step
from worker.workspace import Workspace

_MOST_PASSES = 5
"""Two fixers may undo each other for ever."""
_PRIOR = 0.99


def run_fixers(workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes) -> Iterator[Proposal | Deferred]:
    check, copy = diagnosis.failure.check, workspace.copy
    if check.kind == "tests":
        return
    steps = workspace.checkers.steps(check)
    wanted = {finding.path for finding in diagnosis.failure.findings}
    if len([step for step in steps if not step.hook]) > 1:
        # A script stops at the first tool that complains, so the later ones have not named their files yet.
        wanted |= {*copy.branch.on_base, *copy.branch.added}
    fixers, used = list(_fixers(workspace, check, steps, sorted(wanted))), list[str]()

    def passes(before: Patch, left: int) -> Iterator[Proposal | Deferred]:
        patch = before
        for fixer in fixers:
            if kept := tuple(filter(_needs(fixer, wanted), _run(workspace, fixer, patch).changes)):
                patch = patch.then(Patch(kept))
                used.append(fixer.tool.name)
        if patch != before:
            yield Proposal(patch, _PRIOR, Origin("tool", ", ".join(dict.fromkeys(used))))
        if patch != before and left and any(fixer.tool.kind != "generated" for fixer in fixers):
            # One pass is nearly always enough, and the check will tell.
            yield Deferred(_PRIOR, partial(passes, patch, left - 1))

    yield from passes(Patch(), _MOST_PASSES - 1)


def _fixers(workspace: Workspace, check: Check, steps: Sequence[Step], paths: list[str]) -> Iterator[Fixer]:
    for step in steps:
        if step.tool == PRE_COMMIT:
            yield hooks.fixer(workspace.copy.snapshot, step, [each for each in steps if each.hook])
        elif step.tool == DIFF and not all(each.tool and each.tool.fix for each in steps if each != step):
            # What the check writes before it compares is the fix.
            yield Fixer(DIFF, ((check, {}),))
        elif fixer := step.fixer(paths):
            yield fixer


def _run(workspace: Workspace, fixer: Fixer, patch: Patch) -> Patch:
    *earlier, last = fixer.spellings
    for check, files in earlier:
        with suppress(SargamError):
            return workspace.checkers.written(check, {**patch.files, **files})
    try:
        return workspace.checkers.written(last[0], {**patch.files, **last[1]})
    except SargamError as error:
        note = f"No fix came from {fixer.tool.name}: {error}."
        workspace.notes.extend({note} - {*workspace.notes})
        return Patch()


def _needs(fixer: Fixer, wanted: set[str]) -> Callable[[Change], bool]:
    tool = fixer.tool
    if tool.lock:
        return lambda change: change.path.rpartition("/")[2] == tool.lock
    if tool.kind == "generated":
        return lambda _: True
    return lambda change: change.path in wanted and not (tool.spelling and _renames(change))


def _renames(change: Change) -> bool:
    """A misspelt name may be another program's, or be used by one."""
    if not (language := language_of(change.path)):
        return False
    texts = ((content or b"").decode(errors="replace") for content in (change.before, change.after))
    old, new = ([token.text for token in tokenize(text, language) if token.kind == "name"] for text in texts)
    return old != new
