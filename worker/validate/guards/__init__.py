"""What is never offered as a fix, however green it turns a check. Every proposer's patches meet the same guards."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from index.languages import language_of
from index.parsing.source import Source
from worker.contract.diagnosis import Diagnosis
from worker.contract.patch import Change, Patch
from worker.contract.report import Origin
from worker.contract.results import COMMAND, COMPILE_ERROR
from worker.validate.guards.checkers import changes_behaviour, changes_more_than_layout, silences
from worker.validate.guards.hiding import hides_failure, spoils_code, weakens
from worker.validate.guards.revision import Revision
from worker.validate.guards.undoing import undoes
from worker.workspace import Workspace

_CI = re.compile(
    r"(^|/)(\.git|\.github|\.ci|\.circleci|\.buildkite)(/|$)"
    r"|(^|/)(\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml|Jenkinsfile|\.pre-commit-config\.yaml|\.gitmodules)$",
    re.IGNORECASE,
)
_SETTINGS = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|(tox|pytest|mypy)\.ini|\.?ruff\.toml|package\.json|[jt]sconfig[^/]*\.json|biome\.jsonc?"
    r"|Makefile|noxfile\.py|pom\.xml|build\.gradle[^/]*|[^/]*\.config\.\w+|\.[^/]*(rc|ignore|flake8|config)(\.\w+)?)$",
    re.IGNORECASE,
)
"""Files that say what a check checks."""


def refusal(workspace: Workspace, diagnosis: Diagnosis, patch: Patch, origin: Origin) -> str | None:
    """Why the patch may not be offered, as what follows "it"."""
    return next(
        filter(None, (reason for each in patch.changes for reason in _objections(workspace, diagnosis, each, origin))),
        None,
    )


def _objections(workspace: Workspace, diagnosis: Diagnosis, change: Change, origin: Origin) -> Iterator[str | None]:
    copy, failure, path = workspace.copy, diagnosis.failure, change.path
    kind = failure.check.kind
    yield _off_limits(workspace, change)
    if kind == "generated":
        yield None if origin.stage == "tool" else "is not the generator's own output"
        return
    if kind == "format" or _SETTINGS.search(path):
        yield changes_more_than_layout(change)
        return
    if kind == "tests" and (copy.is_test(path) or _is_the_check(diagnosis, path)):
        yield "changes a test"
    before, after = Source.decode(path, change.before or b""), Source.decode(path, change.after or b"")
    if not language_of(path) or not before or not after:
        yield None if kind == "tests" or origin.stage == "tool" else changes_more_than_layout(change)
        return
    revision = Revision(copy.source(path) or before, after)
    yield weakens(revision) or spoils_code(revision)
    complaints = [each.message for each in failure.findings]
    complaints += [each.message for each in failure.targets if each.kind == COMPILE_ERROR]
    yield silences(revision, "\n".join(complaints)) if complaints else None
    if kind == "tests":
        yield hides_failure(revision, failure, diagnosis.clues)
        yield undoes(revision, copy, failure) if workspace.guards_branch and failure.targets else None
    elif origin.stage != "tool":
        # A fixer is run with its safe fixes only, whose promise this is.
        yield changes_behaviour(revision, failure.findings)


def _off_limits(workspace: Workspace, change: Change) -> str | None:
    copy, path = workspace.copy, PurePosixPath(change.path)
    place = copy.snapshot.tree / path
    if path.is_absolute() or ".." in path.parts or str(path) != change.path or place.resolve() != place:
        return "reaches outside the repository's own files"
    if change.before != copy.read(change.path) or (change.before is None and place.exists()):
        return f"does not fit {path} as it stands"
    if _CI.search(change.path):
        return "changes CI's configuration"
    return "changes a protected path" if copy.is_protected(change.path) else None


def _is_the_check(diagnosis: Diagnosis, path: str) -> bool:
    """A script that judges by its exit status can be made to pass anything."""
    failure = diagnosis.failure
    is_named = any(f"/{path}".endswith(f"/{word.removeprefix('./')}") for word in failure.check.command)
    return is_named and any(each.test == COMMAND and each.kind in ("Failure", "SystemExit") for each in failure.targets)
