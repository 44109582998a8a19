"""Returns over several steps, which the replay buffer and Φ both learn from."""

import numpy as np


def returns_ahead(rewards: np.ndarray, stops: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """The discounted sum of each row of `rewards` (n, horizon), up to and with its first stop, and how many it took."""
    horizon = rewards.shape[1]
    lengths = np.where(stops.any(1), stops.argmax(1) + 1, horizon)
    return (rewards * (np.arange(horizon) < lengths[:, None])) @ gamma ** np.arange(horizon), lengths
