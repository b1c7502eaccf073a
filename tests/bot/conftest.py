import itertools

import pytest

from bot.github.app import REVIEWING, App, InstallationToken
from bot.github.remote import Remote
from bot.github.settings import GitHubSettings
from examples.loopback.hub import Hub

names = itertools.count(1)


@pytest.fixture(scope="module")
def quiet_hub(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("github")) as hub:
        yield hub


@pytest.fixture
def github(quiet_hub):
    """A loopback GitHub with no bot listening."""
    quiet_hub.violations.clear()
    quiet_hub.requests.clear()
    yield quiet_hub
    assert not quiet_hub.faults


@pytest.fixture
def github_settings(github, monkeypatch):
    for name, value in github.variables().items():
        monkeypatch.setenv(name, value)
    return GitHubSettings.load()


@pytest.fixture
def hosted(github):
    repository = github.create(f"owner{next(names)}/project")
    repository.commit({"README": "Read me\n"})
    github.install(repository)
    return repository


@pytest.fixture
def remote(github_settings, hosted):
    token = InstallationToken(App(github_settings), hosted.installation, hosted.id, REVIEWING)
    return Remote(github_settings, token.repositories()[0], token)
