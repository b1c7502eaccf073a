"""Fine-tunes the generator with LoRA on search-augmented prompts, as the SarGaM paper does in full."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from index.corpus import History
from index.history import Commit
from index.store import subject
from worker.models.generator import adapter
from worker.models.generator.loading import load_pretrained
from worker.models.generator.pretrained import PretrainedGenerator
from worker.models.generator.prompt import Prompt, patch_text
from worker.models.network.transformer import Batch, padded
from worker.models.training.adaptation import Pupil, Run
from worker.models.training.material import Material, Past

_RATE = 5e-4
_HITS = 25
_LINES_ABOVE, _LINES_BELOW = 20, 8
_EXAM = 50
_INFILL_SHARE = 0.25


class Learner(nn.Module):
    def __init__(self, generator: PretrainedGenerator) -> None:
        super().__init__()
        self.generator, self.model = generator, generator.model

    def lesson(self, examples: Sequence[tuple[Prompt, str]]) -> Batch:
        pairs = [self.generator.example(prompt, line) for prompt, line in examples]
        return {
            "tokens": padded([question + answer for question, answer in pairs]),
            "ends": torch.tensor([(len(question), len(question) + len(answer)) for question, answer in pairs]),
        }

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rows = zip(batch["tokens"], batch["ends"].tolist(), strict=True)
        return {"line": torch.stack([self.generator.surprise(t[:ask], t[ask:end]) for t, (ask, end) in rows]).mean()}


def earlier_patch(history: History, moments: Mapping[str, int], commit: Commit, line: str) -> str:
    """The nearest patch made before the commit. A fix that retrieved itself would only teach the model to copy."""
    patches = (hit.patch for hit in history.search(line, language="python", limit=_HITS))
    return next((patch_text(p) for p in patches if moments.get(p.commit, commit.moment) < commit.moment), "")


def generator_pupil(name: str, history: History, moments: Mapping[str, int], material: Material, run: Run) -> Pupil:
    """`moments` dates the commits of the repository whose history this is."""
    learner = Learner(load_pretrained(name, run.device))
    adapted = adapter.attach(learner.model)

    def example(past: Past, rng: random.Random) -> tuple[Prompt, str]:
        line = past.fix.line
        prompt = Prompt(
            "infill" if rng.random() < _INFILL_SHARE else "rewrite",
            "\n".join(line.above[-_LINES_ABOVE:]),
            past.fix.bug,
            "\n".join(line.below[:_LINES_BELOW]),
            patch=earlier_patch(history, moments, past.commit, past.fix.bug.strip()),
            # Most repairs have no reviewer's words to go by.
            intent=rng.choice(("", subject(past.commit))),
        )
        return prompt, line.text.strip()

    def lessons(rng: random.Random) -> Batch:
        return learner.lesson([example(past, rng) for past in rng.choices(material.training, k=run.batch)])

    def load(path: Path) -> Learner:
        return Learner(load_pretrained(name, run.device, path))

    exam = [learner.lesson([example(past, random.Random(n))]) for n, past in enumerate(material.held_out[:_EXAM])]
    return Pupil("generator", learner, lessons, exam, _RATE, load, partial(adapter.save, adapted, name))
