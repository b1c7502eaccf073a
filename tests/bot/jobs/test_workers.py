"""Each of these needs servers of its own."""

import subprocess

import pytest

from bot.store.tables import Heartbeat, Run
from examples.loopback.bot import SARGAM, Bot
from tests import packages
from tests.bot.jobs.shop import (
    FIXED,
    LOG,
    RED,
    TOTAL_TEST,
    answers,
    assert_suggests,
    check_text,
    installed,
    rows,
)
from tests.databases import postgres  # noqa: F401
from tests.ports import free_port


def test_a_server_fetches_what_it_missed_and_resumes_what_it_was_stopped_in(hub, tmp_path):
    shop = installed(hub, "team/shop")
    pull = shop.open_pull(RED | {"test_total.py": f"import time\ntime.sleep(0.5)\n{TOTAL_TEST}"})
    pull.fail_actions({"test": LOG})
    serve = ("serve", "--port", str(free_port()))
    hub.hooks.url = f"http://127.0.0.1:{serve[2]}/webhook"
    with Bot(hub, tmp_path / "home", serve) as bot:
        bot.wait_for(pull.own_checks)
    assert bot.process.returncode == 0
    assert not pull.reviews
    assert not list((tmp_path / "home/checkouts").iterdir())
    redelivered = sum(attempt["redelivery"] for attempt, _ in hub.hooks.attempts)
    with Bot(hub, tmp_path / "home", serve) as bot:
        bot.settle()
        assert sum(attempt["redelivery"] for attempt, _ in hub.hooks.attempts) == redelivered
        assert_suggests(pull)


def test_workers_share_postgresql_commands_go_first_and_a_killed_workers_job_is_taken_over(hub, tmp_path, postgres):  # noqa: F811
    shared = {"database_url": postgres.new_database(), "worker_timeout": 4, "lanes": 1}
    with Bot(hub, tmp_path / "front", ("serve", "--port", "0", "--no-repairs"), **shared) as front:
        shop = installed(hub, "team/shop")
        red, green = shop.open_pull(RED, "Red"), shop.open_pull(RED | {"shop.py": FIXED}, "Green")
        red.fail_actions({"test": LOG})
        green.say("/sargam fix")
        green.say("/sargam help")
        front.wait_for(lambda: answers(green))
        with Bot(hub, tmp_path / "one", ("worker",), **shared) as one:
            one.wait_for(red.own_checks)
            one.process.kill()
        assert "Nothing fails" in answers(green)[1]
        assert not red.reviews
        with Bot(hub, tmp_path / "two", ("worker",), **shared) as two:
            two.settle()
            assert len(rows(two, Run, number=red.number)) == 1
            assert len(rows(two, Heartbeat)) == 2
            assert check_text(red).startswith("Found a fix")
            assert_suggests(red)
            hub.uninstall(shop.installation)
            two.settle()
            assert not rows(two, Run)


def test_projects_that_need_a_private_index_or_postgresql_are_set_up_and_repaired(hub, tmp_path):
    if not packages.postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    with packages.public_index() as public, packages.private_index() as private:
        settings = {"environment": "", "index_url": public.url, "registries": private.url_with_password}
        with Bot(hub, tmp_path / "home", **settings) as bot:
            for project, path in [(packages.private_project, "shop.py"), (packages.postgres_project, "ledger.py")]:
                needs = {name: text for name, text in project().items() if not name.endswith(".py")}
                pull = installed(hub, f"team/{path[:-3]}", needs).open_pull(project(broken=True))
                pull.fail_actions({"test": None})
                bot.settle()
                assert_suggests(pull, project()[path], path)
            fork = hub.repositories[0].open_pull(RED | {"requirements.txt": "acme-rates\npip\n"}, fork=True)
            fork.fail_actions({"test": LOG})
            bot.settle()
            assert "a writer can allow it" in check_text(fork)
    assert packages.PASSWORD not in bot.log


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"SARGAM_WEBHOOK_SECRET": ""}, "SARGAM_WEBHOOK_SECRET"),
        ({"SARGAM_APP_ID": "8"}, "SARGAM_APP_ID"),
        ({"SARGAM_PRIVATE_KEY": "-----BEGIN RSA PRIVATE KEY-----"}, "private key"),
        ({"SARGAM_DATABASE_URL": "postgresql://sargam:hunter2@/sargam?host={}"}, "SARGAM_DATABASE_URL"),
    ],
)
def test_a_server_that_cannot_work_says_why_in_one_line(hub, tmp_path, change, message):
    variables = Bot(hub, tmp_path / "home").variables | {name: text.format(tmp_path) for name, text in change.items()}
    done = subprocess.run([SARGAM, "serve", "--port", "0"], env=variables, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr and "hunter2" not in done.stderr
