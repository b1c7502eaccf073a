import os
import re

from bot.store.tables import Offer, Run
from examples.loopback.world import STRANGER
from index.git import git
from tests.bot.jobs.shop import (
    BROKEN,
    FIXED,
    GUILTY_LINE,
    LOG,
    RED,
    answers,
    applied_locally,
    assert_suggests,
    check_text,
    clone,
    rows,
    start_slow_repair,
)

GREEN = RED | {"shop.py": FIXED.replace("+ POSTAGE", "+ 5")}
REQUEST = "Use `POSTAGE` instead of `5`."


def acknowledged(shop, comment):
    return [reaction["content"] for reaction in shop.reactions.get(comment["id"], [])] == ["eyes"]


def test_help_answers_once_and_quotes_strangers_and_bots_start_nothing(bot, shop):
    pull = shop.open_pull(RED)
    asked = pull.say("/sargam help")
    bot.hub.hooks.deliver(bot.hub.hooks.attempts[-1][1])
    pull.say("/sargam dance @everyone")
    for body, author in [("> /sargam fix", "writer"), ("/sargam fix", "other[bot]"), *[("/sargam fix", STRANGER)] * 2]:
        pull.say(body, author)
    bot.settle()
    helped, corrected, refused = answers(pull)
    assert acknowledged(shop, asked)
    assert "/sargam apply" in helped
    assert corrected.startswith("`/sargam dance @everyone` is not a command")
    assert "write access" in refused
    assert not rows(bot, Run, repository=shop.id)


def test_a_command_that_cannot_be_carried_out_is_still_answered(bot, shop):
    pull, closed = shop.open_pull(RED), shop.open_pull(RED, "Closed")
    closed.close()
    closed.say("/sargam fix")
    for body in ("/sargam apply", "/sargam fix ../nowhere.py:1", "/sargam fix shop.py:99"):
        pull.say(body)
    pull.say_at("shop.py", None, "/sargam fix", original_line=3)
    pull.say_at("shop.py", 1, "/sargam fix", subject_type="file")
    bot.settle()
    bot.hub.fail("GET .*/actions/runs", ({"message": "Resource protected"}, 403))
    pull.say("/sargam fix")
    bot.settle()
    expected = [
        "no fix to apply",
        "no file ../nowhere.py",
        "no such lines",
        "could not finish",
        "not on lines of the latest",
    ]
    assert [sum(part in answer for answer in answers(pull)) for part in expected] == [1, 1, 1, 1, 2]
    assert "closed" in answers(closed)[0]
    assert not closed.own_checks()


def test_on_command_waits_then_fix_suggests_and_apply_commits_only_when_it_may(bot, shop, control):
    control(mode="on-command")
    pull = shop.open_pull(RED)
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert not pull.own_checks()
    asked = pull.say(f"/sargam fix shop.py:{GUILTY_LINE} postage is added")
    bot.settle()
    assert acknowledged(shop, asked)
    assert len(pull.suggestions()) == 1

    def apply():
        pull.say("/sargam apply")
        bot.settle()
        return pull.comments[-1]["body"]

    assert "may not commit" in apply()
    bot.hub.granted[shop.installation]["contents"] = "write"
    tested = pull.head
    bot.hub.fail("POST /api/graphql", first=lambda: pull.point_at(pull.base))
    assert "commit was refused" in apply()
    pull.point_at(tested)
    pull.push({"notes.txt": "More"})
    assert "has moved" in apply()
    pull.say("/sargam fix")
    bot.settle()
    assert "suggested before" in pull.comments[-1]["body"]
    assert len(pull.reviews) == 1
    tested = pull.head
    assert "Committed" in apply()
    assert shop.git("diff", "--name-only", tested, pull.head) == "shop.py"
    assert shop.read(pull.head, "shop.py").decode() == FIXED
    assert [offer.state for offer in rows(bot, Offer, repository=shop.id)] == ["applied"]

    control(mode="auto")
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert not pull.own_checks(), "a failure on our own commit started a run"


