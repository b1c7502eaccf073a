"""Muon (Jordan et al. 2024): momentum whose updates are orthogonalised, which trains small transformers in fewer steps.

`torch.optim.Muon` treats one matrix at a time, which for matrices this small takes longer than the backward pass.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of AdamW's, so both can share one learning rate."""

    def __init__(self, matrices: Iterable[nn.Parameter], weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradients))
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonalise(gradients.lerp_(momentum, _MOMENTUM))
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, updates.unbind(), alpha=-0.2 * group["lr"] * max(matrices[0].shape) ** 0.5)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT.contiguous()
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()
