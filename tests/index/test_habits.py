from index import habits
from index.corpus import Corpus
from index.languages import PYTHON
from tests.index.histories import build, edited


def rights(history, left):
    prediction = history.habits(PYTHON).predict(left, (), 1)
    return prediction.rights if prediction else []


def test_one_process_counts_for_the_next(corpus, database_url, sargam_home, clone, monkeypatch):
    corpus.history("a").learn(edited(clone, ("if a < b:", "if a <= b:")))
    assert rights(corpus.history("a"), "<") == ["<="]
    monkeypatch.delattr(habits, "mine")
    assert rights(Corpus.open(database_url, sargam_home).history("a"), "<") == ["<="]


def test_an_old_fix_counts_beside_the_latest_edits(sargam_home, clone, monkeypatch):
    monkeypatch.setitem(habits._MOST, "line", 1)
    edited(clone, ("if a < b:", "if a <= b:"), message="Fix the bound")
    edited(clone, ("if c < d:", "if c == d:"), ("if e < f:", "if e > f:"), message="Rework")
    history = Corpus.open(f"sqlite:///{sargam_home}/db", sargam_home).history("a")
    history.learn(clone)
    assert sorted(rights(history, "<")) == ["<=", ">"]


def test_a_revert_is_uncounted_at_once(sargam_home, clone):
    history = Corpus.open(f"sqlite:///{sargam_home}/db", sargam_home).history("a")
    history.learn(edited(clone, ("if a < b:", "if a <= b:")))
    assert rights(history, "<") == ["<="]
    [hit] = history.search("if a < b:")
    history.learn(build(clone, [(f"Revert\n\nThis reverts commit {hit.patch.commit}.", {})]))
    assert rights(history, "<") == []
