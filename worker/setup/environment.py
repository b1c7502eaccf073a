"""Decides whose files set-up runs from, with which credentials, and whether the result is kept."""

import configparser
import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from index.errors import SargamError
from worker.contract.request import Cancelled, Request
from worker.setup.build import INSIDE, Environment, build, environment_in
from worker.setup.cache import cached
from worker.setup.pythons import choose_python
from worker.setup.recipe import write_recipe
from worker.setup.registries import Registries
from worker.setup.sources import Sources

_WEEK = 7 * 86400


class Head(Enum):
    """Where the checkout's commit comes from."""

    OWN = auto()
    """A branch of the repository itself."""
    FORK = auto()
    APPROVED_FORK = auto()
    """A fork, where a writer asked for this repair."""


class NeedsApproval(SargamError):
    """A fork changes the set-up files, and no writer has asked for a repair."""


@contextmanager
def prepare(checkout: Path, request: Request, cache: Path, registries: Registries, head: Head) -> Iterator[Environment]:
    """Builds or reuses the environment for the checkout's HEAD. Keep the context open while tests run.

    `request.base` is a commit of the base branch; without one, HEAD itself is trusted. `cache` is a folder for this
    repository alone, to be deleted with it. Set-up has its own time limit, outside `request.budget`.
    """

    def check() -> None:
        if request.cancelled():
            raise Cancelled

    project = request.project
    base, theirs = (Sources(checkout, commit, project) for commit in (request.base or "HEAD", "HEAD"))
    fingerprint = base.fingerprint()
    shared = fingerprint == theirs.fingerprint() if request.base else head is Head.OWN
    if not shared and head is Head.FORK:
        raise NeedsApproval("this fork changes the files that set-up runs; a writer can allow it with `/sargam fix`")
    if not shared and head is Head.APPROVED_FORK:
        registries = registries.without_credentials()
    registries = registries.with_hooks(base.hook_repositories())
    sources = base if shared else theirs
    try:
        python, recipe = choose_python(sources), write_recipe(sources)
    except (AttributeError, KeyError, TypeError, ValueError, configparser.Error) as error:
        problem = " ".join(str(error).split())[:200]
        raise SargamError(f"the project's packaging files are malformed ({problem}); correct them") from None

    def fill(files: Path) -> None:
        request.progress(f"Installing the project's dependencies for Python {python.version}")
        build(files, sources, python, recipe, registries, request.sandboxed, check)

    cache = cache.resolve()
    # A new key each week lets versions that nothing pins move on, as they do in CI.
    inputs = (fingerprint, project.folder, sorted(project.variables.items()), recipe, time.time() // _WEEK)
    host = (python, registries.reachable, environment_in(cache, python), [*map(Path.read_bytes, INSIDE)])
    key = hashlib.sha256(repr((inputs, host)).encode()).hexdigest()[:24] if shared else secrets.token_hex(12)
    with cached(cache, key, fill, shared, check) as files:
        yield environment_in(files, python)
