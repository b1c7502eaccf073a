from pathlib import Path

import pytest
import torch

from index.errors import SargamError
from worker.models.completer import Completer, Gap
from worker.models.completer.sanar import Sanar
from worker.models.editor import Draft, Editor
from worker.models.editor.levenshtein import Levenshtein
from worker.models.network import storage
from worker.models.weights import shipped

RELEASED = Path(__file__).parent / "released"
"""Tiny untrained networks, as the code at 7f07059 saved them."""


def test_weights_saved_by_the_released_version_give_the_answers_that_they_gave_there():
    editor = Editor.load(RELEASED / "editor.safetensors")
    ((edit, _),) = editor.refine([Draft("def f(a):", "return None", "", "return None")], 2)
    assert edit == (": return def:", pytest.approx(3.641e-14, rel=1e-2, abs=0))
    ((line, _),) = Completer.load(RELEASED / "completer.safetensors").complete([Gap("def f(a):", "")], 2)
    assert line[1] == pytest.approx(3.799e-32, rel=1e-2, abs=0)


def test_a_saved_network_comes_back_with_its_shape_and_vocabulary(tiny, tmp_path):
    network = Levenshtein(*tiny)
    storage.save(network, tmp_path / "editor.safetensors")
    loaded = storage.load(Levenshtein, tmp_path / "editor.safetensors")
    assert (loaded.shape, loaded.vocabulary.words) == (network.shape, network.vocabulary.words)
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, tiny: path.unlink(),
        lambda path, tiny: path.write_bytes(b""),
        lambda path, tiny: path.write_bytes(path.read_bytes()[:-100]),
        lambda path, tiny: path.write_bytes(path.read_bytes()[:-100] + bytes(100)),
        lambda path, tiny: storage.save(Sanar(*tiny), path),
    ],
    ids=["missing", "empty", "cut short", "overwritten", "another model's"],
)
def test_a_damaged_file_is_named(tiny, tmp_path, damage):
    path = tmp_path / "editor.safetensors"
    storage.save(Levenshtein(*tiny), path)
    damage(path, tiny)
    with pytest.raises(SargamError, match=f"{path} are missing or damaged"):
        Editor.load(path)


@pytest.mark.parametrize("model", ["editor", "completer"])
def test_shipped_weights_are_at_most_16_megabytes(model):
    assert shipped(model).stat().st_size <= 16_000_000
