import pytest

from bot.action.job import LOGIN
from tests.bot.action.runner import Runner
from tests.bot.jobs.shop import BASE, GREETING_TEST


@pytest.fixture
def project(github, hosted, monkeypatch):
    monkeypatch.setattr(github, "bot", LOGIN)
    monkeypatch.setattr(github.hooks, "held", [])
    hosted.commit({"shop.py": BASE, "test_greeting.py": GREETING_TEST})
    yield hosted
    assert not github.violations


@pytest.fixture
def runner(project, tmp_path):
    return Runner(project, tmp_path)
