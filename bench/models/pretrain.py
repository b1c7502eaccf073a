"""Trains the shipped models on what `bench.models.data` packed: the completer, and then the editor from it.

python -m bench.models.pretrain TRAINING DEVELOPMENT OUT

An interrupted run resumes, and a model that is in OUT already is not trained again.
"""

import gc
import multiprocessing
import os
import random
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import torch
import typer
from torch import Tensor, nn

from bench.models.data import code_of, fix_of, read
from bench.models.muon import Muon
from bench.models.twin import RandomGlancing, Twin
from index.languages.language import words
from worker.models.completer.sanar import Sanar
from worker.models.editor.levenshtein import Levenshtein
from worker.models.network import storage
from worker.models.network.context import PAD, Vocabulary
from worker.models.network.transformer import Batch, EncoderLayer, Shape
from worker.models.training.drafts import can_write, draw_drafts, fix_batch
from worker.models.training.examples import Code, Fix
from worker.models.training.gaps import draw_gaps
from worker.models.training.loop import DrawBatch, Plan, evaluate, fit
from worker.models.training.mistakes import with_mistakes
from worker.models.weights import weights_file

# A repair encodes a site once and decodes it dozens of times, so the depth goes into the encoder.
SHAPE = Shape(width=192, heads=3, hidden=512, encoder_layers=6, decoder_layers=2, window=192)
VOCABULARY = 2048
REPORTS = 8
ENCODER = words("words slots rows columns repeats mentioned spelling neighbours encoder encoder_norm")
DECODERS = {"completer": Sanar, "random-glancing": RandomGlancing, "twin": Twin}
NEAR_MISS_WEIGHT = 12


class SharedEncoder(nn.ModuleDict):
    """Decoders that train on the same batches through one encoder, so that they can be compared."""

    def __init__(self, networks: dict[str, Sanar | Twin]) -> None:
        super().__init__(networks)
        self.networks = networks
        first, *others = networks.values()
        for other, name in product(others, ENCODER):
            setattr(other, name, getattr(first, name))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        encoded = next(iter(self.networks.values())).encoder_states(batch)
        widths = ((batch["target"] != PAD).sum(1) + 7) // 8 * 8
        # Short lines are decoded apart from long ones, or most of the work would go on padding.
        groups = [rows.nonzero()[:, 0] for rows in (widths <= 16, widths > 16) if rows.any()]
        losses: dict[str, Tensor] = {}
        for rows, width in [(rows, int(widths[rows].max())) for rows in groups]:
            own = [part.index_select(0, rows) for part in encoded]
            target, syntax = batch["target"][rows, :width], batch["syntax"][rows, :width]
            for name, network in self.networks.items():
                for part, loss in network.losses(network.memory(*own), target, syntax).items():
                    losses[f"{name} {part}"] = losses.get(f"{name} {part}", 0) + loss * (len(rows) / len(widths))
        return losses


def train(model: nn.Module, draw_batch: DrawBatch, plan: Plan, report: Callable[[], object]) -> None:
    if torch.cuda.is_available():
        model.cuda()
        # cuDNN plans its attention anew for each shape, and the decoders' shapes change with every batch.
        torch.backends.cuda.enable_cudnn_sdp(False)
        for layer in model.modules():
            if isinstance(layer, EncoderLayer):
                layer.compile(dynamic=False)
    matrices = {layer.weight: None for layer in model.modules() if isinstance(layer, nn.Linear) and layer.bias is None}
    rest = [parameter for parameter in model.parameters() if parameter not in matrices]
    optimisers = [Muon(matrices, 0.05), torch.optim.AdamW(rest, betas=(0.9, 0.98), fused=True)]
    # Compiling takes a step of its own, or it would use up the warm-up of a run that is limited by time.
    fit(model, optimisers, draw_batch, Plan(1, 0.0, large_batches=True))
    started, reports, steps = time.monotonic(), 0, 0

    def show() -> None:
        with torch.compiler.set_stance("force_eager"):
            print(f"{time.monotonic() - started:4.0f} s, step {steps}:", report(), flush=True)

    def progress(step: int, share: float) -> None:
        nonlocal reports, steps
        steps = step
        if int(share * REPORTS) > reports:
            reports = int(share * REPORTS)
            show()

    # Each full collection would walk millions of examples.
    gc.freeze()
    fit(model, optimisers, draw_batch, plan, progress)
    show()


