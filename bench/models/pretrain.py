"""Trains the shipped models on what `bench.models.data` gathered.

python -m bench.models.pretrain editor TRAINING DEVELOPMENT OUT
python -m bench.models.pretrain completer TRAINING DEVELOPMENT OUT

An interrupted run resumes, and an editor that is in OUT already is trained further.
"""

import os
import random
import time
from collections.abc import Callable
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
from worker.models.network.scene import PAD, Vocabulary
from worker.models.network.transformer import Batch, EncoderLayer, Shape
from worker.models.training.drafts import draw_drafts, fix_lesson, within_reach
from worker.models.training.examples import Code
from worker.models.training.gaps import draw_gaps
from worker.models.training.loop import Lessons, Plan, assess, fit

app = typer.Typer(pretty_exceptions_enable=False)
RATE = 2e-3
SMALL = Shape(width=96, heads=3, hidden=256, encoder_layers=2, decoder_layers=2, window=96)
REPORTS = 8
ENCODER = words("words slots rows columns repeats mentioned spelling neighbours encoder encoder_norm")
SLIP_WEIGHT = 12


class Classmates(nn.ModuleDict):
    """Decoders that learn side by side from the very same batches, through one encoder. Each is saved with it."""

    def __init__(self, networks: dict[str, Sanar | Twin]) -> None:
        super().__init__(networks)
        self.networks = networks
        first, *others = networks.values()
        for other, name in product(others, ENCODER):
            setattr(other, name, getattr(first, name))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        seen = next(iter(self.networks.values())).look(batch)
        widths = ((batch["target"] != PAD).sum(1) + 7) // 8 * 8
        losses: dict[str, Tensor] = {}
        # Lines of like length are decoded together, or most of the work would go on padding.
        for rows in filter(torch.any, (widths == 8, widths == 16, widths > 16)):
            own, width = [part[rows] for part in seen], widths[rows].max()
            target, syntax = batch["target"][rows, :width], batch["syntax"][rows, :width]
            for name, network in self.networks.items():
                for part, loss in network.losses(network.remember(*own), target, syntax).items():
                    losses[f"{name} {part}"] = losses.get(f"{name} {part}", 0) + loss * rows.float().mean()
        return losses


def train(
    model: nn.Module, lessons: Lessons, steps: int, rate: float, checkpoint: Path, report: Callable[[], object]
) -> None:
    if torch.cuda.is_available():
        model.cuda()
        for layer in model.modules():
            if isinstance(layer, EncoderLayer):
                layer.compile(dynamic=False)
    matrices = {layer.weight: None for layer in model.modules() if isinstance(layer, nn.Linear) and layer.bias is None}
    rest = [parameter for parameter in model.parameters() if parameter not in matrices]
    optimisers = [Muon(matrices, 0.05), torch.optim.AdamW(rest, betas=(0.9, 0.98), fused=True)]
    torch.set_flush_denormal(True)

    def progress(step: int, share: float) -> None:
        if (steps - step) % max(1, steps // REPORTS) == 0:
            print(f"{time.process_time():4.0f} s of CPU, step {step}:", report(), flush=True)

    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    workers = max(0, (os.cpu_count() or 1) - 2)
    plan = Plan(steps, rate, seed=steps, workers=workers, checkpoint=checkpoint, large_batches=True)
    fit(model, optimisers, lessons, plan, progress)
    checkpoint.unlink(missing_ok=True)


def losses(model: nn.Module, batches: list[Batch]) -> dict[str, float]:
    with torch.compiler.set_stance("force_eager"):
        return {name: round(loss, 3) for name, loss in assess(model, batches).items()}


def weight(record: dict[str, Any]) -> int:
    """Small commits and those that say they fix something are most like the work that the editor will be given."""
    return 1 + (record["edits"] <= 3) + (record["edits"] == 1) + int(record["is_fix"])


@app.command()
def editor(
    training: Path,
    development: Path,
    out: Path,
    steps: int = 20_000,
    rate: float = RATE,
    batch: int = 512,
    real: float = 0.25,
    small: bool = False,
) -> None:
    """The editor. REAL is the share of examples from history. SMALL is the size that a CPU can train."""
    repositories = read(training, "code").values()
    samples = (chain.from_iterable(lines[::7] for lines in files) for files in repositories)
    torch.manual_seed(0)
    if (out / "editor.safetensors").exists():
        network = storage.load(Levenshtein, out / "editor.safetensors")
    else:
        network = Levenshtein(Vocabulary.common(samples, 1024 if small else 3072), SMALL if small else Shape())
    code = Code(list(chain.from_iterable(repositories)))
    records = chain.from_iterable(read(training, "fixes").values())
    fixes = [fix_of(record) for record in records for _ in range(weight(record))]
    fixes += [fix_of(record) for record in chain.from_iterable(read(training, "slips").values())] * SLIP_WEIGHT
    unseen = [fix_of(r) for r in chain.from_iterable(read(development, "fixes").values()) if r["edits"] <= 3]
    unseen_code = code_of(development)
    real_lesson = fix_lesson(network, [fix for fix in unseen if within_reach(network, fix)])
    planted = [draw_drafts(network, unseen_code, [], 0, batch, random.Random(seed)) for seed in range(2)]

    def report() -> object:
        storage.save(network, out / "editor.safetensors")
        return {"real": losses(network, [real_lesson]), "planted": losses(network, planted)}

    train(
        network, partial(draw_drafts, network, code, fixes, real, batch), steps, rate, out / "editor.checkpoint", report
    )


@app.command()
def completer(
    training: Path, development: Path, out: Path, steps: int = 10_000, rate: float = RATE, batch: int = 512
) -> None:
    """SANAR, its autoregressive twin and its random-glancing ablation. All start from the editor in OUT."""
    start = storage.load(Levenshtein, out / "editor.safetensors")
    networks: dict[str, Sanar | Twin] = {}
    for name, kind in (("completer", Sanar), ("random-glancing", RandomGlancing), ("twin", Twin)):
        torch.manual_seed(0)
        networks[name] = kind(start.vocabulary, start.shape)
        networks[name].load_state_dict(start.state_dict(), strict=False)
    model, unseen = Classmates(networks), code_of(development)
    held_out = [draw_gaps(start, unseen, batch, random.Random(seed)) for seed in range(4)]

    def report() -> object:
        for name, network in networks.items():
            storage.save(network, out / f"{name}.safetensors")
        return losses(model, held_out)

    train(model, partial(draw_gaps, start, code_of(training), batch), steps, rate, out / "completer.checkpoint", report)


if __name__ == "__main__":
    app()
