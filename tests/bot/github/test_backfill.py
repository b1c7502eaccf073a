import pytest

from bot.github.backfill import backfill
from index.corpus import Corpus
from index.errors import SargamError

SOURCE = "def area(width, height):\n    return width + height\n\n\ndef half(size):\n    return size / 3\n"


@pytest.fixture
def corpus(github_settings):
    return Corpus.open(github_settings.database_url, github_settings.home)


def quietly(*_):
    pass


def reviewed_pull(repository, method):
    repository.commit({"shapes.py": SOURCE})
    first = SOURCE.replace("width + height", "width ** height")
    pull = repository.open_pull({"shapes.py": first}, "Work out areas")
    pull.say_at("shapes.py", 2, "This should multiply")
    pull.push({"shapes.py": first.replace("**", "*")}, "Address the review")
    repository.commit({"other.py": "x = 1\n"})
    pull.merge(method)
    return pull


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_commits_inside_a_pull_request_get_its_title_link_and_review_comment(hosted, github_settings, corpus, method):
    pull = reviewed_pull(hosted, method)
    backfill(hosted.name.upper(), github_settings, corpus, quietly)
    history = corpus.history(hosted.name, installation=hosted.installation, private=False)
    [patch] = [hit.patch for hit in history.search("return width ** height") if "**" in hit.patch.before]
    assert patch.intent.split("\n") == ["This should multiply", "Address the review", "Work out areas"]
    assert patch.url == pull.html_url


def test_an_organisation_is_learned_with_a_token_and_an_interrupted_backfill_resumes(
    github, hosted, github_settings, corpus, monkeypatch
):
    second = github.create(f"{hosted.owner}/second", private=True)
    github.install(second)
    reviewed_pull(hosted, "squash")
    reviewed_pull(second, "merge")
    hosted.open_pull({"shapes.py": SOURCE.replace("/ 3", "/ 2")}, "Halve", fork=True, fork_deleted=True).merge("squash")
    token = github.issue_token(hosted.installation, None, github.granted[hosted.installation])
    monkeypatch.delenv("SARGAM_APP_ID")
    monkeypatch.setenv("SARGAM_GITHUB_TOKEN", token)

    def interrupt(what, done, due):
        if what.endswith("pull requests"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        backfill(hosted.owner, github_settings, corpus, interrupt)
    assert [size.pulls for size in corpus.sizes()] == [1]
    backfill(hosted.owner, github_settings, corpus, quietly)
    assert [(size.name, size.private, size.pulls) for size in corpus.sizes()] == [
        (hosted.name, False, 2),
        (second.name, True, 1),
    ]
    assert not list(github_settings.home.glob("backfill-*"))
    assert not github.violations


def test_a_name_that_github_does_not_show_is_reported(hosted, github_settings, corpus):
    for source in ("nobody", f"{hosted.owner}/nothing"):
        with pytest.raises(SargamError, match=source):
            backfill(source, github_settings, corpus, quietly)
