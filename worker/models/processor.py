"""Which kinds of arithmetic this machine does quickly."""

import torch


def has_bfloat16(device: str) -> bool:
    """Without instructions for it, bfloat16 is emulated, and slower than float32."""
    return torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()


def quickest_float(device: str) -> torch.dtype:
    return torch.bfloat16 if has_bfloat16(device) else torch.float16 if device == "cuda" else torch.float32


def has_int8(device: str) -> bool:
    return device == "cpu" and torch.cpu._is_avx2_supported()


def largest_integer() -> int:
    """For weights and activations alike, since their rounding errors count alike.

    Without VNNI, two products of a weight and an activation, shifted to be unsigned, are summed in 16 bits.
    """
    return 127 if torch.cpu._is_vnni_supported() else 90
