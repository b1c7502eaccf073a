"""Faults that the soak meets by chance, each on purpose."""

import shutil
import subprocess
import threading

import pytest

from bot.jobs.queue import MOST_TRIES
from bot.store.tables import Offer, Run
from examples.loopback.bot import Bot
from tests.bot.jobs.shop import LOG, RED, answers, assert_suggests, check_text, installed, rows
from tests.databases import database_url, postgres  # noqa: F401
from tests.ports import free_port, wait_until_free


def fixed_port():
    return "serve", "--port", str(free_port())


def kill_in_a_repair_beside_learning(hub, bot):
    """Each of the two jobs waits a while for the other, so that they run together if the worker lets them."""
    learning, killed = threading.Event(), threading.Event()
    hub.faults.clear()
    hub.fail("GET .*/pulls.*state=(closed|all)", first=lambda: (learning.set(), killed.wait(3)))
    hub.fail("GET .*/actions/runs", first=lambda: (learning.wait(3), bot.process.kill(), killed.set()))
    with bot:
        bot.process.wait(60)


def test_a_job_that_kills_its_worker_is_given_up_visibly_and_no_other_with_it(hub, tmp_path):
    bot = Bot(hub, tmp_path / "home", fixed_port(), worker_timeout=1)
    pull = installed(hub, "team/shop").open_pull(RED)
    pull.say("/sargam fix")
    for _ in range(MOST_TRIES):
        kill_in_a_repair_beside_learning(hub, bot)
        wait_until_free(int(bot.command[-1]))
    with bot:
        bot.wait_for(lambda: answers(pull))
        bot.settle()
        assert bot.queue.failed() == {"repairs": 1}
    assert f"stopped in each of {MOST_TRIES} tries" in answers(pull)[0]
    assert check_text(pull).startswith("Sargam failed")


def test_a_delivery_that_fails_while_the_server_is_up_is_asked_for_again(hub, tmp_path):
    with Bot(hub, tmp_path / "home", worker_timeout=1) as bot:
        pull, url = installed(hub, "team/shop").open_pull(RED), hub.hooks.url
        hub.hooks.url = None
        pull.say("/sargam help")
        hub.hooks.url = url
        bot.wait_for(lambda: answers(pull), 30)


@pytest.mark.parametrize("damaged", ["HEAD", "objects/*/*"])
def test_a_damaged_mirror_is_fetched_anew(bot, shop, damaged):
    pull = shop.open_pull(RED)
    bot.settle()
    files = list((bot.home / f"repositories/{shop.id}/mirror.git").glob(damaged))
    for file in files:
        file.chmod(0o644)
        file.write_bytes(b"rot")
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert files
    assert_suggests(pull)


def test_a_backup_taken_in_mid_repair_restores_whole(hub, tmp_path, database_url, request):  # noqa: F811
    backup, restored = tmp_path / "backup", f"sqlite:///{tmp_path}/restored.db"
    server = None if database_url.startswith("sqlite") else request.getfixturevalue("postgres")

    def back_up():
        if server:
            dump = [server.program("pg_dump"), "--format=custom", "--file", backup]
            subprocess.run([*dump, database_url.replace("+psycopg", "")], check=True)
        else:
            bot.run("backup", str(backup))

    with Bot(hub, tmp_path / "old", database_url=database_url) as bot:
        shop = installed(hub, "team/shop")
        shop.commit({"rates.py": "RATE = 1\n"})
        shop.open_pull({"rates.py": "RATE = RATE_TABLE[0]\n"}, "Look the rate up").merge()
        done, under_way = shop.open_pull(RED, "Done"), shop.open_pull(RED, "Under way")
        done.fail_actions({"test": LOG})
        bot.settle()
        hub.fail(f"POST .*/pulls/{under_way.number}/reviews", first=back_up)
        under_way.fail_actions({"test": LOG})
        bot.settle()
        before = rows(bot, Run), [offer.fingerprint for offer in rows(bot, Offer)], bot.run("corpus")
    if server:
        restored = server.new_database()
        subprocess.run([server.program("pg_restore"), "--exit-on-error", "--dbname", restored, backup], check=True)
    else:
        assert backup.stat().st_mode & 0o777 == 0o600
        shutil.copy(backup, tmp_path / "restored.db")
    with Bot(hub, tmp_path / "new", database_url=restored, worker_timeout=1) as bot:
        bot.settle()
        assert (rows(bot, Run), [offer.fingerprint for offer in rows(bot, Offer)], bot.run("corpus")) == before
        assert "RATE_TABLE" in bot.run("search", "RATE = 1")
    assert_suggests(done)
    assert_suggests(under_way)
