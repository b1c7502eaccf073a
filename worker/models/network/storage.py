"""Reads and writes weights as safetensors. A network's file also holds its shape and its vocabulary."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from index.errors import SargamError
from worker.models.network.context import Vocabulary
from worker.models.network.transformer import Shape, Transformer


def save(network: Transformer, path: Path) -> None:
    shape, vocabulary = json.dumps(asdict(network.shape)), json.dumps(network.vocabulary.words)
    write(path, network.state_dict(), shape=shape, vocabulary=vocabulary)


def load[Network: Transformer](kind: type[Network], path: Path, device: str = "cpu") -> Network:
    tensors, metadata = read(path)
    try:
        network = kind(Vocabulary(json.loads(metadata["vocabulary"])), Shape(**json.loads(metadata["shape"])))
        # Files that users trained with earlier releases call the cross-attention layers `scene_*`.
        network.load_state_dict({name.replace(".scene_", ".context_"): tensor for name, tensor in tensors.items()})
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(path) from error
    return network.to(device).eval()


def write(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    """Replaces the file in one step, so that a reader never sees half of it."""
    halved = {name: tensor.detach().to("cpu", torch.float16) for name, tensor in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(halved, partial, {**metadata, "checksum": _checksum(halved)})
    partial.replace(path)


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            tensors, metadata = {name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise damaged(path) from error
    if metadata.get("checksum") != _checksum(tensors):
        raise damaged(path)
    return tensors, metadata


def damaged(path: Path) -> SargamError:
    return SargamError(
        f"the weights in {path} are missing or damaged; delete them if `sargam train` made them, else reinstall"
    )


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].view(torch.uint8).numpy().tobytes(), checksum)
    return str(checksum)
