from collections import Counter

from bot.jobs.feedback import WeightedHistory
from bot.store.tables import Offer
from examples.loopback.world import STRANGER
from index.adapt import Scope
from index.corpus import Corpus
from tests.bot.jobs.shop import BROKEN, FIXED, LOG, RED, assert_silent, assert_suggests, check_text, rows
from worker.contract.report import Fix, Origin


def test_an_offer_is_followed_to_its_end_and_a_rejected_one_is_never_made_again(bot, shop):
    pull = shop.open_pull(RED)
    pull.fail_actions({"test": LOG})
    bot.settle()
    [suggestion] = pull.suggestions()

    def state_after(files):
        pull.push(files)
        bot.settle()
        return rows(bot, Offer, repository=shop.id)[0].state

    pull.react(suggestion, "-1", STRANGER)
    assert state_after({"shop.py": "# A remark\n" + BROKEN}) == "offered"
    assert state_after({"shop.py": BROKEN.replace("price + POSTGAE", "sum([price, POSTAGE])")}) == "changed"
    pull.react(suggestion, "-1")
    assert state_after(RED) == "rejected"
    assert state_after({"shop.py": FIXED}) == "applied"
    assert state_after(RED) == "rejected"

    another = shop.open_pull(RED, "The same again")
    another.fail_actions({"test": LOG})
    bot.settle()
    assert "rejected before" in check_text(another)
    assert_silent(another)
    another.say("/sargam fix")
    bot.settle()
    assert_suggests(another)


def test_a_fix_that_was_accepted_and_then_lost_in_a_force_push_is_suggested_again(bot, shop):
    pull = shop.open_pull(RED)
    pull.fail_actions({"test": LOG})
    bot.settle()
    pull.apply_suggestions()
    pull.resolve(pull.suggestions()[0])
    bot.settle()
    pull.push(RED | {"notes.txt": "From a clone that never pulled"}, force=True)
    bot.settle()
    assert rows(bot, Offer.state, repository=shop.id) == ["lost"]
    pull.fail_actions({"test": LOG})
    bot.settle()
    pull.apply_suggestions()
    bot.settle()
    assert (len(pull.reviews), shop.read(pull.head, "shop.py").decode()) == (2, FIXED)
    assert rows(bot, Offer.state, repository=shop.id) == ["applied"]


def test_a_fix_is_not_suggested_twice_and_resolving_its_thread_rejects_it(bot, shop):
    pull = shop.open_pull(RED)
    for _ in range(2):
        pull.push({"shop.py": "# A remark\n" * len(pull.reviews) + BROKEN})
        pull.fail_actions({"test": LOG})
        bot.settle()
    assert (len(pull.reviews), pull.comments) == (1, [])
    assert "suggested before" in check_text(pull)
    pull.resolve(pull.suggestions()[0])
    bot.settle()
    assert [offer.state for offer in rows(bot, Offer, repository=shop.id)] == ["rejected"]


def test_verdicts_reorder_candidates_and_silence_a_source_that_is_always_rejected(sargam_home):
    history = Corpus.open(f"sqlite:///{sargam_home}/sargam.db", sargam_home).history("a/b")

    def order(verdicts):
        return [each.edit for each in WeightedHistory(history, Counter(verdicts)).adapt("if a < b:", Scope(), limit=10)]

    first, second, *_ = order({})
    assert order({}) == [each.edit for each in history.adapt("if a < b:", Scope(), limit=10)]
    assert order({(second, "applied"): 30})[0] == second
    assert order({(first, "rejected"): 30})[0] == second
    fix = Fix((), "", Origin("generate", "a model"), 0.7, (), 1, True)
    assert WeightedHistory(history, Counter({("a model", "rejected"): 1})).trusts(fix)
    assert not WeightedHistory(history, Counter({("a model", "rejected"): 9})).trusts(fix)
