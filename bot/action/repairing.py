"""Repairs in the job's own checkout and environment."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.action.artifact import FILE, PREFIX, Artifact
from bot.action.checks import checks_of
from bot.action.job import Job
from bot.checks.files import Files
from bot.download import download_model
from bot.github.mirror import PLAIN, Mirror
from bot.github.payloads import Pull
from bot.repairs.carrying import Refused, fix_at_head, moved
from bot.repairs.targeted import MOST_TARGETS, repair_named
from bot.reviews import patches, wording
from bot.reviews.markdown import block, paragraphs
from bot.setup import registry_proxy
from bot.store.tables import Outcome
from bot.variables import passed_on
from index.corpus import Corpus, History
from index.errors import SargamError
from index.git import git
from worker.contract.project import Project, RepositorySettings
from worker.contract.request import Request
from worker.models.host import Models
from worker.workspace.branch import repository_root

LONGEST_COMMAND = 800_000
"""A step's summary may be 1 MB."""
AFTERWARDS = 0.2
"""The share of the step's remaining time that is kept for carrying the fix to the head, and posting it."""


def learn(job: Job) -> None:
    """On the default branch, whose caches every pull request may read."""
    root, _ = _checkout(job)
    learned = _history(job).learn(root, stop=lambda: time.time() > job.inputs.deadline - 30)
    job.summarise(f"Commits read: {learned.commits:,}. Patches learned: {learned.patches:,}.")
    _download_model(job)


def repair(job: Job, progress: Callable[[str], None]) -> Artifact | None:
    """None if the event asks for no repair."""
    if job.kind == "pull_request_target":
        raise SargamError("pull_request_target gives a pull request's code the secrets; use pull_request instead")
    pull = next(job.pulls(), None) if job.kind != "workflow_run" else None
    asked = job.comment and job.command and job.command.verb == "fix" and job.remote.can_write(job.comment.author)
    if pull is None or (job.comment and not asked):
        print("Nothing to repair: this is neither a pull request's run nor a writer's `/sargam fix`.")
        return None
    try:
        outcome, summary, artifact = _repair(job, pull, progress)
    except SargamError as error:
        outcome = Outcome.REFUSED if isinstance(error, Refused) else Outcome.SET_UP
        summary, artifact = block(str(error)), None
        print(f"::warning title=Sargam::{outcome}. The job summary says why.")
    text = paragraphs(f"**{outcome}**", summary)
    print(outcome)
    job.summarise(paragraphs("## Sargam", text))
    job.output("outcome", outcome.name.lower())
    if artifact is None and job.comment:
        artifact = Artifact(head=pull.head, text=text)
    if artifact:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=os.environ["RUNNER_TEMP"]))
        (folder / FILE).write_text(artifact.model_dump_json(), "utf-8")
        job.output("artifact", folder.name)
    return artifact


