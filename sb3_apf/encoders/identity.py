"""The observation as a flat vector."""

import numpy as np
from gymnasium import spaces

from sb3_apf.batches import Batch
from sb3_apf.encoders.contract import Context
from sb3_apf.errors import UserError


def flatten(space: spaces.Space, batch: Batch) -> np.ndarray:
    """(n, ...) → float32 (n, flatdim). Discrete values become one-hot, since their order means nothing."""
    if isinstance(space, spaces.Dict):
        return np.concatenate([flatten(part, batch[key]) for key, part in space.spaces.items()], axis=1)
    rows = np.asarray(batch).reshape(len(batch), -1)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        one_hot = np.zeros((len(rows), sizes.sum()), np.float32)
        np.put_along_axis(one_hot, rows - np.ravel(space.start) + np.cumsum(sizes) - sizes, 1, axis=1)
        return one_hot
    return rows.astype(np.float32)


class Identity:
    def __init__(self, context: Context) -> None:
        self.space = context.space
        parts = self.space.spaces.values() if isinstance(self.space, spaces.Dict) else [self.space]
        for part in parts:
            if not isinstance(part, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
                raise UserError(
                    f"It takes Box, Discrete, MultiDiscrete, MultiBinary or a flat Dict of them, not {part}."
                )
        self.dim = spaces.flatdim(self.space)

    def encode(self, observations: Batch) -> np.ndarray:
        return flatten(self.space, observations)
