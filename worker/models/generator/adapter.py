"""LoRA adapters: the few weights that `sargam train` adds to a pretrained generator."""

from pathlib import Path
from typing import Any

import torch
lazy from peft import LoraConfig, get_peft_model
lazy from transformers.pytorch_utils import Conv1D

from worker.models.network.storage import damaged, read, write

_RANK = 8


def attach(model: Any) -> Any:
    """Adds an adapter that changes nothing yet, and freezes everything else."""
    return get_peft_model(model, LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules=_layers(model)))


def _layers(model: Any) -> list[str]:
    kinds, head = (torch.nn.Linear, Conv1D), model.get_output_embeddings()
    return [name for name, layer in model.named_modules() if isinstance(layer, kinds) and layer is not head]


def save(adapted: Any, base: str, path: Path) -> None:
    write(path, {name: weight for name, weight in adapted.named_parameters() if weight.requires_grad}, base=base)


def merged(model: Any, base: str, path: Path) -> Any:
    """The model with the adapter folded in, which costs nothing to run. One made for another base is not used."""
    tensors, metadata = read(path)
    if metadata.get("base") != base:
        return model
    adapted = attach(model)
    try:
        unexpected = adapted.load_state_dict(tensors, strict=False).unexpected_keys
    except RuntimeError as error:
        raise damaged(path) from error
    if unexpected:
        raise damaged(path)
    return adapted.merge_and_unload()