def _repair(job: Job, pull: Pull, progress: Callable[[str], None]) -> tuple[Outcome, str, Artifact | None]:
    if pull.state != "open":
        raise Refused("This pull request is closed.")
    variables = passed_on(job.inputs.env.split(), "the input `env`")
    # A pull request can put programs in the workspace. Its tests may run them, and we must not.
    outside = (entry for entry in os.get_exec_path() if not Path(entry).resolve().is_relative_to(job.workspace))
    os.environ["PATH"] = os.pathsep.join(outside)
    root, mirror = _checkout(job)
    mirror.fetch_pull(pull)
    _download_model(job)
    with ExitStack() as stack:
        if job.command:
            stack.enter_context(_switched(root, mirror.merge(pull.head, mirror.base_tip(pull)) or pull.head))
        tested = git(root, "rev-parse", "HEAD")
        base = _base(mirror, pull, tested)
        own = RepositorySettings.read(lambda path: mirror.read(base, path))
        project = _project(job, own, root)
        request = Request(
            project,
            checks_of(job, Files(lambda path: mirror.read(base, path), mirror.paths(base)), root, project, variables),
            base=base,
            at=moved(mirror, job.command.at, pull.head, tested) if job.command and job.command.at else None,
            message=job.command.hint if job.command else "",
            targets=() if job.command else _last_failed(root / project.folder),
            budget=min(job.inputs.budget or own.budget or Request.budget, _seconds_left(job)),
            variables=variables,
            withheld=frozenset(os.environ),
            ports=job.inputs.open_ports,
            proxy=partial(registry_proxy, credentials=not pull.from_fork),
            learn=True,
            repair_inherited=False,
            progress=progress,
        )
        with Models(job.settings.model, job.settings.home) as models:
            request, report = repair_named(root, request, _history(job), models)
        if not report.fixes:
            return *wording.without_fix(report, request.targets), None
        changes = fix_at_head(mirror, root, request, report.fixes[0], tested, pull.head)
    if changes is None:
        return Outcome.NO_FIX, paragraphs(wording.NOT_CARRIED, wording.findings(report)), None
    description = wording.describe(report.fixes[0], report, job.settings.github_url)
    artifact = Artifact.of(pull.head, description, changes, by_tools=report.fixes[0].origin.stage == "tool")
    command = patches.local_command(changes, LONGEST_COMMAND)
    return Outcome.FIXED, paragraphs(wording.with_fix(changes, description, report), command), artifact


def _checkout(job: Job) -> tuple[Path, Mirror]:
    """The job's clone serves as the mirror. By default it has one commit, and we need the history."""
    root = repository_root(job.workspace / job.inputs.folder)
    mirror = Mirror(Path(git(root, "rev-parse", "--absolute-git-dir")), job.remote)
    if (mirror.path / "shallow").exists():
        mirror.fetch(git(root, "rev-parse", "HEAD"), depth="--unshallow")
    return root, mirror


@contextmanager
def _switched(root: Path, commit: str) -> Iterator[None]:
    """In place, since the job's editable installs point here. Later steps find their own commit again."""
    checkout, before = ("checkout", "--quiet", "--no-overwrite-ignore", "--detach"), git(root, "rev-parse", "HEAD")
    git(root, *checkout, commit, env=PLAIN)
    try:
        yield
    finally:
        git(root, *checkout, before, env=PLAIN)


def _base(mirror: Mirror, pull: Pull, tested: str) -> str:
    if mirror.merge_base(tested, pull.head) != pull.head:
        raise SargamError("the job has not checked out this pull request; leave `ref` out of the checkout step")
    base = mirror.merge_base(tested, mirror.base_tip(pull))
    if base is None:
        raise SargamError("the head shares no history with the base branch")
    return base


def _project(job: Job, own: RepositorySettings, root: Path) -> Project:
    project = own.project_at((job.workspace / job.inputs.folder).resolve().relative_to(root).as_posix())
    if not job.inputs.test:
        return project
    # The input is split into words by the same rule as the setting.
    given = RepositorySettings.read(lambda _: f"test = {json.dumps(job.inputs.test, ensure_ascii=False)}".encode())
    return replace(project, test=given.default.test)


def _last_failed(folder: Path) -> tuple[str, ...]:
    """Pytest notes what failed in the step before, which spares us the wait for a whole suite."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        noted = json.loads((folder / ".pytest_cache/v/cache/lastfailed").read_bytes())
        return tuple(sorted({test.partition("[")[0] for test in noted})[:MOST_TARGETS])
    return ()


def _seconds_left(job: Job) -> float:
    return max(1.0, (job.inputs.deadline - time.time()) * (1 - AFTERWARDS))


def _history(job: Job) -> History:
    job.output("learned", "true")
    return Corpus.open(job.settings.database_url, job.settings.home).history(job.remote.repository.name)


def _download_model(job: Job) -> None:
    if not job.inputs.model_cached and download_model(job.settings.model):
        job.output("downloaded", "true")
