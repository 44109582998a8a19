"""The network P, from which the potential is made."""

from itertools import pairwise

import numpy as np
import torch
from stable_baselines3.common.running_mean_std import RunningMeanStd
from torch import Tensor, nn
from torch.nn import functional

from sb3_apf.randomness import seeded
from sb3_apf.shaping.settings import ShapingSettings
from sb3_apf.storage import State

CLIP = 5.0  # standard deviations; a dimension that has hardly varied so far must not dominate once it does


class PotentialNetwork:
    """An MLP on standardised embeddings, with its optimiser. It draws only on its own generator."""

    def __init__(self, dim: int, settings: ShapingSettings, seed: int, device: torch.device) -> None:
        with seeded(seed):
            layers = [nn.Linear(n_in, n_out) for n_in, n_out in pairwise((dim, *settings.hidden, 1))]
        self._layers = [
            (nn.Parameter(layer.weight.to(device)), nn.Parameter(layer.bias.to(device))) for layer in layers
        ]
        self._parameters = [parameter for layer in self._layers for parameter in layer]
        self._optimiser = torch.optim.Adam(self._parameters, settings.learning_rate, fused=True)
        self._dropout, self._device = settings.dropout, device
        self._generator = torch.Generator().manual_seed(seed)
        self._moments = RunningMeanStd(shape=(dim,))
        # What inputs are standardised by. It follows `_moments` only in `fit`, so that P is fixed in between.
        self._mean: np.ndarray = np.zeros(dim, np.float32)
        self._gain: np.ndarray = np.ones(dim, np.float32)
        self.updates = 0

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """(n, dim) → (n,), with dropout off."""
        with torch.inference_mode():
            return self._forward(self._standardise(z), 0.0).cpu().numpy()

    def observe(self, z: np.ndarray) -> None:
        self._moments.update(z.astype(np.float64))

    def fit(self, z: np.ndarray, targets: np.ndarray) -> float:
        """One Adam step on the squared error of each batch: (batches, n, dim), (batches, n). Returns the mean loss."""
        self._mean = self._moments.mean.astype(np.float32)
        self._gain = ((self._moments.var + 1e-8) ** -0.5).astype(np.float32)
        losses = []
        with torch.enable_grad():
            for x, y in zip(
                self._standardise(z), torch.tensor(targets, dtype=torch.float32, device=self._device), strict=True
            ):
                loss = functional.mse_loss(self._forward(x, self._dropout), y)
                for parameter, gradient in zip(
                    self._parameters, torch.autograd.grad(loss, self._parameters), strict=True
                ):
                    parameter.grad = gradient
                self._optimiser.step()
                losses.append(loss.detach())
        self.updates += len(losses)
        return torch.stack(losses).mean().item()

    def get_state(self) -> State:
        return {
            "parameters": self._parameters,
            "adam": list(self._optimiser.state_dict()["state"].values()),
            "generator": self._generator.get_state(),
            "moments": vars(self._moments),
            "mean": self._mean,
            "gain": self._gain,
            "updates": self.updates,
        }

    def set_state(self, state: State) -> None:
        with torch.no_grad():
            for parameter, saved in zip(self._parameters, state["parameters"], strict=True):
                parameter.copy_(torch.as_tensor(saved))
        adam = {i: {key: torch.as_tensor(value) for key, value in item.items()} for i, item in enumerate(state["adam"])}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": adam})
        self._generator.set_state(torch.as_tensor(state["generator"]))
        vars(self._moments).update(state["moments"])
        self._mean, self._gain, self.updates = state["mean"], state["gain"], state["updates"]

    def _standardise(self, z: np.ndarray) -> Tensor:
        return torch.from_numpy((z - self._mean) * self._gain).to(self._device).clamp_(-CLIP, CLIP)

    def _forward(self, x: Tensor, dropout: float) -> Tensor:
        for weight, bias in self._layers[:-1]:
            x = functional.linear(x, weight, bias).relu_()
            if dropout:
                x = x * (torch.rand(x.shape, generator=self._generator) >= dropout).to(x.device) / (1 - dropout)
        return functional.linear(x, *self._layers[-1]).squeeze(1)
