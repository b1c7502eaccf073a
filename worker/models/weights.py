"""Where weights are kept. This module does not import torch.

What `sargam train` learns from a repository serves that repository alone, because weights can repeat the code that
they were trained on. They lie in the folder of its history, which `Corpus.forget` deletes.
"""

from pathlib import Path
from typing import Literal

Model = Literal["editor", "completer", "generator"]


def shipped(model: Model) -> Path:
    return Path(__file__).parent / model / f"{model}.safetensors"


def own_folder(history_folder: Path) -> Path:
    return history_folder / "models"


def weights_file(folder: Path, model: Model) -> Path:
    return folder / f"{model}.safetensors"


def trained(folder: Path | None, model: Model) -> Path | None:
    return weights_file(folder, model) if folder and weights_file(folder, model).exists() else None
