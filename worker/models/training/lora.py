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
from worker.models.training.adaptation import Run, Trainable
from worker.models.training.split import PastFix, Split

_RATE = 5e-4
_HITS = 25
_LINES_ABOVE, _LINES_BELOW = 20, 8
_MOST_HELD_OUT = 50
_INFILL_SHARE = 0.25


class GeneratorLoss(nn.Module):
    def __init__(self, generator: PretrainedGenerator) -> None:
        super().__init__()
        self.generator, self.model = generator, generator.model

    def make_batch(self, examples: Sequence[tuple[Prompt, str]]) -> Batch:
        pairs = [self.generator.example(prompt, line) for prompt, line in examples]
        return {
            "tokens": padded([question + answer for question, answer in pairs]),
            "ends": torch.tensor([(len(question), len(question) + len(answer)) for question, answer in pairs]),
        }

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        rows = zip(batch["tokens"], batch["ends"].tolist(), strict=True)
        return {"line": torch.stack([self.generator.loss(t[:ask], t[ask:end]) for t, (ask, end) in rows]).mean()}


def earlier_patch(history: History, moments: Mapping[str, int], commit: Commit, line: str) -> str:
    """The nearest patch made before the commit. A fix that retrieved itself would only teach the model to copy."""
    patches = (hit.patch for hit in history.search(line, language="python", limit=_HITS))
    return next((patch_text(p) for p in patches if moments.get(p.commit, commit.moment) < commit.moment), "")


def generator_trainable(name: str, history: History, moments: Mapping[str, int], split: Split, run: Run) -> Trainable:
    """`moments` dates the commits of the repository whose history this is."""
    objective = GeneratorLoss(load_pretrained(name, run.device))
    adapted = adapter.attach(objective.model)

    def example(past: PastFix, rng: random.Random) -> tuple[Prompt, str]:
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

    def draw_batch(rng: random.Random) -> Batch:
        return objective.make_batch([example(past, rng) for past in rng.choices(split.training, k=run.batch)])

    def load(path: Path) -> GeneratorLoss:
        return GeneratorLoss(load_pretrained(name, run.device, path))

    def held_out(models: Sequence[GeneratorLoss]) -> list[list[Batch]]:
        examples = [example(past, random.Random(n)) for n, past in enumerate(split.held_out[:_MOST_HELD_OUT])]
        return [[model.make_batch([each]) for each in examples] for model in models]

    return Trainable("generator", objective, draw_batch, held_out, _RATE, load, partial(adapter.save, adapted, name))
