import base64

from bot.store.tables import Offer, Run
from tests.bot.jobs.shop import LOG, RED, SLOW_TEST, answers, assert_silent, check_text, rows, start_slow_repair


def test_off_does_nothing_and_shadow_records_without_posting(bot, shop, control):
    control(mode="off")
    pull = shop.open_pull(RED)
    pull.fail_actions({"test": LOG})
    pull.say("/sargam fix")
    bot.settle()
    assert not rows(bot, Run, repository=shop.id)

    assert "shadow" in bot.run("control", shop.name.upper(), "--mode", "shadow")
    bot.hub.requests.clear()
    pull.fail_actions({"test": LOG})
    pull.say("/sargam help")
    bot.settle()
    assert [line for line in bot.hub.requests if not line.startswith("GET") and "/repos/" in line] == []
    assert [offer.state for offer in rows(bot, Offer, repository=shop.id)] == ["unposted"]
    assert "return price + POSTAGE" in bot.run("runs", shop.name)


def test_run_time_and_daily_time_are_capped(bot, shop, control):
    control(run_seconds=5, daily_seconds=5)
    shop.commit({".github/sargam.toml": "budget = 600"})
    first, second = (shop.open_pull(RED | {"test_total.py": SLOW_TEST}, title) for title in "AB")
    first.fail_actions({"test": LOG})
    bot.settle(seconds=40)
    second.fail_actions({"test": LOG})
    second.say("/sargam fix")
    bot.settle()
    assert check_text(second).startswith("Out of time")
    assert "used up its time" in answers(second)[0]


def test_tokens_and_keys_reach_no_sandbox_log_or_file(bot, shop):
    looks = """
import glob


def test_nothing_secret_is_in_sight():
    for path in glob.glob("/proc/*/environ") + glob.glob("/proc/*/cmdline") + glob.glob(".git/config"):
        try:
            text = open(path, "rb").read()
        except OSError:
            continue
        assert not any(word in text for word in (b"ghs_", b"PRIVATE KEY", b"WEBHOOK_SECRET", b"extraHeader"))
"""
    pull = shop.open_pull({"test_looks.py": looks})
    pull.say("/sargam fix")
    bot.settle()
    assert "Nothing fails" in answers(pull)[0]
    written = [bot.log.encode(), *(path.read_bytes() for path in bot.home.rglob("*") if path.is_file())]
    encoded = base64.b64encode(b"x-access-token:ghs").rstrip(b"=")
    assert not [text for text in written if b"ghs_7_" in text or encoded in text]
    assert all(token.repositories or token.permissions == {"metadata": "read"} for token in bot.hub.tokens.values())


def test_turning_a_repository_off_ends_its_run_and_closes_the_check(bot, shop, control):
    pull = start_slow_repair(bot, shop)
    control(mode="off")
    bot.settle(seconds=30)
    assert check_text(pull).startswith("Stopped")
    assert_silent(pull)


def test_a_busy_repository_does_not_starve_another(bot, shop):
    quiet = bot.hub.create(f"{shop.owner}/quiet")
    quiet.commit({"shop.py": ""})
    bot.hub.install(quiet)
    blocking = start_slow_repair(bot, shop)
    busy = shop.open_pull(RED)
    for pull in [busy] * 16 + [quiet.open_pull(RED)]:
        last = pull.say("/sargam fix nowhere.py:1")
    bot.wait_for(lambda: len(shop.reactions) == 16 and last["id"] in quiet.reactions)
    blocking.close()
    [answer] = bot.wait_for(lambda: [each for each in pull.comments if each is not last])
    bot.settle()
    assert answer["id"] < busy.comments[-1]["id"]
