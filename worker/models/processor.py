"""Which kinds of arithmetic this machine does quickly."""

import torch


def has_bfloat16(device: str) -> bool:
    """Without instructions for it, bfloat16 is emulated, and slower than float32."""
    return torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()


def quickest_float(device: str) -> torch.dtype:
    return torch.bfloat16 if has_bfloat16(device) else torch.float16 if device == "cuda" else torch.float32


def has_int8(device: str) -> bool:
    return device == "cpu" and torch.cpu._is_avx2_supported()


def largest_weight() -> int:
    """Without VNNI, two products of a byte and a weight are summed in 16 bits, so weights get one bit less."""
    return 127 if torch.cpu._is_vnni_supported() else 63
