import pytest

from bot.store.tables import Installed, Mute, Run
from index.corpus import Corpus
from tests.bot.jobs.shop import BASE, BROKEN, FIXED, RED, assert_silent, rows, start_slow_repair
from worker.models.weights import own_folder


@pytest.fixture
def corpus(bot):
    return Corpus.open(bot.database_url, bot.home)


def learned(corpus, repository):
    return [
        (size.name, size.private, size.pulls) for size in corpus.sizes() if size.installation == repository.installation
    ]


def test_installing_backfills_and_a_merged_pull_request_is_learned(bot, shop, corpus):
    older = bot.hub.create(f"{shop.owner}/older")
    older.commit({"shop.py": BROKEN})
    older.open_pull({"shop.py": FIXED}, "Charge for postage").merge("squash")
    bot.hub.install(older)
    bot.hub.install(bot.hub.create(f"{shop.owner}/empty"))
    pull = shop.open_pull({"shop.py": BASE.replace("+ name", "+ name.title()")}, "Greet politely")
    pull.merge()
    shop.open_pull({"shop.py": BASE.replace("+ name", "+ name.casefold()")}, "Greet rudely").close()
    bot.settle()
    history = corpus.history(shop.name, installation=shop.installation, private=False)
    assert "Charge for postage" in history.search("return price + POSTGAE")[0].patch.intent
    greetings = [hit.patch for hit in history.search('return "Hello, " + name') if "Hello" in hit.patch.before]
    assert [patch.url for patch in greetings] == [pull.html_url]
    assert [row.backfilled for row in rows(bot, Installed, installation=shop.installation)] == [True] * 3


def test_a_renamed_or_hidden_repository_keeps_its_patches_and_its_mode(bot, shop, corpus, control):
    shop.open_pull({"shop.py": BASE.replace("5", "6")}).merge()
    bot.settle()
    control(mode="off")
    shop.name, shop.private = f"{shop.owner}/renamed", True
    shop.send("repository", {"action": "privatized"})
    pull = shop.open_pull(RED)
    pull.say("/sargam help")
    bot.settle()
    assert learned(corpus, shop) == [(shop.name, True, 1)]
    assert_silent(pull)


def test_removing_a_repository_or_uninstalling_deletes_what_is_held_on_it(bot, shop, corpus):
    kept = bot.hub.create(f"{shop.owner}/kept")
    kept.commit({"shop.py": BASE})
    bot.hub.install(kept)
    shop.open_pull({"shop.py": BASE.replace("5", "6")}).merge()
    bot.settle()
    pull = start_slow_repair(bot, shop)
    shop.open_pull(RED).say("/sargam stop")
    bot.wait_for(lambda: rows(bot, Mute, repository=shop.id))
    weights = own_folder(corpus.folder_of(shop.name, shop.installation))
    weights.mkdir(parents=True)
    assert (bot.home / f"repositories/{shop.id}/mirror.git").exists()

    bot.hub.remove(shop)
    removal = bot.hub.hooks.attempts[-1][1]
    bot.settle(seconds=30)
    assert learned(corpus, shop) == [(kept.name, False, 0)]
    assert (rows(bot, Run, repository=shop.id), rows(bot, Mute, repository=shop.id)) == ([], [])
    assert not weights.exists()
    assert not (bot.home / f"repositories/{shop.id}").exists()
    assert_silent(pull)

    bot.hub.install(shop)
    bot.hub.hooks.deliver(removal)
    bot.settle()
    assert (shop.name, False, 1) in learned(corpus, shop)

    bot.hub.uninstall(shop.installation)
    bot.settle()
    assert learned(corpus, shop) == []
    assert not rows(bot, Installed, installation=shop.installation)
    assert not (bot.home / f"repositories/{kept.id}").exists()
