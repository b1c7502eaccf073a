import random
import shutil

import pytest
import torch
from filelock import FileLock
from typer.testing import CliRunner

from bot.cli.app import app
from bot.cli.corpus import open_corpus
from index.corpus import clone_name
from index.errors import SargamError
from tests.repositories import commit
from tests.worker.models.generators import untrained
from tests.worker.models.network.test_storage import RELEASED
from worker.models.completer.sanar import Sanar
from worker.models.editor.levenshtein import Levenshtein
from worker.models.network import storage
from worker.models.network.context import Vocabulary
from worker.models.network.transformer import Shape
from worker.models.training import adaptation
from worker.models.training.split import read_split
from worker.models.weights import own_folder, trained


def sargam(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Sixty fixes of one kind, five in each commit."""
    root, rng = tmp_path_factory.mktemp("clone"), random.Random(0)
    names = [f"item_{rng.randrange(10**6)}" for _ in range(60)]

    def files(fixed):
        lines = (f"def get_{name}({name}):\n    return {name if n < fixed else None}\n" for n, name in enumerate(names))
        return {"shop.py": "\n".join(lines)}

    for fixed in range(0, 61, 5):
        commit(root, files(fixed), "Fix what is returned")
    return root


@pytest.fixture(autouse=True)
def untrained_weights_are_shipped(tmp_path, monkeypatch):
    """Small networks stand in for the real ones, which take a second for each step."""
    vocabulary = Vocabulary.common([["def return None ( ) :"]], 30)
    shape = Shape(width=32, heads=2, hidden=32, encoder_layers=1, decoder_layers=1, window=32)
    for name, kind in (("editor", Levenshtein), ("completer", Sanar)):
        storage.save(kind(vocabulary, shape), tmp_path / name)
    monkeypatch.setattr(adaptation, "shipped", lambda model: tmp_path / model)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def own(clone, model):
    _, corpus = open_corpus()
    return trained((folder := corpus.folder_of(clone_name(clone))) and own_folder(folder), model)


def test_held_out_fixes_are_newer_than_everything_trained_on(clone):
    split = read_split(clone)
    assert (len(split.training), len(split.held_out)) == (45, 15)
    seen = {line for lines in split.code.files for line in lines}
    assert all(past.fix.line.text in seen for past in split.training)
    assert not any(past.fix.line.text in seen for past in split.held_out)


def test_new_weights_are_kept_only_while_they_win(clone):
    assert sargam("train", clone, "--steps", 20, "--batch", 4).count("using the new weights") == 2
    better = own(clone, "editor").read_bytes()
    assert "keeping the old weights" in sargam("train", clone, "--only", "editor", "--steps", 1, "--batch", 4)
    assert own(clone, "editor").read_bytes() == better


def test_weights_of_another_size_and_vocabulary_are_judged_and_replaced(clone, tmp_path):
    shape = Shape(width=32, heads=2, hidden=32, encoder_layers=1, decoder_layers=1, window=48)
    for name, kind in (("editor", Levenshtein), ("completer", Sanar)):
        storage.save(kind(Vocabulary.common([["def return None ( ) : if else x y"]], 30), shape), tmp_path / name)
    _, corpus = open_corpus()
    shutil.copytree(RELEASED, own_folder(corpus.history_of_clone(clone).folder))
    assert sargam("train", clone, "--steps", 20, "--batch", 4).count("using the new weights") == 2
    assert storage.load(Levenshtein, own(clone, "editor")).shape == shape


def test_weights_serve_only_their_own_repository_and_are_forgotten_with_it(clone, tmp_path, sargam_home):
    other = tmp_path / "other"
    commit(other, {"shop.py": "x = 1\n"})
    sargam("ingest", other)
    published = sargam("complete", f"{other}/shop.py:2")
    sargam("train", clone, "--only", "completer", "--steps", 5, "--batch", 4)
    assert sargam("complete", f"{other}/shop.py:2") == published

    own(clone, "completer").write_bytes(b"")
    with pytest.raises(SargamError, match="damaged"):
        sargam("complete", f"{clone}/shop.py:2")
    sargam("forget", clone)
    assert not list(sargam_home.rglob("*.safetensors"))


def test_the_generator_is_adapted_when_asked_for(clone, tmp_path, monkeypatch):
    monkeypatch.setenv("SARGAM_MODEL", untrained("causal", tmp_path / "base")[0])
    assert "using the new weights" in sargam("train", clone, "--only", "generator", "--steps", 10)
    assert "keeping the old weights" in sargam("train", clone, "--only", "generator", "--steps", 1)
    assert own(clone, "generator")


def test_two_runs_on_one_repository_do_not_overlap(clone):
    _, corpus = open_corpus()
    corpus.history_of_clone(clone)
    lock = FileLock(own_folder(corpus.folder_of(clone_name(clone))) / "training.lock")
    with lock, pytest.raises(SargamError, match="another `sargam train`"):
        sargam("train", clone)


def test_a_gpu_that_runs_out_of_memory_gets_advice(clone, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Levenshtein, "forward", exhausted)
    with pytest.raises(SargamError, match="smaller --batch"):
        sargam("train", clone)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "too little history"),
        (["--only", "generator"], "only a local generator"),
        (["--repository", "acme/shop"], "holds nothing of acme/shop"),
    ],
)
def test_refuses_what_it_cannot_train(tmp_path, words, message):
    commit(tmp_path / "young", {"shop.py": "x = 1\n"})
    with pytest.raises(SargamError, match=message):
        sargam("train", tmp_path / "young", *words)
