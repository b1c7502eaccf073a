import itertools

import pytest
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from bot.github.app import REVIEWING, App, InstallationToken
from bot.github.remote import Remote
from bot.github.settings import GitHubSettings
from bot.store.policies import set_policy
from examples.loopback.bot import Bot
from examples.loopback.hub import Hub
from tests.bot.jobs.shop import BASE, GREETING_TEST, NO_PLUGINS

names = itertools.count(1)


@pytest.fixture(autouse=True)
def one_lane(monkeypatch):
    """The other cores are busy with other tests. Those in `tests/worker` repair on all of them."""
    monkeypatch.setenv("PYTHON_CPU_COUNT", "1")


@pytest.fixture(scope="module")
def quiet_hub(tmp_path_factory):
    with Hub(tmp_path_factory.mktemp("github")) as hub:
        yield hub


@pytest.fixture
def hub(tmp_path):
    """For a test that starts servers of its own."""
    with Hub(tmp_path / "github") as hub:
        yield hub
    assert not hub.violations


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


@pytest.fixture(scope="session")
def running_bot(tmp_path_factory):
    """For tests that go the whole way: HTTP to a real `sargam serve`, its queue, the sandbox and PyGithub."""
    folder = tmp_path_factory.mktemp("app")
    with Hub(folder / "github") as hub:
        bot = Bot(hub, folder / "home", metrics_token="scrape")
        bot.variables["PYTHON_CPU_COUNT"] = "1"
        with bot:
            yield bot


@pytest.fixture
def bot(running_bot):
    logged = len(running_bot.log)
    running_bot.hub.violations.clear()
    running_bot.hub.faults.clear()
    yield running_bot
    running_bot.hub.hooks.held = None
    running_bot.settle()
    assert not running_bot.hub.violations
    assert not running_bot.hub.faults
    assert "Traceback" not in running_bot.log[logged:]


@pytest.fixture
def shop(bot, request):
    failed = request.session.testsfailed
    repository = bot.hub.create(f"team{next(names)}/shop")
    repository.commit({"shop.py": BASE, "test_greeting.py": GREETING_TEST} | NO_PLUGINS)
    bot.hub.install(repository)
    yield repository
    if request.session.testsfailed > failed and repository.installation in bot.hub.granted:
        bot.hub.uninstall(repository.installation)  # A test that failed may have left a slow run behind.


@pytest.fixture
def control(bot, shop):
    """What `sargam control` does, without the wait for a process to start."""

    def change(**choices):
        engine = create_engine(bot.database_url)
        with Session(engine) as session, session.begin():
            set_policy(session, shop.name, choices)
        engine.dispose()

    return change
