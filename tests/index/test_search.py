import shutil
import string

import faiss
import pytest

from index.corpus import EVERYTHING, Corpus
from index.errors import SargamError
from index.search import vectors
from tests.index.histories import build, edited

PAIRS = [
    ("timeout = options['timeout']", "timeout = options.get('timeout')"),
    ("while low < high:", "while low <= high:"),
]


@pytest.fixture
def history(corpus, clone):
    edited(clone, PAIRS[0], message="Tolerate missing settings")
    build(clone, [("Start", {"s.py": "def bisect(a):\n    while low < high:\n"})])
    build(clone, [("Fix the off-by-one", {"s.py": "def bisect(a):\n    while low <= high:\n"})])
    found = corpus.history("a")
    found.learn(clone)
    return found


def afters(hits):
    return [hit.patch.after.strip() for hit in hits]


def test_search_by_line_function_intent_and_language(history):
    assert afters(history.search("delay = options['delay']")) == [PAIRS[0][1]]
    assert afters(history.search(intent="a Missing setting")) == [PAIRS[0][1]]
    assert afters(history.search(function="def bisect(items):\n    pass")) == [PAIRS[1][1]]
    assert history.search("while low < high:", language="python")
    assert not history.search("while low < high:", language="java")


def test_a_function_finds_and_orders_the_patches_to_ones_like_it(corpus, clone):
    bodies = ["def f(order):\n    tax = order.rate * order.price", "def f(stream):\n    chunk = stream.read(size)"]
    pairs = [(f"{body}\n    return n - 1", f"{body}\n    return n - {2 + k}") for k, body in enumerate(bodies)]
    history = corpus.history("a")
    history.learn(edited(clone, *pairs))
    for before, _ in pairs:
        asked = before.replace("f(", "other(")
        for hits in (history.search("return n - 1", asked), corpus.find(EVERYTHING, asked, None, 5)):
            assert hits[0].patch.function_source == before
            assert hits[0].score > hits[1].score
    assert not history.search(function="def zebra():\n    yield quantum")


def test_a_query_that_matches_nothing_returns_nothing(history):
    for text in ("zebra quantum", "", "  ", "the", "%_'\";--", "\ud800"):
        assert history.search(text) == history.search(intent=text) == []


def test_another_workers_patch_is_searchable_at_once(history, database_url, tmp_path, clone):
    other = Corpus.open(database_url, tmp_path).history("a")
    assert not other.search("colour = palette[0]")
    history.learn(build(clone, [("Start", {"c.py": "colour = palette[0]\n"}), ("Fix", {"c.py": "colour = None\n"})]))
    assert afters(other.search("colour = palette[0]", limit=1)) == ["colour = None"]


@pytest.mark.parametrize(
    "harm", [None, lambda data: b"", lambda data: data[:300], lambda data: data[:99] + bytes(900) + data[999:]]
)
def test_a_missing_or_damaged_index_is_rebuilt(history, database_url, sargam_home, harm):
    expected = history.search(PAIRS[1][0])
    [path] = sargam_home.glob("vectors/*/*.faiss")
    sound = path.read_bytes()
    path.write_bytes(harm(sound)) if harm else shutil.rmtree(path.parent)
    assert Corpus.open(database_url, sargam_home).history("a").search(PAIRS[1][0]) == expected
    assert path.read_bytes() == sound


def test_an_index_from_before_a_restored_backup_is_rebuilt(tmp_path, sargam_home):
    def opened():
        return Corpus.open(f"sqlite:///{tmp_path}/db", sargam_home)

    corpus = opened()
    corpus.history("a")
    corpus.engine.dispose()
    backup = (tmp_path / "db").read_bytes()
    for number, pair in enumerate(PAIRS):
        (tmp_path / "db").write_bytes(backup)
        corpus = opened()
        corpus.history("a").learn(edited(tmp_path / str(number), pair))
        assert corpus.history("a").search(pair[0])[0].score > 0.9
        corpus.engine.dispose()


def test_a_large_index_turns_approximate_and_still_finds_the_line(
    corpus, database_url, sargam_home, clone, monkeypatch
):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 1000)
    lines = [f"item{n} = load{n % 37}(part{n % 11})" for n in range(1200)]
    files = [{f"m{k}.py": "".join(f"{line}{end}\n" for line in lines[k::4]) for k in range(4)} for end in ("", " + 1")]
    corpus.history("a").learn(build(clone, [("Change", each) for each in files]))
    [path] = sargam_home.glob("vectors/*/*.faiss")
    assert isinstance(faiss.read_index(str(path)), faiss.IndexRefine)
    history = Corpus.open(database_url, sargam_home).history("a")
    assert [history.search(line)[0].patch.before for line in lines[::100]] == lines[::100]


def test_another_encoder_embeds_afresh_and_apart(history, database_url, sargam_home, tmp_path, monkeypatch):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.printable, *(f"##{c}" for c in string.ascii_lowercase)]
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(tmp_path / "model")
    config = BertConfig(
        vocab_size=len(words), hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    monkeypatch.setenv("SARGAM_ENCODER", str(tmp_path / "model"))
    for seed in range(2):
        torch.manual_seed(seed)
        BertModel(config).save_pretrained(tmp_path / "model")
        [hit] = Corpus.open(database_url, sargam_home).history("a").search(PAIRS[1][0], limit=1)
        assert hit.score == pytest.approx(1, abs=1e-4)
    assert len(list(sargam_home.glob("vectors/*/*.faiss"))) == 3
    monkeypatch.setenv("SARGAM_ENCODER", str(tmp_path))
    with pytest.raises(SargamError, match="SARGAM_ENCODER"):
        Corpus.open(database_url, sargam_home).history("a").search("x")
