import multiprocessing
import os
import random
import signal
import threading
import time

import pytest
from sqlalchemy import select

from index import corpus as corpus_module
from index.adapt import Scope
from index.corpus import Corpus, PullRequest, ReviewComment
from index.errors import SargamError
from index.git import git
from index.languages import PYTHON
from index.schema import StoredHabits
from tests.index.histories import build, changes, contents, edited
from tests.repositories import AUTHOR, commit


def churn(clone, length=150):
    """A history that often undoes and redoes its own edits."""
    draw = random.Random(1)
    files = ({f"m{draw.randrange(12)}.py": f"value = step({draw.randrange(5)})\n"} for _ in range(length))
    return build(clone, [(f"Change {number}", each) for number, each in enumerate(files)])


def test_learning_again_adds_only_what_is_new(corpus, clone):
    commit(clone, {"a.py": "x = 1\n"})
    commit(clone, {"a.py": "x = 2\n"})
    history = corpus.history_of_clone(clone)
    assert (history.learn(clone).commits, history.learn(clone).commits) == (1, 0)
    commit(clone, {"a.py": "x = 3\n"})
    learned = history.learn(clone)
    assert (learned.commits, learned.patches) == (1, 1)


def test_the_newest_commits_can_be_learned_alone_and_the_rest_later(corpus, clone, monkeypatch):
    history = corpus.history_of_clone(churn(clone, 20))
    assert [history.learn(clone, newest=newest).commits for newest in (5, 5, 0)] == [5, 0, 14]
    listed, list_ancestry = [], corpus_module.list_ancestry
    monkeypatch.setattr(
        corpus_module, "list_ancestry", lambda *a, **k: listed.append(list_ancestry(*a, **k)) or listed[0]
    )
    assert history.learn(build(clone, [("One more", {"m0.py": "value = 0\n"})])).commits == 1
    assert len(listed[0].moments) == 1


def test_only_ancestors_of_the_head_are_learned(corpus, clone):
    corpus.history("a").learn(edited(clone, ("x = 1", "x = 2"), ("y = 1", "y = 2")), "HEAD~1")
    assert changes(corpus) == {("x = 1", "x = 2")}


def test_worktrees_share_their_clones_history(corpus, clone, tmp_path):
    corpus.history_of_clone(edited(clone, ("total = a - b", "total = a + b"))).learn(clone)
    git(clone, "worktree", "add", "-q", "--detach", str(tmp_path / "tree"))
    assert corpus.history_of_clone(tmp_path / "tree").search("total = a - b")


def test_a_stopped_ingest_keeps_the_newest_and_resumes(corpus, clone, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "_BATCH_COMMITS", 10)
    history, done = corpus.history_of_clone(churn(clone)), []
    learned = history.learn(clone, stop=lambda: sum(done) > 0, progress=lambda count, _: done.append(count))
    assert (learned.commits, learned.finished) == (10, False)
    assert any(git(clone, "rev-parse", "HEAD") in row for row in contents(corpus)[0])
    history.learn(clone)
    clean = Corpus.open(f"sqlite:///{tmp_path}/clean.db", tmp_path)
    clean.history("a").learn(clone)
    assert contents(corpus) == contents(clean)


def test_kill_9_and_a_rerun_give_the_same_database(corpus, database_url, sargam_home, clone, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "_BATCH_COMMITS", 3)
    churn(clone, 300)
    context, draw, killed = multiprocessing.get_context("fork"), random.Random(2), 0

    def ingest(underway):
        Corpus.open(database_url, sargam_home).history("a").learn(clone, progress=lambda n, _: n and underway.set())
        underway.set()

    for _ in range(6):
        process = context.Process(target=ingest, args=(underway := context.Event(),))
        process.start()
        assert underway.wait(30)
        time.sleep(draw.uniform(0, 0.02))
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        killed += process.exitcode == -signal.SIGKILL
    corpus.history("a").learn(clone)
    clean = Corpus.open(f"sqlite:///{tmp_path}/clean.db", tmp_path)
    clean.history("a").learn(clone)
    assert killed
    assert contents(corpus) == contents(clean)


