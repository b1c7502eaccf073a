from bot.store.tables import Offer
from examples.loopback.world import STRANGER
from tests.bot.jobs.shop import FIXED, LOG, RED, answers, applied_locally, rows


def failed(bot, pull):
    pull.fail_actions({"test": LOG})
    bot.settle()
    return pull


def test_a_writers_click_makes_one_signed_commit_and_nobody_elses_does(bot, shop):
    bot.hub.granted[shop.installation]["contents"] = "write"
    pull = failed(bot, shop.open_pull(RED))
    head, [check] = pull.head, pull.own_checks()
    assert pull.buttons() == ["Apply fix"] and "**Apply fix**" in pull.reviews[0]["body"]
    pull.click("Apply fix", STRANGER)
    bot.settle()
    assert pull.head == head and "write access" in pull.comments[-1]["body"]

    pull.push({"notes.txt": "More"})
    pull.click("Apply fix", check=check)
    bot.settle()
    assert "has moved" in pull.comments[-1]["body"]

    pull.moved_to(head)
    for _ in range(2):
        pull.click("Apply fix", check=check)
    bot.settle()
    assert pull.commits() == [head, pull.head] and shop.signed == {pull.head}
    assert shop.read(pull.head, "shop.py").decode() == FIXED
    assert [f"Committed the fix as {pull.head}" in each["body"] for each in pull.comments] == [False, False, True]
    assert rows(bot, Offer.state, repository=shop.id) == ["applied"]


def test_on_a_fork_and_without_write_access_one_command_takes_the_buttons_place(bot, shop, tmp_path):
    own = failed(bot, shop.open_pull(RED))
    bot.hub.granted[shop.installation]["contents"] = "write"
    fork = failed(bot, shop.open_pull(RED, "From a fork", fork=True))
    fork.say("/sargam apply")
    bot.settle()
    assert (own.buttons(), fork.buttons()) == ([], []) and "cannot commit to a fork" in answers(fork)[0]
    posts = [(own, own.reviews[0]["body"]), (fork, fork.own_checks()[0]["output"]["text"]), (fork, answers(fork)[0])]
    for number, (pull, text) in enumerate(posts):
        assert applied_locally(pull, text, tmp_path / str(number)) == {"shop.py"}
        assert (tmp_path / str(number) / "shop.py").read_text() == FIXED


def test_only_tools_fixes_are_committed_unasked(bot, shop):
    bot.hub.granted[shop.installation]["contents"] = "write"
    shop.commit({".github/sargam.toml": "commit-tool-fixes = true\n"})
    pull = failed(bot, shop.open_pull(RED))
    assert (len(pull.commits()), len(pull.reviews)) == (1, 1)
