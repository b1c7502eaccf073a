"""The checks behind `sargam doctor`."""

import os
import posixpath
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import starmap
from pathlib import Path

lazy import torch

from bot.checks.configured import declared_checks
from bot.checks.files import Files
from bot.github import diagnosis as github
from bot.jobs.settings import ServiceSettings
from bot.setup import SetupSettings
from index.database import open_database
from index.errors import SargamError
from index.git import git
from worker.contract.check import Command
from worker.contract.project import Needs, RepositorySettings
from worker.contract.request import Request
from worker.models.generator.prompt import Prompt
from worker.models.host import Models
from worker.runners.command import check_tests_ran
from worker.runners.fresh import finish, run_fresh
from worker.sandbox.bubblewrap import check_bubblewrap
from worker.sandbox.folders import scratch_folder
from worker.sandbox.sandbox import Sandbox, open_sandbox
from worker.setup.build import SetupFailed
from worker.setup.environment import Head, prepare
from worker.setup.pythons import installed_pythons
from worker.workspace.branch import repository_root

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Observation:
    subject: str
    good: bool
    text: str
    """For a failure, the cause and the remedy."""
    output: str = ""


def examine_machine(settings: ServiceSettings, progress: Progress) -> Iterator[Observation]:
    def examine(subject: str, check: Callable[[ServiceSettings], str]) -> Observation:
        progress(f"Checking the {subject}")
        try:
            return Observation(subject, True, check(settings))
        except SargamError as error:
            return Observation(subject, False, str(error))

    checks = {"sandbox": _sandbox, "set-up": _installers, "database": _database, "GPU": _gpu, "model": _model}
    yield from starmap(examine, checks.items())
    if not (settings.app_id or settings.private_key or settings.private_key_file or settings.webhook_secret):
        yield Observation("App", True, "none, which `sargam fix` does not need; `sargam setup` creates one")
        return
    yield (accepted := examine("credentials", github.credentials))
    if accepted.good:
        yield examine("permissions", github.permissions)
        yield examine("deliveries", github.deliveries)


def _sandbox(_: SetupSettings) -> str:
    check_bubblewrap()
    return "bubblewrap starts"


def _installers(settings: SetupSettings) -> str:
    addresses = ", ".join(address.url for address in settings.reachable().reachable)
    versions = ", ".join(dict.fromkeys(str(python.version) for python in installed_pythons()))
    if not versions:
        raise SargamError("no Python can be shown to the sandbox; install one with `uv python install` or pyenv")
    return f"Python {versions}; may reach {addresses}"


def _database(settings: SetupSettings) -> str:
    engine = open_database(settings.database_url, settings.home)
    engine.dispose()
    return f"{engine.url.set(query={})} is up to date"


def _gpu(_: SetupSettings) -> str:
    if not torch.cuda.is_available():
        if Path("/dev/nvidiactl").exists():
            remedy = "update NVIDIA's driver" if torch.version.cuda else "install torch's CUDA build, or the cuda image"
            raise SargamError(f"this machine has an NVIDIA GPU that torch {torch.__version__} cannot use; {remedy}")
        return f"none that torch {torch.__version__} can use, so models run on the CPU"
    device = torch.cuda.get_device_properties(0)
    return f"{device.name}, {device.total_memory / 2**30:.0f} GiB"


def _model(settings: SetupSettings) -> str:
    if settings.model == "none":
        return "turned off by SARGAM_MODEL=none"
    began, prompt = time.monotonic(), Prompt("rewrite", "def add(a, b):", "    return a - b", "")
    with Models(settings.model, settings.home) as models:
        models.start()
        models.ask("generator", [asdict(prompt)], 1, None, lambda: None)
    return f"{settings.model} loaded and answered in {time.monotonic() - began:.0f} s"


def examine_project(path: Path, settings: SetupSettings, progress: Progress) -> Iterator[Observation]:
    """At the root of a monorepo, every project is tried."""
    root, registries = repository_root(path), settings.reachable()
    folder = path.resolve().relative_to(root).as_posix()
    with _as_if_committed(root) as checkout, scratch_folder(settings.home) as cache:
        own = RepositorySettings.read(lambda name: file.read_bytes() if (file := checkout / name).is_file() else None)
        for project in own.projects if own.projects and folder == "." else [own.project_at(folder)]:
            if not (checkout / project.folder).is_dir():
                yield Observation("settings", False, f"git would commit nothing in {project.folder}; correct `folder`")
                continue
            source = "no settings" if own == RepositorySettings() else "valid"
            yield Observation("settings", True, f"{source}; trying the project in {root / project.folder}")
            declared = declared_checks(Files.on_disk(checkout), project)
            for each in declared:
                yield Observation("found", True, f"`{each.found.check.shown}`, in {each.source}")
            project = replace(project, needs=Needs.of_all(each.needs for each in declared))
            checks = tuple(each.found.check for each in declared)
            request = Request(project, checks, budget=own.budget or Request.budget, progress=progress)
            began = time.monotonic()
            with ExitStack() as stack:
                try:
                    environment = stack.enter_context(prepare(checkout, request, cache, registries, Head.OWN))
                except SargamError as error:
                    yield Observation(
                        "set-up", False, str(error), error.output if isinstance(error, SetupFailed) else ""
                    )
                    continue
                yield Observation(
                    "set-up", True, f"Python {environment.python.version}, {time.monotonic() - began:.0f} s"
                )
                request = environment.applied_to(request)
                yield from _try_commands(stack.enter_context(open_sandbox(checkout, request)), request)


