"""The network P, from which the potential is made."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.running_mean_std import RunningMeanStd
from torch import Tensor, nn
from torch.optim.adam import adam

from sb3_apf.randomness import seeded
from sb3_apf.shaping.settings import ShapingSettings
from sb3_apf.storage import State

CLIP = 5.0  # standard deviations; a dimension that has hardly varied so far must not dominate once it does
ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0,
    "amsgrad": False,
    "maximize": False,
}
Layers = list[tuple[Tensor, Tensor]]  # each weight (n_in, n_out), and its bias


@dataclass(frozen=True)
class Training:
    dropout: float = 0.0
    optimism: float = 0.5  #: the expectile that is learned; a half is the mean
    smoothing: float = 0.0  #: the share of the weights in use that each `fit` leaves as they were


class PotentialNetwork:
    """An MLP on standardised embeddings, with its optimiser. It draws only on its own generator.

    It is so small that autograd would cost more than the arithmetic, so its weights are one tensor and its gradient is
    written out.
    """

    def __init__(
        self, dim: int, settings: ShapingSettings, training: Training, seed: int, device: torch.device
    ) -> None:
        self._shapes = list(pairwise((dim, *settings.hidden, 1)))
        with seeded(seed):
            layers = [nn.Linear(*shape).requires_grad_(False) for shape in self._shapes]
        self._weights = torch.cat([part.flatten() for layer in layers for part in (layer.weight.T, layer.bias)])
        self._weights = self._weights.to(device)
        self._gradient, self._smoothed = torch.zeros_like(self._weights), self._weights.clone()
        self._learning, self._gradients, self._in_use = map(
            self._layers_of, (self._weights, self._gradient, self._smoothed)
        )
        self._adam = [torch.zeros(shape, device=device) for shape in (len(self._weights), len(self._weights), ())]
        self._rate = settings.learning_rate
        self._training, self._device = training, device
        self._generator = torch.Generator().manual_seed(seed)
        self._moments = RunningMeanStd(shape=(dim,))
        # What inputs are standardised by. It follows `_moments` only in `settle`, so that P is fixed in between.
        self._mean: np.ndarray = np.zeros(dim, np.float32)
        self._gain: np.ndarray = np.ones(dim, np.float32)
        self.updates = 0

    @torch.inference_mode()
    def __call__(self, z: np.ndarray, latest: bool = False) -> np.ndarray:
        """(n, dim) → (n,), with dropout off: by the smoothed weights, or the `latest` ones."""
        return (
            self._activations(self._learning if latest else self._in_use, self._standardise(z))[-1].cpu().numpy()[:, 0]
        )

    def observe(self, z: np.ndarray) -> None:
        self._moments.update(z.astype(np.float64))

    def settle(self) -> None:
        """From now on, standardise inputs by all that has been observed."""
        self._mean = self._moments.mean.astype(np.float32)
        self._gain = ((self._moments.var + 1e-8) ** -0.5).astype(np.float32)

    def surprise(self, z: np.ndarray) -> np.ndarray:
        """(..., dim) → (...): the squared distance from the mean embedding, in standard deviations."""
        return self._standardise(z).square_().sum(-1).cpu().numpy()

    def rescale(self, factor: float, shift: float) -> None:
        """Make P into `factor` × P + `shift`."""
        for weight, bias in (self._learning[-1], self._in_use[-1]):
            weight.mul_(factor)
            bias.mul_(factor).add_(shift)

    @torch.inference_mode()
    def fit(self, z: np.ndarray, targets: np.ndarray) -> float:
        """One Adam step for each batch: (batches, n, dim), (batches, n). Returns the mean loss."""
        losses, (mean, square, step) = [], self._adam
        for x, y in zip(
            self._standardise(z),
            torch.tensor(targets[..., None], dtype=torch.float32, device=self._device),
            strict=True,
        ):
            losses.append(self._backward(x, y))
            adam([self._weights], [self._gradient], [mean], [square], [], [step], fused=True, lr=self._rate, **ADAM)
        self._smoothed.lerp_(self._weights, 1 - self._training.smoothing if self.updates else 1)
        self.updates += len(losses)
        return torch.stack(losses).mean().item()

    def get_state(self) -> State:
        return {
            "weights": self._weights,
            "smoothed": self._smoothed,
            "adam": self._adam,
            "generator": self._generator.get_state(),
            "moments": vars(self._moments),
            "mean": self._mean,
            "gain": self._gain,
            "updates": self.updates,
        }

    def set_state(self, state: State) -> None:
        saved = state["weights"], state["smoothed"], *state["adam"]
        for tensor, values in zip((self._weights, self._smoothed, *self._adam), saved, strict=True):
            tensor.copy_(torch.as_tensor(values))
        self._generator.set_state(torch.as_tensor(state["generator"]))
        vars(self._moments).update(state["moments"])
        self._mean, self._gain, self.updates = state["mean"], state["gain"], state["updates"]

    def _layers_of(self, flat: Tensor) -> Layers:
        blocks = flat.split([(n_in + 1) * n_out for n_in, n_out in self._shapes])
        matrices = [block.view(-1, n_out) for block, (_, n_out) in zip(blocks, self._shapes, strict=True)]
        return [(matrix[:-1], matrix[-1]) for matrix in matrices]

    def _standardise(self, z: np.ndarray) -> Tensor:
        return torch.from_numpy((z - self._mean) * self._gain).to(self._device).clamp_(-CLIP, CLIP)

    def _activations(self, layers: Layers, x: Tensor, dropout: float = 0.0) -> list[Tensor]:
        """The input of each layer, and then the output (n, 1)."""
        found = [x]
        for weight, bias in layers[:-1]:
            x = torch.addmm(bias, x, weight).relu_()
            if dropout:
                x = x * (torch.rand(x.shape, generator=self._generator) >= dropout).to(x.device) / (1 - dropout)
            found.append(x)
        return [*found, torch.addmm(layers[-1][1], x, layers[-1][0])]

    def _backward(self, x: Tensor, targets: Tensor) -> Tensor:
        """Returns the mean of 2 · |optimism − (error > 0)| · error², and sets its gradient."""
        dropout, optimism = self._training.dropout, self._training.optimism
        *inputs, outputs = self._activations(self._learning, x, dropout)
        errors = outputs.sub_(targets)
        slope = errors * torch.where(errors > 0, 4 * (1 - optimism) / len(x), 4 * optimism / len(x))
        loss = (slope * errors).sum() / 2
        for i in reversed(range(len(inputs))):
            torch.mm(inputs[i].T, slope, out=self._gradients[i][0])
            torch.sum(slope, 0, out=self._gradients[i][1])
            if i:  # a unit that was dropped is zero, like one that did not fire
                slope = torch.mm(slope, self._learning[i][0].T).mul_(inputs[i].sign())
                if dropout:
                    slope /= 1 - dropout
        return loss
