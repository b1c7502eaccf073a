"""Which kinds of arithmetic this machine does quickly."""

import torch


def has_bfloat16(device: str) -> bool:
    """Without instructions for it, bfloat16 is emulated, and slower than float32."""
    return torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()


def has_int8(device: str) -> bool:
    """Without VNNI, sums of 8-bit products can overflow."""
    return device == "cpu" and torch.cpu._is_vnni_supported()
