"""One patch that changes two files and adds a third comes out tested through the terminal, the Action and the App."""

import json

import pytest

from examples.loopback.bot import Bot
from index.git import git
from tests import projects
from tests.bot import scripted
from tests.bot.action.conftest import project, runner  # noqa: F401
from tests.bot.action.runner import workflow
from tests.bot.jobs.shop import applied_locally, installed
from tests.bot.scripted import FIXED, RED
from tests.repositories import commit

TESTED = "turns 2 tests from red to green"


@pytest.fixture
def program(tmp_path):
    return scripted.install(tmp_path / "scripted")


def assert_committed(pull, head):
    repository = pull.repository
    assert repository.git("rev-parse", f"{pull.head}^") == head and pull.head in repository.signed
    changed = repository.git("diff", "--name-only", head, pull.head).split()
    assert {path: repository.read(pull.head, path).decode() for path in changed} == FIXED


def test_through_the_terminal(program, tmp_path, monkeypatch):
    monkeypatch.setattr(projects, "SARGAM", str(program))
    (root := tmp_path / "shop").mkdir()
    commit(root, RED)
    status, report = projects.fix("--apply", "--model", "none", cwd=root)
    assert (status, report["outcome"]) == (0, "fixed"), json.dumps(report)
    [fix] = report["fixes"]
    assert (len(fix["turned_green"]), fix["tests_run"], fix["whole_suite"]) == (2, 2, True)
    assert {path: (root / path).read_text() for path in FIXED} == FIXED
    git(root, "apply", "--reverse", stdin=fix["diff"].encode())
    assert git(root, "status", "--porcelain") == ""


def test_through_the_action(program, project, runner, tmp_path):  # noqa: F811
    runner.environment = program.parents[1]
    pull = project.open_pull({})
    pull.push(RED)
    head, jobs = pull.head, runner.run(workflow("tests.yml"), project.hub.hooks.held[-1], pull)
    assert TESTED in jobs["test"].summary, jobs["test"].log + jobs["test"].summary
    assert TESTED in pull.reviews[0]["body"] and not pull.suggestions()
    assert applied_locally(pull, jobs["test"].summary, tmp_path / "clone") == set(FIXED)
    pull.say("/sargam apply")
    runner.run(workflow("command.yml"), project.hub.hooks.held[-1])
    assert_committed(pull, head)


def test_through_the_app(program, hub, tmp_path):
    with Bot(hub, tmp_path / "home", program=program) as bot:
        shop = installed(hub, "team/shop")
        hub.granted[shop.installation]["contents"] = "write"
        pull = shop.open_pull(RED)
        head = pull.head
        shop.commit({"notes.txt": "The base has moved, so the fix is carried from the merge."})
        pull.fail_actions({"test": "FAILED test_postage.py::test_total\nFAILED test_postage.py::test_label"})
        bot.settle()
        assert TESTED in pull.own_checks()[0]["output"]["summary"], bot.log
        assert "+++ b/rates/post.py" in pull.reviews[0]["body"] and not pull.suggestions()
        pull.click("Apply fix")
        bot.settle()
    assert_committed(pull, head)
