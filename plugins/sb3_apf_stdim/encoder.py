"""Training ST-DIM: two InfoNCE losses between each frame and the one before it."""

import copy

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from sb3_apf.plugin import Context, Experience, UserError, median_frame, minimise
from sb3_apf_stdim.network import HEIGHT, LOCAL_CHANNELS, WIDTH, RandomCNN

VALIDATION_SHARE, VALIDATION_BATCHES = 0.2, 20
GAIN = 4.0  # differences from the median frame are sparse and small


def info_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """The loss of picking each query's own key out of the batch, averaged over positions.

    `keys` is (positions, n, channels). `queries` is the same, or (n, channels) if it is shared by all positions.
    """
    logits = queries @ keys.transpose(1, 2)
    return -logits.log_softmax(2).diagonal(dim1=1, dim2=2).mean()


class STDIM(RandomCNN):
    """The defaults learn in minutes. `centre=False, muon_rate=0` is the published input and optimiser.

    :param centre: the network sees the difference from the median frame, magnified
    :param patience: above 0, a fifth of the frames is held out, and training stops after that many epochs without gain
    """

    frames, updates = 20_000, 2_000
    median: Tensor

    def __init__(
        self,
        context: Context,
        batch_size: PositiveInt = 32,
        learning_rate: PositiveFloat = 6e-4,
        muon_rate: NonNegativeFloat = 0.01,
        centre: bool = True,
        patience: NonNegativeInt = 0,
    ) -> None:
        super().__init__(context)
        self.batch_size, self.learning_rate, self.patience = batch_size, learning_rate, patience
        self.muon_rate, self.centre = muon_rate, centre
        self.register_buffer("median", torch.zeros(1, 1, HEIGHT, WIDTH, device=self.device))
        self.global_head = nn.Linear(self.dim, LOCAL_CHANNELS).to(self.device)
        self.local_head = nn.Linear(LOCAL_CHANNELS, LOCAL_CHANNELS).to(self.device)

    def pixels(self, frames: np.ndarray) -> Tensor:
        pixels = super().pixels(frames)
        return pixels.sub_(self.median).mul_(GAIN) if self.centre else pixels

    def loss(self, frames: np.ndarray, times: np.ndarray) -> Tensor:
        """Global-local plus local-local, between the frames at `times` and those one step earlier."""
        maps = self.local_map(frames[np.concatenate([times, times - 1])])
        now, before = maps.flatten(2).permute(2, 0, 1).chunk(2, dim=1)  # each (88, n, 128)
        summary = self.to_global(maps[: len(times)])
        return info_nce(self.global_head(summary), before) + info_nce(self.local_head(now), before)

    def fit(self, experience: Experience, updates: int) -> None:
        frames = experience.inputs
        times = np.flatnonzero(np.diff(experience.games) == 0) + 1
        n_train = len(times) - (int(VALIDATION_SHARE * len(times)) if self.patience else 0)
        if n_train < self.batch_size:
            raise UserError(
                f"ST-DIM needs {self.batch_size} pairs of frames for a batch, and has {n_train}. Raise 'frames'."
            )
        self.median.copy_(super().pixels(median_frame(frames)))
        rng = np.random.default_rng(np.random.randint(2**31))
        epoch = n_train // self.batch_size
        checks = rng.choice(times[n_train:], (VALIDATION_BATCHES, self.batch_size)) if self.patience else ()
        best_loss, best_update, best_weights = np.inf, 0, None

        def stop_early(done: int) -> bool:
            nonlocal best_loss, best_update, best_weights
            if done % epoch == 0:
                with torch.no_grad():
                    loss = sum(self.loss(frames, batch).item() for batch in checks)
                if loss < best_loss:
                    best_loss, best_update, best_weights = loss, done, copy.deepcopy(self.state_dict())
            return done - best_update >= self.patience * epoch

        minimise(
            lambda: self.loss(frames, rng.choice(times[:n_train], self.batch_size, replace=False)),
            self,
            updates,
            self.learning_rate,
            anneal=not self.patience,
            eps=1e-5,
            muon_rate=self.muon_rate,
            stop_early=stop_early if self.patience else None,
        )
        if best_weights:
            self.load_state_dict(best_weights)
