from dataclasses import replace

import pytest
import torch

from index.corpus import Corpus
from index.errors import SargamError
from index.history import list_commits, read_history
from tests.repositories import commit
from tests.worker.models.generators import untrained
from worker.models.generator import adapter, loading
from worker.models.generator.loading import load_generator, load_pretrained
from worker.models.generator.prompt import Prompt
from worker.models.training.loop import Plan, fit
from worker.models.training.lora import GeneratorLoss, earlier_patch

PROMPT = Prompt("rewrite", "def f(a):", "\treturn b", "x = 1")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize(
    ("kind", "style"),
    [("causal", "rewrite"), ("with marks", "infill"), ("encoder-decoder", "rewrite"), ("encoder-decoder", "infill")],
)
def test_an_adapter_learns_a_line_and_serves_only_the_model_that_it_was_made_for(tmp_path, monkeypatch, kind, style):
    if DEVICE == "cpu":
        # At this size bfloat16 is the slower.
        monkeypatch.setattr(loading, "quickest_float", lambda _: torch.float32)
    name, _ = untrained(kind, tmp_path / "base")
    prompt, path = replace(PROMPT, style=style), tmp_path / "generator.safetensors"
    objective = GeneratorLoss(load_pretrained(name, DEVICE))
    adapted, batch = adapter.attach(objective.model), objective.make_batch([(prompt, "f(a)")])
    fit(objective, [torch.optim.AdamW(objective.parameters())], lambda _: batch, Plan(steps=70, rate=1.5e-2))

    adapter.save(adapted, name, path)
    taught = load_generator(name, DEVICE, path)
    assert taught.lines(prompt, 2)[0][0] == "f(a)"
    (_, wrong), (_, right) = taught.score(prompt, ["f(b)", "f(a)"])
    assert right > 2 * wrong
    adapter.save(adapted, "another/model", path)
    assert "f(a)" not in dict(load_pretrained(name, DEVICE, path).lines(prompt, 2))
    path.write_bytes(b"nonsense")
    with pytest.raises(SargamError, match="damaged"):
        load_pretrained(name, DEVICE, path)


def test_a_model_with_the_marks_is_asked_to_fill_in_the_middle(tmp_path):
    name, tokenizer = untrained("with marks", tmp_path)
    question, _ = load_pretrained(name, "cpu").example(replace(PROMPT, style="infill", failure="NameError"), "pass")
    expected = "<|fim_prefix|># NameError\ndef f(a):\n\t<|fim_suffix|>\nx = 1\n<|fim_middle|>"
    assert question == tokenizer.encode(expected, add_special_tokens=False)


def test_a_patch_retrieves_neither_itself_nor_its_future(tmp_path):
    clone, names = tmp_path / "clone", ["first", "second", "third"]
    commit(clone, {f"{name}.py": f"if {name} < limit:\n    pass\n" for name in names})
    for name in names:
        commit(clone, {f"{name}.py": f"if {name} <= limit:\n    pass\n"})
    history = Corpus.open(f"sqlite:///{tmp_path}/corpus.db", tmp_path).history_of_clone(clone)
    history.learn(clone)
    _, second, first = read_history(clone)
    moments = list_commits(clone, "HEAD")
    assert earlier_patch(history, moments, first, "if first < limit:") == ""
    assert earlier_patch(history, moments, second, "if second < limit:") == "-if first < limit:\n+if first <= limit:"
