"""`sargam train`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
lazy import torch
lazy from filelock import FileLock, Timeout
lazy from rich.console import Console
lazy from rich.progress import Progress

from bot.cli.corpus import find_repository, open_corpus
from index.errors import SargamError
lazy from index.corpus import clone_name
lazy from index.history import list_commits
lazy from worker.models.generator.loading import DEFAULTS, is_endpoint
lazy from worker.models.training.adaptation import Run, adapt, completer_trainable, editor_trainable
lazy from worker.models.training.lora import generator_trainable
lazy from worker.models.training.split import read_split
lazy from worker.models.weights import own_folder


class Part(StrEnum):
    editor = "editor"
    completer = "completer"
    generator = "generator"


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


# Steps, and examples in each. The generator is fifty times the size of the others.
_EFFORT = {Device.cpu: (300, 16), Device.cuda: (1000, 64)}
_GENERATOR_EFFORT = {Device.cpu: (100, 1), Device.cuda: (500, 4)}


def train(
    path: Annotated[Path, typer.Argument(help="A clone with its history.")] = Path(),
    only: Annotated[
        list[Part] | None, typer.Option(help="What to train; may be repeated. The default is editor and completer.")
    ] = None,
    repository: Annotated[
        str, typer.Option(metavar="OWNER/REPO", help="Train for this ingested repository, of which PATH is a clone.")
    ] = "",
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps for each model.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, max=4096, help="Examples in each step.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same weights.")] = 0,
    device: Annotated[Device | None, typer.Option(help="The default is cuda where there is a GPU.")] = None,
) -> None:
    """Adapt the models to a repository. New weights are kept only if they do better on its newest fixes.

    After an interruption, the same command carries on from the last checkpoint.
    """

    device = device or (Device.cuda if torch.cuda.is_available() else Device.cpu)
    if device == Device.cuda and not torch.cuda.is_available():
        raise SargamError("torch finds no CUDA device here; use --device cpu")
    settings, corpus = open_corpus()
    parts = list(dict.fromkeys(only or (Part.editor, Part.completer)))
    generator = _generator_name(settings.model, device) if Part.generator in parts else ""
    name, installation, private = clone_name(path), 0, True
    if repository:
        # An App's entry, where there is one, is the one that repairs read.
        entry = max(find_repository(corpus, repository), key=lambda size: size.installation)
        name, installation, private = entry.name, entry.installation, entry.private

    split = read_split(path)
    print(f"Training on {len(split.training):,} fixes; {len(split.held_out)} newer ones judge.", file=sys.stderr)
    history = corpus.history(name, installation=installation, private=private)
    folder = own_folder(history.folder)
    trainables = {Part.editor: editor_trainable, Part.completer: completer_trainable}
    if generator:
        if not repository:
            history.learn(path)
        trainables[Part.generator] = partial(generator_trainable, generator, history, list_commits(path, split.head))
    try:
        with FileLock(folder / "training.lock", blocking=False):
            for part in parts:
                usual_steps, usual_batch = (_GENERATOR_EFFORT if part == Part.generator else _EFFORT)[device]
                with _progress(part) as progress:
                    run = Run(folder, device.value, steps or usual_steps, batch or usual_batch, seed, progress)
                    comparison = adapt(trainables[part], split, run)
                decision = "using the new" if comparison.won else "keeping the old"
                print(
                    f"{part}: loss on {comparison.fixes} held-out fixes {comparison.old_loss:.2f} before, "
                    f"{comparison.new_loss:.2f} after; {decision} weights."
                )
    except Timeout:
        raise SargamError("another `sargam train` is at work on this repository; wait for it to end") from None


def _generator_name(model: str, device: Device) -> str:
    if model == "none" or is_endpoint(model):
        raise SargamError("only a local generator can be trained; set SARGAM_MODEL to a Hugging Face model or a folder")
    return DEFAULTS[device] if model == "auto" else model


@contextmanager
def _progress(part: Part) -> Iterator[Callable[[int, float], None]]:
    """A bar on a terminal, and a line for each tenth in a log."""
    console, tenths = Console(stderr=True), 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(part, total=1)

        def report(step: int, share: float) -> None:
            nonlocal tenths
            bar.update(task, completed=share)
            if not console.is_terminal and int(share * 10) > tenths:
                tenths = int(share * 10)
                print(f"{part}: step {step}, {tenths}0%", file=sys.stderr)

        yield report
