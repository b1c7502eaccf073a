"""Trains a model further on one repository, and keeps the result only if it does better on held-out fixes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import nn

from index.errors import SargamError
from worker.models.completer.sanar import Sanar
from worker.models.editor.levenshtein import Levenshtein
from worker.models.network import storage
from worker.models.network.transformer import Batch
from worker.models.training.drafts import draw_drafts, fix_lesson, within_reach
from worker.models.training.gaps import draw_gaps, gap_lesson
from worker.models.training.loop import Lessons, Plan, assess, fit
from worker.models.training.material import Material
from worker.models.training.mistakes import with_mistakes
from worker.models.weights import Model, shipped, trained, weights_file

_RATE = 2e-4
_REAL_SHARE = 0.5
# Past this many showings a network starts to learn a fix by heart, so planted bugs make up the rest.
_SHOWINGS = 4
_SEARCHED = 1000


@dataclass(frozen=True)
class Run:
    folder: Path
    device: str
    steps: int
    batch: int
    seed: int
    progress: Callable[[int, float], None] = lambda step, share: None


@dataclass(frozen=True)
class Pupil:
    """A model made ready to learn. `exam` is one batch for each held-out fix."""

    name: Model
    model: nn.Module
    lessons: Lessons
    exam: Sequence[Batch]
    rate: float
    load: Callable[[Path], nn.Module]
    save: Callable[[Path], None]


@dataclass(frozen=True)
class Verdict:
    """Losses are in nats for each held-out fix."""

    fixes: int
    old_loss: float
    new_loss: float

    @property
    def won(self) -> bool:
        return self.new_loss < self.old_loss


def editor_pupil(material: Material, run: Run) -> Pupil:
    load = partial(storage.load, Levenshtein, device=run.device)
    network = load(shipped("editor"))
    fixes = [with_mistakes(past.fix) if n < _SEARCHED else past.fix for n, past in enumerate(material.training)]
    share = min(_REAL_SHARE, _SHOWINGS * len(fixes) / (run.steps * run.batch))
    lessons = partial(draw_drafts, network, material.code, fixes, share, run.batch)
    exam = [fix_lesson(network, [past.fix]) for past in material.held_out if within_reach(network, past.fix)]
    return Pupil("editor", network, lessons, exam, _RATE, load, partial(storage.save, network))


def completer_pupil(material: Material, run: Run) -> Pupil:
    load = partial(storage.load, Sanar, device=run.device)
    network = load(shipped("completer"))
    exam = [gap_lesson(network, [past.fix.line]) for past in material.held_out]
    lessons = partial(draw_gaps, network, material.code, run.batch)
    return Pupil("completer", network, lessons, exam, _RATE, load, partial(storage.save, network))


def adapt(enrol: Callable[[Material, Run], Pupil], material: Material, run: Run) -> Verdict:
    """Training always starts from the published weights, and must beat whichever are in use."""
    torch.manual_seed(run.seed)
    try:
        return _adapt(enrol(material, run), material, run)
    except torch.OutOfMemoryError:
        raise SargamError("the GPU has too little free memory; give a smaller --batch, or --device cpu") from None


def _adapt(pupil: Pupil, material: Material, run: Run) -> Verdict:
    if not pupil.exam:
        raise SargamError(f"the {pupil.name} could write none of the newest fixes, so nothing can judge its training")
    in_use = trained(run.folder, pupil.name)
    old_loss = _loss(pupil.load(in_use) if in_use else pupil.model, pupil.exam)

    run.folder.mkdir(parents=True, exist_ok=True)
    checkpoint = run.folder / f"{pupil.name}-{material.head[:12]}-{run.seed}-{run.steps}-{run.batch}.checkpoint"
    for stale in set(run.folder.glob(f"{pupil.name}-*")) - {checkpoint}:
        stale.unlink()
    optimiser = torch.optim.AdamW([parameter for parameter in pupil.model.parameters() if parameter.requires_grad])
    plan = Plan(run.steps, pupil.rate, seed=run.seed, workers=4 * (run.device != "cpu"), checkpoint=checkpoint)
    fit(pupil.model, [optimiser], pupil.lessons, plan, run.progress)

    verdict = Verdict(len(pupil.exam), old_loss, _loss(pupil.model, pupil.exam))
    if verdict.won:
        pupil.save(weights_file(run.folder, pupil.name))
    checkpoint.unlink(missing_ok=True)
    return verdict


def _loss(model: nn.Module, exam: Sequence[Batch]) -> float:
    return math.fsum(assess(model, exam).values())
