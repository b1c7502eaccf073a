import random

from bot.store.tables import Run
from examples.loopback.world import STRANGER
from tests.bot.jobs.shop import (
    BASE,
    BROKEN,
    FIXED,
    GUILTY_LINE,
    LINT_LOG,
    LOG,
    RED,
    TOTAL_TEST,
    assert_silent,
    assert_suggests,
    check_text,
    rows,
    start_slow_repair,
)

FAILS_ONCE = """
def test_total():
    with open("/tmp/tries", "a") as file:
        assert file.write("x") < file.tell()
"""


def test_a_failed_matrix_makes_one_job_and_one_review_whatever_github_does(bot, shop):
    """Every event comes twice and out of order, and the review lands but answers 502."""
    hooks, pull = bot.hub.hooks, shop.open_pull(RED)
    bot.hub.fail("POST .*/reviews", ({"message": "Bad Gateway"}, 502), lands=True)
    hooks.held = held = []
    pull.fail_actions({"lint": LINT_LOG, "test (3.11)": LOG, "test (3.12)": LOG})
    hooks.held = None
    for delivery in random.Random(1).sample(held * 2, len(held) * 2):
        hooks.deliver(delivery)
    bot.settle()
    for delivery in held:
        hooks.deliver(delivery)
    bot.settle()

    assert len(rows(bot, Run, repository=shop.id)) == 1
    assert "test_total.py::test_total" in pull.reviews[0]["body"]
    assert "python -m pytest" in pull.reviews[0]["body"]
    assert check_text(pull).startswith("Found a fix")
    assert not pull.comments
    assert_suggests(pull)


def test_three_events_from_another_ci_make_one_job(bot, shop):
    pull = shop.open_pull(RED)
    pull.fail_status("ci/other")
    pull.fail_check("build", annotations=(LOG,))
    pull.fail_check("build (again)", text=f"```\n{LOG}\n```")
    bot.settle()
    assert len(rows(bot, Run, repository=shop.id)) == 1
    assert_suggests(pull)


def test_a_lint_failure_is_passed_over_and_hides_no_later_test_failure(bot, shop):
    pull = shop.open_pull(RED)
    pull.fail_actions({"checks": LINT_LOG})
    pull.fail_status("codecov/patch")
    bot.settle()
    assert not pull.own_checks()
    junit = '<testsuite><testcase classname="test_total" name="test_total"><failure/></testcase></testsuite>'
    pull.fail_actions({"test": None}, {"junit": {"report.xml": junit}})
    bot.settle()
    assert [run.tests.count("test_total.py::test_total") for run in rows(bot, Run, repository=shop.id)] == [1]
    assert_suggests(pull)


def test_the_merge_that_ci_tested_is_repaired_and_the_fix_lands_on_the_heads_own_line(bot, shop):
    pull = shop.open_pull(RED | {"test_total.py": TOTAL_TEST.replace("5", "7")})
    shop.commit({"shop.py": '"""The shop."""\n\n' + BASE.replace("5", "7")})
    bot.hub.hooks.held = held = []
    pull.fail_actions({"test": LOG})
    bot.hub.hooks.held = None
    shop.commit({"shop.py": "raise SystemExit('the base has moved on')\n" + BASE})
    bot.hub.hooks.deliver(held[-1])
    bot.settle()
    assert [comment["line"] for comment in pull.suggestions()] == [GUILTY_LINE], check_text(pull)
    assert_suggests(pull)


def test_a_fix_to_lines_that_only_the_base_has_is_not_offered(bot, shop):
    pull = shop.open_pull({"test_total.py": TOTAL_TEST})
    shop.commit({"shop.py": BROKEN})
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert "does not carry over" in check_text(pull)
    assert_silent(pull)


def test_a_fix_that_git_would_merge_into_another_function_is_tested_again_and_withheld(bot, shop):
    """The base adds a twin of a function. The fix belongs in the twin, and on the head only the original is there."""
    body = "    price = int(price)\n    price = price + POSTGAE\n    price = abs(price)\n    return price\n\n\n"
    original = f"POSTAGE = 5\n\n\ndef express(price, POSTGAE):\n{body}"
    shop.commit({"rates.py": f"# Rates\n{original}"})
    pull = shop.open_pull({"test_total.py": TOTAL_TEST.replace("shop", "rates")})
    shop.commit({"rates.py": f"# Our rates\n{original}def total(price):\n{body}"})
    pull.fail_actions({"test": LOG})
    bot.settle()
    [details] = rows(bot, Run.details, repository=shop.id)
    assert "Testing the fix again, as it will be merged" in dict(details["steps"])
    assert "does not carry over" in check_text(pull)
    assert_silent(pull)