def test_a_crlf_fix_is_shown_as_a_diff_and_applied_byte_for_byte(bot, shop, tmp_path):
    shop.commit({".gitattributes": "* text=auto eol=lf\n"})
    bot.hub.granted[shop.installation]["contents"] = "write"
    pull = shop.open_pull(RED | {"shop.py": BROKEN.replace("\n", "\r\n")})
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert not pull.review_comments
    shown = re.search(r"(?s)```diff\n(.*?)```", pull.reviews[0]["body"])[1]
    git(clone(pull, tmp_path / "diff"), "apply", stdin=shown.encode())
    assert (tmp_path / "diff/shop.py").read_bytes().decode() == FIXED.replace("\n", "\r\n")
    assert applied_locally(pull, pull.reviews[0]["body"], tmp_path / "command") == {"shop.py"}
    pull.say("/sargam apply")
    bot.settle()
    assert shop.read(pull.head, "shop.py").decode() == FIXED.replace("\n", "\r\n")
    assert git(tmp_path / "command", "write-tree") == shop.git("rev-parse", f"{pull.head}^{{tree}}")


def test_a_file_that_git_checks_out_with_crlf_gets_a_suggestion_in_its_committed_form(bot, shop):
    shop.commit({".gitattributes": "*.py text eol=crlf\n"})
    pull = shop.open_pull(RED)
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert_suggests(pull)


def test_stop_ends_the_run_and_mutes_the_pull_request_until_the_next_fix(bot, shop):
    pull = start_slow_repair(bot, shop)
    stop = pull.say("/sargam stop")
    late = next(each for _, each in bot.hub.hooks.attempts if each.payload.get("comment", {}).get("id") == stop["id"])
    bot.settle(seconds=30)
    assert acknowledged(shop, stop)
    assert check_text(pull).startswith("Stopped")
    assert not os.listdir(bot.home / "checkouts")
    shop.commit({".github/sargam.toml": ""})
    pull.push(RED)
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert not pull.own_checks()
    pull.say("/sargam fix")
    bot.hub.hooks.deliver(late)
    bot.settle()
    assert len(pull.comments) == 3
    assert_suggests(pull)


def test_fix_in_a_thread_takes_its_lines_and_words_and_replies_there(bot, shop):
    pull = shop.open_pull(GREEN)
    thread = pull.say_at("shop.py", GUILTY_LINE, REQUEST)
    bot.settle()
    assert not rows(bot, Run, repository=shop.id), "the repository has not opted in"
    asked = pull.reply(thread, "/sargam fix")
    bot.settle()
    assert acknowledged(shop, asked)
    [reply] = pull.suggestions()
    assert reply["in_reply_to_id"] == thread["id"]
    assert "tests still pass" in reply["body"]
    assert "red to green" not in reply["body"]
    pull.apply_suggestions()
    assert shop.read(pull.head, "shop.py").decode() == FIXED


def test_a_repository_can_opt_in_to_every_writers_review_comment(bot, shop):
    shop.commit({".github/sargam.toml": "[triggers]\nreview-comments = true\n"})
    pull = shop.open_pull(GREEN)
    pull.say_at("shop.py", GUILTY_LINE, REQUEST, STRANGER)
    pull.say_at("shop.py", None, "On lines that have gone", original_line=1)
    thread = pull.say_at("shop.py", GUILTY_LINE, REQUEST)
    bot.settle()
    assert [reply["in_reply_to_id"] for reply in pull.suggestions()] == [thread["id"]]
    assert len(answers(pull)) == 1


def test_a_command_does_not_vouch_for_what_a_fork_pushes_after_it(bot, shop):
    pull = shop.open_pull(RED, fork=True, author=STRANGER)
    bot.hub.fail("POST .*/reactions", first=lambda: pull.point_at(shop.write(pull.head, {"setup.py": ""}, "Slip in")))
    pull.say("/sargam fix")
    bot.settle()
    assert "new commit since this command" in answers(pull)[0]
    assert not pull.own_checks()
