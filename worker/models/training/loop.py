"""The training loop of every model: seeded and resumable."""

import gc
import math
import pickle
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from index.errors import SargamError
from worker.models.network.transformer import Batch
from worker.models.processor import has_bfloat16

DrawBatch = Callable[[random.Random], Batch]
_WARM_UP, _DECAY = 0.05, 0.7
_CHECKPOINT_SECONDS = 30


@dataclass(frozen=True)
class Plan:
    steps: int
    rate: float
    seed: int = 0
    workers: int = 0
    checkpoint: Path | None = None
    large_batches: bool = False
    """Whether to use bfloat16 on a CPU too, where small batches gain nothing from it."""
    seconds: float = math.inf
    """A run that would take longer makes fewer steps, and still ends with its learning rate at zero."""


class _Steps(Dataset[Batch]):
    """A batch depends only on the seed and the step, so a resumed run sees what an unbroken one would."""

    def __init__(self, draw_batch: DrawBatch, seed: int) -> None:
        self.draw_batch, self.seed = draw_batch, seed

    def __getitem__(self, step: int) -> Batch:
        return self.draw_batch(random.Random(f"{self.seed} {step}"))


def fit(
    model: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    draw_batch: DrawBatch,
    plan: Plan,
    progress: Callable[[int, float], None] = lambda step, share: None,
) -> None:
    """Trains a model whose `forward` gives named losses. `progress` hears of each step and the share that is done."""
    learned = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    device = next(model.parameters()).device
    first = _resume(plan.checkpoint, model, optimisers)
    batches = DataLoader(
        _Steps(draw_batch, plan.seed),
        batch_size=None,
        sampler=range(first, plan.steps),
        num_workers=plan.workers,
        pin_memory=device.type == "cuda",
        # Python's default, a fork server, would have to pickle the examples and the network for each worker.
        multiprocessing_context="fork" if plan.workers else None,
        # Collecting would touch, and so copy, every page of the examples that a forked worker shares.
        worker_init_fn=lambda _: gc.disable(),
    )
    saved = started = time.monotonic()
    for step, batch in enumerate(batches, first):
        share = max((step + 0.5) / plan.steps, (time.monotonic() - started) / plan.seconds)
        if share >= 1:
            break
        torch.manual_seed(plan.seed * 1_000_003 + step)
        model.train()
        torch.stack(list(_losses(model, batch, device, plan.large_batches).values())).sum().backward()
        nn.utils.clip_grad_norm_(learned.values(), 10.0)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = plan.rate * min(share / _WARM_UP, 1, (1 - share) / _DECAY)
            optimiser.step()
            optimiser.zero_grad()
        if plan.checkpoint and time.monotonic() - saved >= _CHECKPOINT_SECONDS:
            saved = time.monotonic()
            partial = plan.checkpoint.with_suffix(".partial")
            torch.save((step + 1, learned, [each.state_dict() for each in optimisers]), partial)
            partial.replace(plan.checkpoint)
        progress(step + 1, share)
    model.eval()


@torch.no_grad()
def evaluate(model: nn.Module, batches: Iterable[Batch]) -> dict[str, float]:
    """Each loss, averaged over the batches."""
    model.eval()
    device = next(model.parameters()).device
    losses = [_losses(model, batch, device) for batch in batches]
    return {name: sum(float(each[name]) for each in losses) / len(losses) for name in losses[0]}


def _losses(model: nn.Module, batch: Batch, device: torch.device, is_large: bool = False) -> dict[str, torch.Tensor]:
    halved = (is_large or device.type == "cuda") and has_bfloat16(device.type)
    # Autocast's cache would keep the copies of weights made in a pass without gradients for the pass with them.
    with torch.autocast(device.type, torch.bfloat16, enabled=halved, cache_enabled=False):
        losses: dict[str, torch.Tensor] = model({k: v.to(device, non_blocking=True) for k, v in batch.items()})
    return losses


def _resume(path: Path | None, model: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> int:
    if not path or not path.exists():
        return 0
    try:
        step, learned, states = torch.load(path, "cpu", weights_only=True)
        model.load_state_dict(learned, strict=False)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
    except (OSError, EOFError, pickle.UnpicklingError, RuntimeError, ValueError, TypeError, KeyError) as error:
        raise SargamError(f"the checkpoint {path} is damaged; delete it to train from the start") from error
    return int(step)