@contextmanager
def _as_if_committed(root: Path) -> Iterator[Path]:
    """A clone with the working tree's changes committed. Like the bot's, it lacks whatever git ignores."""
    with scratch_folder() as folder:
        clone = folder / root.name
        git(root, "clone", "--quiet", "--shared", "--no-checkout", ".", str(clone))
        untracked = git(root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        environments = tuple(name.removesuffix("pyvenv.cfg") for name in untracked if name.endswith("/pyvenv.cfg"))
        names = git(root, "ls-files", "-z").split("\0")[:-1] + [n for n in untracked if not n.startswith(environments)]
        listing = os.fsencode(
            "".join(f"{name}\0" for name in names if (root / name).is_file() or (root / name).is_symlink())
        )
        git(clone, "update-index", "--add", "-z", "--stdin", stdin=listing, env={"GIT_WORK_TREE": str(root)})
        author = ("-c", "user.name=Sargam", "-c", "user.email=sargam@localhost", "-c", "commit.gpgSign=false")
        git(clone, *author, "commit", "--quiet", "--allow-empty", "--message=Try the working tree")
        git(clone, "checkout-index", "--all")
        yield clone


def _try_commands(sandbox: Sandbox, request: Request) -> Iterator[Observation]:
    project = request.project

    def attempt(subject: str, shown: str, command: Command, remedy: str, services: bool = True) -> Observation:
        request.progress(f"Running {shown}")
        process = sandbox.start(command, services=services)
        status = finish(process, time.monotonic() + request.budget, lambda: None)
        if status == 0:
            return Observation(subject, True, shown)
        if status == 127:
            remedy = "install it with the project's development dependencies, or in `setup`"
        ending = f"did not end in {request.budget:g} s" if status is None else f"ended with status {status}"
        return Observation(subject, False, f"{shown} {ending}; {remedy}", process.output)

    if project.services:
        remedy = "each must return once its service is ready, need no root, and write only to /tmp or the checkout"
        yield (started := attempt("services", ", ".join(map(_shown, project.services)), ("true",), remedy))
        if not started.good:
            return
    yield _tests(sandbox, request)
    files = sorted(posixpath.relpath(name, project.folder) for name in sandbox.snapshot.files if name.endswith(".py"))
    if project.format and (own := [name for name in files if not name.startswith("../")]):
        remedy = "`format` must accept the files to format as further arguments"
        yield attempt("format", _shown(project.format), (*project.format, f"./{own[0]}"), remedy, services=False)
    for check in project.checks:
        yield attempt("check", _shown(check), check, "until it passes, it cannot hold back a fix, so correct it")


def _tests(sandbox: Sandbox, request: Request) -> Observation:
    command = request.project.test
    request.progress(f"Running {_shown(command)}")
    run = run_fresh(sandbox, command, {}, request.budget, lambda: None)
    try:
        check_tests_ran(run, command)
    except SargamError as error:
        return Observation("tests", False, f"{str(error).partition('; ')[0]}; correct `test` or `setup`", run.output)
    failed = [run.results[test] for test in run.failed if run.results[test].kind != "Stopped"]
    text = f"{_shown(command)}: {len(run.passed)} passed"
    if failed:
        remedy = "if they pass in CI, give them what they lack with `setup`, `services` or `variables`"
        causes = "\n".join(f"{result.test}: {' '.join(result.message.split())}" for result in failed)
        extent = "" if run.complete else f" in the first {request.budget:g} s"
        return Observation("tests", False, f"{text} and {len(failed)} failed{extent}; {remedy}", causes)
    if not run.complete:
        advice = "a fix is checked by the failing and affected tests alone, unless you raise `budget`"
        return Observation("tests", bool(run.passed), f"{text} before the {request.budget:g} s ran out; {advice}")
    if run.status:
        return Observation("tests", False, f"{text}, yet it ended with status {run.status}; correct `test`", run.output)
    return Observation("tests", True, f"{text} in {run.seconds:.1f} s")


def _shown(command: Command) -> str:
    return f"`{command[2] if command[:2] == ('sh', '-ec') else shlex.join(command)}`"
