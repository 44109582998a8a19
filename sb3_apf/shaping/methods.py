"""Where the two presets differ in kind: what P is trained on, when, and how Φ is made from it."""

import numpy as np

from sb3_apf.shaping.maths import good_minus_bad_share
from sb3_apf.shaping.settings import ShapingSettings
from sb3_apf.shaping.trajectories import TrajectoryStore

Batches = tuple[np.ndarray, np.ndarray]  # states (batches, n, dim) and targets (batches, n)


class Calibrated:
    """Φ = scale · Δ · (1 + P), where Δ is what being in a good state is worth, in the agent's own rewards."""

    keeps_best = False  # a store of the best ever ends up with nothing bad in it
    worst_can_be_good = False
    zero_at_termination = True
    counts_episodes = False  # `train_every` counts steps

    @staticmethod
    def batches(
        store: TrajectoryStore, good: np.ndarray, settings: ShapingSettings, rng: np.random.Generator
    ) -> Batches:
        """Regressing on +1 for a good visit and −1 for a bad one has Eq. 6 as its minimiser, with no counting."""
        steps, half = settings.gradient_steps, settings.batch_size // 2
        sides = [store.sample_states(side, steps * half, rng).reshape(steps, half, -1) for side in (good, ~good)]
        return np.concatenate(sides, axis=1), np.tile(np.repeat([1.0, -1.0], half), (steps, 1))

    @staticmethod
    def unit(store: TrajectoryStore, good: np.ndarray) -> float:
        """Δ: the gap between the mean discounted return of good states and that of bad ones."""
        high, low = (np.average(store.mean_returns, weights=store.lengths * side) for side in (good, ~good))
        return float(abs(high - low))

    @staticmethod
    def height(p: np.ndarray) -> np.ndarray:
        return 1 + np.minimum(np.maximum(p, -1), 1)


class Paper:
    """Φ = P, trained on Eq. 6 as APF+ describes it, and as its first author's code does where the paper is silent."""

    keeps_best = True
    worst_can_be_good = True
    zero_at_termination = False
    counts_episodes = True

    @staticmethod
    def batches(
        store: TrajectoryStore, good: np.ndarray, settings: ShapingSettings, rng: np.random.Generator
    ) -> Batches:
        """`batch_size` counts games here, and each step takes all their distinct states."""
        sides = (store.sample_games(side, settings.batch_size // 2, rng) for side in (good, ~good))
        states, targets = good_minus_bad_share(next(sides), next(sides))
        return states[None].repeat(settings.gradient_steps, 0), targets[None].repeat(settings.gradient_steps, 0)

    @staticmethod
    def unit(store: TrajectoryStore, good: np.ndarray) -> float:
        return 1.0

    @staticmethod
    def height(p: np.ndarray) -> np.ndarray:
        return p


METHODS: dict[str, type[Calibrated | Paper]] = {"calibrated": Calibrated, "paper": Paper}
