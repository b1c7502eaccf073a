"""Llama and Qwen2 models in 8-bit integers, for x86 processors.

Weights are scaled by row and activations by token. A few activations are far larger than the rest and would leave
those no precision, so both sides are first mixed by a Hadamard matrix, which does not change their product
(QuaRot, Ashkboos et al. 2024).
"""

from functools import cache, reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from worker.models.generator.decoder import Past, additive
from worker.models.processor import has_int8, largest_integer, quickest_float

_MIXED = 64
_ROWS_AT_ONCE = 256
_FLOAT = quickest_float("cpu")


def suits(config: Any, device: str) -> bool:
    if not has_int8(device) or config.model_type not in ("llama", "qwen2") or config.hidden_act != "silu":
        return False
    attended = config.num_attention_heads * getattr(config, "head_dim", _MIXED)
    return all(width % _MIXED == 0 for width in (config.hidden_size, config.intermediate_size, attended))


@cache
def _hadamard(dtype: torch.dtype) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]])
    return reduce(torch.kron, [pair] * (_MIXED.bit_length() - 1)).div(_MIXED**0.5).to(dtype)


def _integers(rows: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """The mixed rows, as large as allowed and not yet rounded, and the scale of each."""
    mixed = (rows.reshape(-1, _MIXED) @ _hadamard(rows.dtype)).view(rows.shape)
    scales = mixed.abs().amax(1, keepdim=True).float().clamp_(min=1e-12).div_(largest)
    return mixed.float().div_(scales), scales


class _Linear:
    """Layers that read the same input, as one product."""

    def __init__(self, *layers: nn.Linear) -> None:
        # A few rows at a time stay in the processor's cache.
        largest = self._largest = largest_integer()
        parts = (_integers(rows.to(_FLOAT), largest) for layer in layers for rows in layer.weight.split(_ROWS_AT_ONCE))
        weights, scales = zip(*((rows.round_().to(torch.int8), scale) for rows, scale in parts), strict=True)
        self._weight = torch.ops.onednn.qlinear_prepack(torch.cat(weights), None)
        self._scales = torch.cat(scales)[:, 0]
        self._zeros = torch.zeros(len(self._scales), dtype=torch.long)
        self._bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers]).to(_FLOAT)

    def __call__(self, x: Tensor) -> Tensor:
        rows, scales = _integers(x, self._largest)
        # Signed input would be given to a kernel that is thousands of times slower. Casting rounds down.
        unsigned = rows.add_(self._largest + 0.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, self._largest, self._weight, self._scales, self._zeros, None, 1.0, 0, x.dtype, "none", [], ""
        )
        product *= scales.to(x.dtype)
        return product if self._bias is None else product.add_(self._bias)


class _Layer:
    def __init__(self, layer: Any, config: Any) -> None:
        attention, feed = layer.self_attn, layer.mlp
        self._heads, self._shared_heads = config.num_attention_heads, config.num_key_value_heads
        self._attention_norm, self._feed_norm = _Norm(layer.input_layernorm), _Norm(layer.post_attention_layernorm)
        self._attention_in = _Linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self._attention_out = _Linear(attention.o_proj)
        self._feed_in, self._feed_out = _Linear(feed.gate_proj, feed.up_proj), _Linear(feed.down_proj)

    def __call__(
        self, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, past: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        heads, shared = self._heads, self._shared_heads
        projected = self._attention_in(self._attention_norm(x)).view(1, len(x), heads + 2 * shared, -1).transpose(1, 2)
        turned, values = projected.split([heads + shared, shared], 1)
        turned = (turned * cos).addcmul_(turned.roll(turned.shape[-1] // 2, -1), sin)
        queries, keys = turned.split([heads, shared], 1)
        if past:
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        # The heads that share keys query them together, so the keys are not copied for each.
        grouped = queries.reshape(shared, -1, queries.shape[-1])
        scores = torch.baddbmm(mask, grouped, keys[0].mT, alpha=queries.shape[-1] ** -0.5)
        attended = (scores.softmax(-1) @ values[0]).view(heads, len(x), -1)
        x = x + self._attention_out(attended.transpose(0, 1).flatten(1))
        gate, up = self._feed_in(self._feed_norm(x)).chunk(2, 1)
        return x.add_(self._feed_out(F.silu(gate).mul_(up))), (keys, values)


class _Norm:
    def __init__(self, norm: Any) -> None:
        self._weight, self._epsilon = norm.weight.to(_FLOAT, copy=True), norm.variance_epsilon

    def __call__(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self._weight.shape, self._weight, self._epsilon)


class QuantisedDecoder:
    """It keeps nothing of the model's own weights, whose memory is freed with the model."""

    @torch.inference_mode()
    def __init__(self, model: Any) -> None:
        body, config = model.model, model.config
        self._layers = [_Layer(layer, config) for layer in body.layers]
        self._norm, self._head = _Norm(body.norm), _Linear(model.lm_head)
        self._embeddings, self._rotary = body.embed_tokens.weight.clone(), body.rotary_emb
        self._group = config.num_attention_heads // config.num_key_value_heads

    def run(self, past: Past, tokens: Tensor, positions: Tensor, visible: Tensor, keep: int) -> tuple[Tensor, Past]:
        x = self._embeddings[tokens].to(_FLOAT)
        cos, sin = self._rotary(x, positions[None])
        sin[..., : sin.shape[-1] // 2] *= -1
        mask, longer = additive(visible, x.dtype).repeat(self._group, 1), []
        for index, layer in enumerate(self._layers):
            x, seen = layer(x, cos, sin, mask, past[index] if past else None)
            longer.append(seen)
        return self._head(self._norm(x[-keep:])), longer
