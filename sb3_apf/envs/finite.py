"""Stopping at the first NaN, before it reaches a buffer or a weight."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from sb3_apf.batches import is_finite, map_arrays
from sb3_apf.errors import RunError


def require_finite(values: Any, what: str) -> None:
    if not is_finite(values):
        raise RunError(
            f"The environment returned a NaN or infinite {what}. Nothing can be learned from it: fix the environment."
        )


class RequireFinite(VecEnvWrapper):
    """Like SB3's `VecCheckNan`, but it covers final observations and costs nothing on images."""

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        require_finite(observations, "observation")
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        require_finite(rewards, "reward")
        require_finite(observations, "observation")
        for i in dones.nonzero()[0]:
            require_finite(map_arrays(np.asarray, infos[i]["terminal_observation"]), "observation")
        # Workers give float64 rewards and in-process environments float32. With one type, a run is the same on both.
        return observations, rewards.astype(np.float32, copy=False), dones, infos
