"""Where weights are kept. This module does not import torch.

What `sargam train` learns from a repository serves that repository alone, because weights can repeat the code that
they were trained on. They lie in the repository's own folder under SARGAM_HOME, which `Corpus.forget` deletes:

    folder = own_folder(corpus, home, name, installation)  # for a clone, the name is `clone_name(path)`
    Editor.load(trained(folder, "editor"))             # None, where there are none, loads the shipped weights
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from index.corpus import Corpus

Model = Literal["editor", "completer", "generator"]


def shipped(model: Model) -> Path:
    return Path(__file__).parent / model / f"{model}.safetensors"


def own_folder(corpus: "Corpus", home: Path, name: str, installation: int = 0) -> Path | None:
    """None for a repository that the corpus does not know."""
    from index.schema import Repository

    known = corpus.repositories((Repository.installation == installation) & (Repository.name == name))
    return home / "vectors" / known[0].folder / "models" if known else None


def weights_file(folder: Path, model: Model) -> Path:
    return folder / f"{model}.safetensors"


def trained(folder: Path | None, model: Model) -> Path | None:
    return weights_file(folder, model) if folder and weights_file(folder, model).exists() else None
