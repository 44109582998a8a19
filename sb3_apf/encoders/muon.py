"""Muon (Jordan et al., 2024): momentum, with every singular value of each layer's step raised to about 1.

torch's own takes no convolutions, and works in bfloat16, which most processors can only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
FLOOR = 5e-5  # directions with less than about this share of a step's energy are noise, and are not raised fully


def orthogonalise(matrix: Tensor) -> Tensor:
    """U S Vᵀ → about U Vᵀ."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-20)
    energies, directions = torch.linalg.eigh((matrix @ matrix.T).nan_to_num_())  # a NaN step stays NaN, below
    return (directions * (energies.clamp(min=0) + FLOOR).rsqrt()) @ directions.T @ matrix


class Muon(torch.optim.Optimizer):
    """For parameters with two axes or more."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for parameter in (p for p in group["params"] if p.grad is not None):
            if not (state := self.state[parameter]):
                state["momentum"] = torch.zeros_like(parameter)
            momentum = state["momentum"].lerp_(parameter.grad, 1 - MOMENTUM)
            parameter.sub_(orthogonalise(momentum.flatten(1)).reshape(parameter.shape), alpha=group["lr"])
