"""A small project, and pull requests that break it."""

import re
import subprocess

from sqlalchemy import create_engine, select, text
from sqlalchemy.orm import Session

from index.git import git

BASE = """\
POSTAGE = 5


def greeting(name):
    return "Hello, " + name
"""
BROKEN = BASE + "\n\ndef total(price):\n    return price + POSTGAE\n"
FIXED = BROKEN.replace("POSTGAE", "POSTAGE")
GUILTY_LINE = 9
GREETING_TEST = "from shop import greeting\n\n\ndef test_greeting():\n    assert greeting('you') == 'Hello, you'\n"
TOTAL_TEST = """\
import pytest

from shop import total


@pytest.mark.parametrize("price", range(8))
def test_total(price):
    assert total(price) == price + 5
"""
SLOW_TEST = "import time\n\n\ndef test_total():\n    time.sleep(60)\n"
NO_PLUGINS = {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}
"""Loading the plugins of Sargam's own environment would double the cost of each pytest that a repair starts."""
RED = {"shop.py": BROKEN, "test_total.py": TOTAL_TEST}
LOG = "FAILED test_total.py::test_total[0] - NameError\n1 failed, 1 passed in 0.02s"
LINT_LOG = "shop.py:1:1: D100 Missing docstring\nFound 1 error."


def rows(bot, table, **equal):
    engine = create_engine(bot.database_url)
    with Session(engine) as session:
        found = session.scalars(select(table).filter_by(**equal).order_by(text("1"))).all()
    engine.dispose()
    return found


def check_text(pull):
    [check] = pull.own_checks()
    assert (check["status"], check["conclusion"]) == ("completed", "neutral")
    return f"{check['output']['title']}\n{check['output']['summary']}"


def answers(pull):
    comments = pull.comments + pull.review_comments
    return [each["body"] for each in comments if each["user"]["login"] == pull.repository.hub.bot]


def assert_silent(pull):
    assert (pull.reviews, answers(pull)) == ([], [])


def assert_suggests(pull, content=FIXED, path="shop.py"):
    assert len(pull.reviews) == 1, check_text(pull)
    pull.apply_suggestions()
    assert pull.repository.read(pull.head, path).decode() == content


def clone(pull, folder):
    git(folder.parent, "init", "-q", str(folder))
    git(folder, "fetch", "-q", str(pull.repository.path), f"refs/pull/{pull.number}/head")
    git(folder, "checkout", "-q", "FETCH_HEAD")
    return folder


def run_local_command(markdown, folder):
    subprocess.run(re.search(r"```sh\n(.*)\n```", markdown)[1], shell=True, cwd=folder, check=True)


def applied_locally(pull, markdown, folder):
    """Runs a post's command in a clone of the head. Returns the paths that it staged."""
    run_local_command(markdown, clone(pull, folder))
    return set(git(folder, "diff", "--cached", "--name-only", "--no-renames").splitlines())


def start_slow_repair(bot, repository):
    repository.commit({".github/sargam.toml": "budget = 300"})
    pull = repository.open_pull(RED | {"test_total.py": SLOW_TEST})
    pull.fail_actions({"test": LOG})
    bot.wait_for(pull.own_checks)
    assert pull.own_checks()[0]["status"] == "in_progress"
    return pull


def installed(hub, name, files=None):
    repository = hub.create(name)
    repository.commit(files or {"shop.py": BASE} | NO_PLUGINS)
    hub.install(repository)
    return repository
