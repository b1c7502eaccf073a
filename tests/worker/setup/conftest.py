from contextlib import contextmanager

import pytest

from index.git import GitError, git_bytes
from tests.packages import public_index
from worker.contract.project import RepositorySettings
from worker.contract.request import Request
from worker.sandbox.sandbox import open_sandbox
from worker.setup.environment import Head, prepare
from worker.setup.registries import Address, Registries


@pytest.fixture
def index():
    with public_index() as index:
        yield index


@pytest.fixture
def repository(tmp_path):
    return tmp_path / "repository"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "environments"


@pytest.fixture
def prepared(index, cache):
    """Sets a checkout up as the bot would, and gives the request for its tests."""

    @contextmanager
    def prepared(checkout, head=Head.OWN, folder=".", registries=None, **asked):
        def read(path):
            try:
                return git_bytes(checkout, "show", f"{asked.get('base', 'HEAD')}:{path}")
            except GitError:
                return None

        request = Request(RepositorySettings.read(read).project_at(folder), **asked)
        reachable = Registries(Address.parse(index.url), **(registries or {}))
        with prepare(checkout, request, cache, reachable, head) as environment:
            yield environment.applied_to(request)

    return prepared


@pytest.fixture
def shell(prepared):
    """What a script prints in the tests' sandbox, after set-up."""

    def shell(checkout, script, **options):
        with prepared(checkout, **options) as request, open_sandbox(checkout, request) as sandbox:
            process = sandbox.start(("sh", "-ec", script))
            assert process.wait(60) == 0, process.output
            return process.output.strip()

    return shell
