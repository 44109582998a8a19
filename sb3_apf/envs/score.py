"""The true score of a game: whole, unclipped and unshaped."""

from typing import Any, SupportsFloat

import gymnasium as gym
from stable_baselines3.common.monitor import Monitor

TRUE_SCORE = "true_score"  # in `info`: the score so far, for a task whose score is not the sum of its rewards


def final_score(info: dict[str, Any]) -> float | None:
    """The score of the game that this step ended, or None if Monitor says that it goes on."""
    return float(info.get(TRUE_SCORE, info["episode"]["r"])) if "episode" in info else None


class _ScoreAsReward(gym.Wrapper):
    """Pays the true score in one sum at the end, and keeps the real reward aside."""

    reward: SupportsFloat = 0.0

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, self.reward, terminated, truncated, info = self.env.step(action)
        return observation, info[TRUE_SCORE] if terminated or truncated else 0.0, terminated, truncated, info


class ScoreMonitor(Monitor):
    """A Monitor that logs `info["true_score"]`, while the agent still gets the task's rewards."""

    env: _ScoreAsReward

    def __init__(self, env: gym.Env, *args: Any, **kwargs: Any) -> None:
        super().__init__(_ScoreAsReward(env), *args, **kwargs)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = super().step(action)
        return observation, self.env.reward, terminated, truncated, info
