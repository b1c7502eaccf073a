"""What differs on a GPU. The tests of `sargam train`, LoRA and the search also use one, where there is one."""

from dataclasses import asdict

import pytest
import torch

from tests.worker.models.generators import untrained
from worker.models.completer import Completer, Gap
from worker.models.editor import Draft, Editor
from worker.models.generator.loading import load_generator, load_pretrained
from worker.models.generator.prompt import Prompt
from worker.models.host import Models

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

ABOVE, LINE = "def area(width, height):\n    if width < 0:", "        return width * width"
DRAFT, GAP, PROMPT = Draft(ABOVE, LINE, "", LINE), Gap(ABOVE, ""), Prompt("rewrite", ABOVE, LINE, "")


def test_the_small_models_answer_as_on_a_cpu():
    edits, lines = {}, {}
    for device in ("cpu", "cuda"):
        edits[device] = dict(Editor.load(device=device).refine([DRAFT])[0])
        lines[device] = dict(Completer.load(device=device).complete([GAP])[0])
    assert edits["cuda"] == pytest.approx(edits["cpu"], rel=1e-2)
    assert lines["cuda"] == pytest.approx(lines["cpu"], rel=1e-2)


@pytest.mark.parametrize("kind", ["causal", "encoder-decoder"])
def test_a_generator_in_sixteen_bits_scores_nearly_as_on_a_cpu(tmp_path, kind):
    name, _ = untrained(kind, tmp_path)
    lines = ["a", "ab", "b"]
    expected = dict(load_pretrained(name, "cpu").score(PROMPT, lines))
    assert dict(load_generator(name, "cuda").score(PROMPT, lines)) == pytest.approx(expected, rel=0.3, abs=0)


def test_the_models_process_gives_four_times_as_many_lines(tmp_path):
    with Models(untrained("encoder-decoder", tmp_path)[0], tmp_path) as models:
        models.start()
        for model, item in (("editor", DRAFT), ("completer", GAP)):
            (lines,) = models.ask(model, [asdict(item)], 1, None, lambda: None)
            assert len(lines) == 4
        (lines,) = models.ask("generator", [asdict(PROMPT)], 1, None, lambda: None)
        assert len(lines) <= 4