def test_two_ingests_at_once_store_everything_once(corpus, clone, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_module, "_BATCH_COMMITS", 10)
    churn(clone)
    results = []
    threads = [threading.Thread(target=lambda: results.append(corpus.history("a").learn(clone))) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    clean = Corpus.open(f"sqlite:///{tmp_path}/clean.db", tmp_path)
    clean.history("a").learn(clone)
    assert len(results) == 2
    assert contents(corpus) == contents(clean)


@pytest.mark.parametrize("stepwise", [True, False])
def test_an_undone_patch_is_dropped_until_it_lands_again(corpus, clone, stepwise):
    history = corpus.history("a")
    for text in ("limit = 10", "limit = 99", "limit = 10"):
        commit(clone, {"a.py": f"{text}\n"})
        if stepwise:
            history.learn(clone)
    history.learn(clone)
    assert [hit.patch.after for hit in history.search("limit = 10")] == ["limit = 10"]
    commit(clone, {"a.py": "limit = 99\n"})
    history.learn(clone)
    assert changes(corpus) == {("limit = 10", "limit = 99")}


@pytest.mark.parametrize("stepwise", [True, False])
def test_a_revert_that_is_not_an_exact_undoing_also_drops_the_patch(corpus, clone, stepwise):
    commit(clone, {"a.py": "limit = 10\n"})
    bad = commit(clone, {"a.py": "limit = 99\n"})
    if stepwise:
        corpus.history("a").learn(clone)
    commit(clone, {"a.py": "limit = 11\n"}, f"Revert it\n\nThis reverts commit {bad}.")
    corpus.history("a").learn(clone)
    assert changes(corpus) == {("limit = 99", "limit = 11")}


def test_removing_an_added_method_or_restoring_a_signature_undoes_it(corpus, clone):
    start = "class A:\n    def f(self, a):\n        pass\n"
    changed = start.replace("a)", "a, b)") + "    def g(self):\n        return 1\n"
    corpus.history("a").learn(build(clone, [("Change", {"a.py": text}) for text in (start, changed, start)]))
    assert changes(corpus) == {("def f(self, a, b):", "def f(self, a):"), ("def g(self):\n        return 1", "")}


def test_rewritten_history_adds_no_duplicates(corpus, clone):
    commit(clone, {"a.py": "x = 1\n"})
    commit(clone, {"a.py": "x = 2\n"})
    corpus.history("a").learn(clone)
    git(clone, *AUTHOR, "commit", "-q", "--amend", "-m", "Reworded")
    git(clone, "reflog", "expire", "--expire=now", "--all")
    git(clone, "gc", "-q", "--prune=now")
    assert corpus.history("a").learn(clone).patches == 0
    assert corpus.sizes()[0].patches == 1


def test_a_shallow_clone_yields_more_once_deepened(corpus, clone, tmp_path):
    edited(clone, ("x = 1", "x = 2"), ("y = 1", "y = 2"))
    git(tmp_path, "clone", "-q", "--depth=2", clone.as_uri(), "shallow")
    corpus.history("a").learn(tmp_path / "shallow")
    assert changes(corpus) == {("y = 1", "y = 2")}
    git(tmp_path / "shallow", "fetch", "-q", "--unshallow")
    corpus.history("a").learn(tmp_path / "shallow")
    assert len(changes(corpus)) == 2


@pytest.mark.parametrize("style", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("branch_first", [True, False])
def test_commits_inside_a_pull_request_keep_their_review(corpus, clone, style, branch_first):
    commit(clone, {"a.py": "def price(n):\n    return n\n", "b.py": "x = 1\n"})
    git(clone, "checkout", "-qb", "topic")
    reviewed = commit(clone, {"a.py": "def price(n):\n    return n * rate - 1\n"}, "Apply the rate")
    head = commit(clone, {"a.py": "def price(n):\n    return n * rate\n"}, "Fix the test")
    git(clone, "checkout", "-q", "main")
    base = commit(clone, {"b.py": "x = 2\n"}, "Unrelated")
    steps = {
        "merge": ["merge", "topic"],
        "squash": ["merge", "--squash", "topic"],
        "rebase": ["cherry-pick", reviewed, head],
    }
    git(clone, *AUTHOR, *steps[style])
    merged = commit(clone, {}, "Rates (#7)") if style == "squash" else git(clone, "rev-parse", "HEAD")
    comment = ReviewComment("a.py", 2, reviewed, "Why subtract\none?", "https://example.com/7#r1")
    pull = PullRequest(7, "Rates", "https://example.com/7", head, base, merged, (comment,))
    history = corpus.history("a")
    if branch_first:
        history.learn(clone)
    history.learn_pull(clone, pull)
    history.learn(clone)
    [hit] = history.search(intent="why subtract one")
    assert (hit.patch.after, hit.patch.url) == ("    return n * rate", comment.url)
    assert hit.patch.intent == "Why subtract one?\nFix the test\nRates"
    assert [hit.patch.url for hit in history.search("x = 1", limit=1)] == [""]
    assert corpus.sizes()[0].patches == (4 if style == "squash" else 3)
    assert history.knows_pull(7)
    assert history.learn_pull(clone, pull).commits == 0


def test_forgetting_leaves_no_trace_and_spares_the_rest(corpus, clone, tmp_path, sargam_home):
    edited(clone, ("zanzibar = a - b", "zanzibar = a + b"))
    edited(tmp_path / "other", ("kept = 1", "kept = 2"))
    gone, sibling = corpus.history("acme/a", installation=1), corpus.history("acme/b", installation=1)
    gone.learn(clone)
    assert len(sibling.habits(PYTHON))
    corpus.history("acme/a", installation=2).learn(tmp_path / "other")
    assert corpus.forget("acme/a", installation=1) == ["acme/a"]
    assert not gone.search("zanzibar = a - b")
    assert not len(sibling.habits(PYTHON))
    with corpus.engine.connect() as connection:
        assert not connection.scalar(select(StoredHabits.size))
    assert changes(corpus) == {("kept = 1", "kept = 2")}
    assert len(list(sargam_home.glob("vectors/*/*.faiss"))) == 1
    if corpus.engine.name == "sqlite":
        folder = os.path.dirname(corpus.engine.url.database)
        assert not [name for name in os.listdir(folder) if b"zanzibar" in (tmp_path / folder / name).read_bytes()]
    with pytest.raises(SargamError, match="forgotten"):
        gone.learn(clone)
    assert corpus.forget(installation=1) == ["acme/b"]
    assert not sibling.search("kept = 1")


def test_opening_another_database_spares_this_ones_files(corpus, clone, sargam_home, tmp_path):
    corpus.history("a").learn(edited(clone, ("x = 1", "x = 2")))
    Corpus.open(f"sqlite:///{tmp_path}/other.db", sargam_home)
    assert list(sargam_home.glob("vectors/*/*.faiss"))


def test_a_clone_without_blobs_is_counted_and_fetches_nothing(corpus, clone, tmp_path):
    git(edited(clone, ("x = 1", "x = 2"), ("y = 1", "y = 2")), "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--bare", "--filter=blob:none", clone.as_uri(), "partial")
    corpus.history("a").learn(tmp_path / "partial")
    assert corpus.sizes()[0].skipped == {"missing object": 2}
    corpus.history("a").retry_missing()
    assert corpus.history("a").learn(clone).patches == 2
    assert not corpus.sizes()[0].skipped


def test_no_query_crosses_an_installation_or_leaks_private_code(corpus, tmp_path):
    """Random worlds, askers and queries. Every repository's names, literals, titles and paths carry its own mark."""
    draw = random.Random(3)
    marks = [f"mark{letter}" for letter in "abcdef"]
    for mark in marks:
        pairs = [
            ("total = count + 1", f"total = {mark}_call(count, '{mark}')"),
            ("start(job)\nfinish(job)", f"start(job)\n{mark}_log(job)\nfinish(job)"),
            (f"if {mark}:", f"if {mark}.{mark}_ok:"),
        ]
        edited(tmp_path / mark, *pairs, message=f"Fix the total for {mark}")
    allowed_seen = 0
    for _ in range(3):
        world = {mark: {"installation": draw.randrange(2), "private": draw.random() < 0.6} for mark in marks}
        for mark, place in world.items():
            corpus.history(mark, **place).learn(tmp_path / mark)
        for _ in range(25):
            if draw.random() < 0.2:
                flipped = draw.choice(marks)
                world[flipped]["private"] ^= True
                corpus.history(flipped, **world[flipped])
            asker, share = draw.choice(marks), draw.random() < 0.5
            history, me = corpus.history(asker, **world[asker], share_private=share), world[asker]
            allowed = {
                mark
                for mark, other in world.items()
                if other["installation"] == me["installation"]
                and (mark == asker or not other["private"] or (share and me["private"]))
            }
            target = draw.choice(marks)
            line, intent = draw.choice([("total = count + 1", ""), (f"if {target}:", ""), ("", f"total {target}")])
            answer = repr(history.search(line, intent=intent, limit=50))
            answer += repr(history.adapt("total = count + 1", Scope({"n": 1}), intent=intent, limit=20))
            answer += repr(history.insertions("start(task)", "finish(task)", Scope({"n": 1}), limit=20))
            seen = {mark for mark in marks if mark in answer}
            assert seen == allowed
            allowed_seen += len(seen - {asker})
        for installation in range(2):
            corpus.forget(installation=installation)
    assert allowed_seen
