"""The global random generators, which SB3 draws on and which our own work must leave as it found them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from sb3_apf.storage import State


def global_state() -> State:
    return {
        "python": random.getstate(),
        "numpy": np.random.get_state(legacy=False),
        "torch": torch.get_rng_state(),
        "cuda": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
    }


def set_global_state(state: State) -> None:
    version, words, gauss = state["python"]
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(state["numpy"])
    torch.set_rng_state(torch.as_tensor(state["torch"]))
    if state["cuda"] is not None and torch.cuda.is_initialized():
        torch.cuda.set_rng_state(torch.as_tensor(state["cuda"]))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators inside the block only."""
    before = global_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if before["cuda"] is not None:
        torch.cuda.manual_seed(seed)
    try:
        yield
    finally:
        set_global_state(before)