def test_a_writers_fork_is_repaired_even_once_deleted_and_with_expired_logs(bot, shop):
    pull = shop.open_pull(RED, fork=True, fork_deleted=True)
    pull.fail_actions({"test": None})
    bot.settle()
    assert_suggests(pull)


def test_drafts_and_strangers_forks_wait_for_a_writer(bot, shop):
    pulls = [shop.open_pull(RED, "Draft", draft=True), shop.open_pull(RED, "Fork", fork=True, author=STRANGER)]
    for pull in pulls:
        pull.fail_actions({"test": LOG})
    bot.settle()
    assert not rows(bot, Run, repository=shop.id)
    assert [pull.own_checks() for pull in pulls] == [[], []]
    pulls[1].say("/sargam fix")
    bot.settle()
    pulls[1].say("/sargam apply")
    bot.settle()
    assert "cannot commit to a fork" in pulls[1].comments[-1]["body"]
    assert_suggests(pulls[1])


def test_flaky_inherited_and_unreproducible_failures_are_named_and_get_no_patch(bot, shop):
    flaky = shop.open_pull({"test_total.py": FAILS_ONCE})
    green = shop.open_pull(RED | {"shop.py": FIXED})
    renamed = shop.open_pull({"test_total.py": "def test_other():\n    pass\n"})
    for pull in (flaky, green, renamed):
        pull.fail_actions({"test": LOG})
    shop.commit(RED)
    inherited = shop.open_pull({"notes.txt": "Unrelated"})
    inherited.fail_actions({"test": LOG})
    bot.settle()
    for pull, verdict in [
        (flaky, "Flaky"),
        (green, "Not reproducible"),
        (renamed, "Not reproducible"),
        (inherited, "Already failing"),
    ]:
        assert check_text(pull).startswith(verdict)
        assert "test_total.py::test_total" in check_text(pull)
        assert_silent(pull)


def test_with_no_fix_the_check_names_the_suspect_lines_and_nothing_else_is_said(bot, shop):
    shop.commit({".github/sargam.toml": "budget = 6"})
    pull = shop.open_pull({"shop.py": FIXED, "test_total.py": TOTAL_TEST.replace("price + 5", "7**price % 104729")})
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert check_text(pull).startswith("No fix found")
    assert f"shop.py:{GUILTY_LINE}" in check_text(pull)
    assert_silent(pull)


def test_a_bad_settings_file_is_reported_once_in_the_check_with_its_key(bot, shop):
    shop.commit({".github/sargam.toml": "budgte = 5"})
    pull = shop.open_pull(RED | {".github/sargam.toml": "budget = 5"})
    pull.fail_actions({"test": LOG})
    pull.fail_status("ci/other")
    bot.settle()
    assert check_text(pull).count("`budgte` is not a setting") == 1
    assert_silent(pull)


def test_a_monorepos_job_is_mapped_to_its_folder_and_command(bot, shop):
    projects = "[[projects]]\nfolder = 'api'\njobs = 'backend'\ntest = 'pytest -p no:cacheprovider'\n"
    projects += "[[projects]]\nfolder = 'web'\n"
    shop.commit(
        {".github/sargam.toml": f"{projects}[triggers]\njobs = ['backend']\n", "web/test_total.py": "raise OSError"}
    )
    pull = shop.open_pull({f"api/{path}": content for path, content in RED.items()})
    pull.fail_actions({"backend (3.11)": LOG, "web": LOG})
    bot.settle()
    assert [run.folder for run in rows(bot, Run, repository=shop.id)] == ["api"]
    assert_suggests(pull, path="api/shop.py")
    assert "pytest -p no:cacheprovider" in pull.reviews[0]["body"]


def test_a_force_push_ends_the_run_and_nothing_is_posted_on_either_head(bot, shop):
    pull = start_slow_repair(bot, shop)
    [check] = pull.own_checks()
    pull.push({"shop.py": FIXED}, force=True)
    bot.settle(seconds=30)
    assert shop.checks[check["id"]]["conclusion"] == "neutral"
    assert not pull.own_checks()
    assert_silent(pull)


def test_a_head_that_moves_unannounced_gets_no_review_and_a_closed_pull_request_no_run(bot, shop):
    closed, moving = shop.open_pull(RED, "Closed"), shop.open_pull(RED, "Moving")
    closed.close()
    closed.fail_actions({"test": LOG})
    bot.hub.fail("GET .*/pulls/2/files", first=lambda: moving.point_at(shop.write(moving.head, {"a": "b"}, "More")))
    moving.fail_actions({"test": LOG})
    bot.settle()
    assert [run.number for run in rows(bot, Run, repository=shop.id)] == [moving.number]
    assert not closed.own_checks()
    assert_silent(moving)
