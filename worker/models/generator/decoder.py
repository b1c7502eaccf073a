"""One pass of a causal model over some new tokens, each of which sees only what a mask shows it."""

import math
from typing import Any, Protocol

import torch
from torch import Tensor
lazy from transformers import DynamicCache

Past = list[tuple[Tensor, Tensor]]
"""Each layer's keys and values, by batch, head, token and feature. A pass never changes them in place."""


class Decoder(Protocol):
    def run(self, past: Past, tokens: Tensor, positions: Tensor, visible: Tensor, keep: int) -> tuple[Tensor, Past]:
        """The logits of the last `keep` tokens, and the past with all the new tokens added."""


def additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -math.inf)


class AnyDecoder:
    """Any architecture on any device, as transformers runs it."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def run(self, past: Past, tokens: Tensor, positions: Tensor, visible: Tensor, keep: int) -> tuple[Tensor, Past]:
        device = self._model.device
        cache: Any = DynamicCache()
        for index, (keys, values) in enumerate(past):
            cache.update(keys, values, index)
        logits = self._model(
            input_ids=tokens[None].to(device),
            position_ids=positions[None].to(device),
            attention_mask=additive(visible.to(device), self._model.dtype)[None, None],
            past_key_values=cache,
            logits_to_keep=keep,
        ).logits[0]
        return logits, [(layer.keys, layer.values) for layer in cache.layers]