def losses(model: nn.Module, batches: list[Batch]) -> dict[str, float]:
    return {name: round(loss, 3) for name, loss in evaluate(model, batches).items()}


def train_completer(training: Path, development: Path, out: Path, plan: Plan, batch: int) -> None:
    """SANAR, its autoregressive twin and its random-glancing ablation."""
    repositories = read(training, "code").values()
    samples = (chain.from_iterable(lines[::7] for lines in files) for files in repositories)
    vocabulary = Vocabulary.common(samples, VOCABULARY)
    networks: dict[str, Sanar | Twin] = {}
    for name, kind in DECODERS.items():
        torch.manual_seed(0)
        networks[name] = kind(vocabulary, SHAPE)
    model, sanar, unseen = SharedEncoder(networks), networks["completer"], code_of(development)
    held_out = [draw_gaps(sanar, unseen, batch, random.Random(seed)) for seed in range(2)]
    code = Code(list(chain.from_iterable(repositories)))
    train(model, partial(draw_gaps, sanar, code, batch), plan, partial(losses, model, held_out))
    for name, network in reversed(networks.items()):
        storage.save(network, out / f"{name}.safetensors")


def weight(record: dict[str, Any]) -> int:
    """Small commits and those that say they fix something are most like the work that the editor will be given."""
    return 1 + (record["edits"] <= 3) + (record["edits"] == 1) + int(record["is_fix"])


def training_fixes(training: Path) -> list[Fix]:
    """Each as often as its weight. One that is a fixing commit's only change comes with search's candidates."""
    records = list(chain.from_iterable(read(training, "fixes").values()))
    fixes = list(map(fix_of, records))
    alone = [at for at, record in enumerate(records) if record["edits"] == 1 and record["is_fix"]]
    gc.freeze()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        for at, fix in zip(alone, pool.map(with_mistakes, [fixes[at] for at in alone], chunksize=64), strict=True):
            fixes[at] = fix
    near_misses = map(fix_of, chain.from_iterable(read(training, "near-misses").values()))
    weighted = [fix for fix, record in zip(fixes, records, strict=True) for _ in range(weight(record))]
    return weighted + list(near_misses) * NEAR_MISS_WEIGHT


def train_editor(training: Path, development: Path, out: Path, plan: Plan, batch: int, real: float) -> None:
    start = storage.load(Sanar, weights_file(out, "completer"))
    torch.manual_seed(0)
    network = Levenshtein(start.vocabulary, start.shape)
    network.load_state_dict(start.state_dict(), strict=False)
    fixes, code, unseen_code = training_fixes(training), code_of(training), code_of(development)
    unseen = [fix_of(r) for r in chain.from_iterable(read(development, "fixes").values()) if r["edits"] <= 3]
    held_out = {
        "real": [fix_batch(network, [fix for fix in unseen if can_write(network, fix)])],
        "planted": [draw_drafts(network, unseen_code, [], 0, batch, random.Random(seed)) for seed in range(2)],
    }

    def report() -> object:
        return {kind: losses(network, batches) for kind, batches in held_out.items()}

    train(network, partial(draw_drafts, network, code, fixes, real, batch), plan, report)
    storage.save(network, weights_file(out, "editor"))


def main(
    training: Path,
    development: Path,
    out: Path,
    completer_steps: int = 10_000,
    editor_steps: int = 6_000,
    batch: int = 1024,
    rate: float = 3e-3,
    real: float = 0.3,
    minutes: float = float("inf"),
) -> None:
    """REAL is the share of the editor's examples that come from history. MINUTES limits each model's training.

    A model with no steps is left out.
    """
    out.mkdir(parents=True, exist_ok=True)
    torch.set_flush_denormal(True)
    plan = Plan(0, rate, workers=max(0, (os.cpu_count() or 1) - 2), large_batches=True, seconds=60 * minutes)
    for name, steps, run in (
        ("completer", completer_steps, train_completer),
        ("editor", editor_steps, partial(train_editor, real=real)),
    ):
        checkpoint = out / f"{name}.checkpoint"
        if steps and not (out / f"{name}.safetensors").exists():
            run(training, development, out, replace(plan, steps=steps, checkpoint=checkpoint), batch)
            checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    typer.run(main)
