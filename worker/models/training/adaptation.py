"""Trains a model further on one repository, and keeps the result only if it does better on held-out fixes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from index.errors import SargamError
from worker.models.completer.sanar import Sanar
from worker.models.editor.levenshtein import Levenshtein
from worker.models.network import storage
from worker.models.network.context import UNKNOWN
from worker.models.network.transformer import Batch
from worker.models.training.drafts import can_write, draw_drafts, fix_batch
from worker.models.training.gaps import draw_gaps, gap_batch
from worker.models.training.loop import DrawBatch, Plan, evaluate, fit
from worker.models.training.mistakes import with_mistakes
from worker.models.training.split import Split
from worker.models.weights import Model, shipped, trained, weights_file

_RATE = 2e-4
_REAL_SHARE = 0.5
# After this many passes a network starts to memorise the fixes, so planted bugs make up the rest.
_MOST_EPOCHS = 4
_SEARCHED = 1000
_WORKERS = 4


@dataclass(frozen=True)
class Run:
    folder: Path
    device: str
    steps: int
    batch: int
    seed: int
    progress: Callable[[int, float], None] = lambda step, share: None


@dataclass(frozen=True)
class Trainable:
    """A model with what it trains on, and how its weights are read and written."""

    name: Model
    model: nn.Module
    draw_batch: DrawBatch
    held_out: Callable[[Sequence[Any]], Sequence[Sequence[Batch]]]
    """For each of some models, one batch for each held-out fix that all of them can write."""
    rate: float
    load: Callable[[Path], nn.Module]
    save: Callable[[Path], None]


@dataclass(frozen=True)
class Comparison:
    """Losses are in nats for each held-out fix."""

    fixes: int
    old_loss: float
    new_loss: float

    @property
    def won(self) -> bool:
        return self.new_loss < self.old_loss


def editor_trainable(split: Split, run: Run) -> Trainable:
    load = partial(storage.load, Levenshtein, device=run.device)
    network = load(shipped("editor"))
    fixes = [with_mistakes(past.fix) if n < _SEARCHED else past.fix for n, past in enumerate(split.training)]
    share = min(_REAL_SHARE, _MOST_EPOCHS * len(fixes) / (run.steps * run.batch))
    draw_batch = partial(draw_drafts, network, split.code, fixes, share, run.batch)

    def held_out(networks: Sequence[Levenshtein]) -> list[list[Batch]]:
        fair = [past.fix for past in split.held_out if all(can_write(each, past.fix) for each in networks)]
        return [[fix_batch(each, [fix]) for fix in fair] for each in networks]

    return Trainable("editor", network, draw_batch, held_out, _RATE, load, partial(storage.save, network))


def completer_trainable(split: Split, run: Run) -> Trainable:
    load = partial(storage.load, Sanar, device=run.device)
    network = load(shipped("completer"))

    def held_out(networks: Sequence[Sanar]) -> list[list[Batch]]:
        batches = ([gap_batch(each, [past.fix.line]) for each in networks] for past in split.held_out)
        # Predicting that a token is unknown is easy, which would favour the network with the smaller vocabulary.
        fair = [row for row in batches if len({int((batch["target"] == UNKNOWN).sum()) for batch in row}) == 1]
        return [[row[at] for row in fair] for at in range(len(networks))]

    draw_batch = partial(draw_gaps, network, split.code, run.batch)
    return Trainable("completer", network, draw_batch, held_out, _RATE, load, partial(storage.save, network))


def adapt(prepare: Callable[[Split, Run], Trainable], split: Split, run: Run) -> Comparison:
    """Training always starts from the published weights, and must beat whichever are in use."""
    torch.manual_seed(run.seed)
    try:
        return _adapt(prepare(split, run), split, run)
    except torch.OutOfMemoryError:
        raise SargamError("the GPU has too little free memory; give a smaller --batch, or --device cpu") from None


def _adapt(trainable: Trainable, split: Split, run: Run) -> Comparison:
    # Weights from an earlier release have their own vocabulary and window, so each model gets its own batches.
    in_use = trained(run.folder, trainable.name)
    old = trainable.load(in_use) if in_use else trainable.model
    old_batches, new_batches = trainable.held_out([old, trainable.model])
    if not new_batches:
        raise SargamError(
            f"the {trainable.name} could write none of the newest fixes, so nothing can judge its training"
        )
    old_loss = _loss(old, old_batches)
    del old

    run.folder.mkdir(parents=True, exist_ok=True)
    # The size tells a checkpoint of this model from one of an earlier release's, or of another generator.
    size = sum(parameter.numel() for parameter in trainable.model.parameters())
    checkpoint = run.folder / f"{trainable.name}-{size}-{split.head[:12]}-{run.seed}-{run.steps}-{run.batch}.checkpoint"
    for stale in set(run.folder.glob(f"{trainable.name}-*")) - {checkpoint}:
        stale.unlink()
    optimiser = torch.optim.AdamW([parameter for parameter in trainable.model.parameters() if parameter.requires_grad])
    # The generator's batches come from the database, whose connections a forked worker must not share.
    workers = _WORKERS if run.device == "cuda" and trainable.name != "generator" else 0
    plan = Plan(run.steps, trainable.rate, seed=run.seed, workers=workers, checkpoint=checkpoint)
    fit(trainable.model, [optimiser], trainable.draw_batch, plan, run.progress)

    comparison = Comparison(len(new_batches), old_loss, _loss(trainable.model, new_batches))
    if comparison.won:
        trainable.save(weights_file(run.folder, trainable.name))
    checkpoint.unlink(missing_ok=True)
    return comparison


def _loss(model: nn.Module, held_out: Sequence[Batch]) -> float:
    return math.fsum(evaluate(model, held_out).values())
