"""`FeatureWrapper`: an encoder's embedding as the agent's own observation."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.utils import get_device
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from sb3_apf.batches import Batch
from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.encoders.loading import build_encoder, held_out_inputs, pretrain
from sb3_apf.encoders.task import Task
from sb3_apf.envs.sources import SourceReader
from sb3_apf.storage import State

CALIBRATION_INPUTS, CALIBRATION_EVERY = 500, 4
CLIP = 10.0


class FeatureWrapper(VecEnvWrapper):
    """The agent sees `encoder`'s output, so that its replay stores features and not frames.

    The encoder is pretrained, if need be, at the first reset. To stack features, put `VecFrameStack` outside.

    :param standardise: centre and scale by what random play gives. The figures are fixed, so that stored features
        stay valid. RBQN turns it off, as it relies on sparse activations.
    """

    def __init__(
        self,
        venv: VecEnv,
        encoder: str | FrozenEncoder,
        encoder_kwargs: Mapping[str, Any] | None = None,
        standardise: bool = True,
        device: str = "auto",
    ) -> None:
        self._feature_task = Task.of(venv)
        if isinstance(encoder, str):
            encoder = build_encoder(encoder, venv, self._feature_task, encoder_kwargs or {}, get_device(device))
        super().__init__(venv, gym.spaces.Box(-np.inf, np.inf, (encoder.dim,), np.float32))
        self.feature_encoder = encoder
        self._feature_reader = SourceReader(venv, encoder.source, encoder.name)
        self._standardise = standardise
        self._moments: np.ndarray | None = None  # (2, dim): mean and spread

    def prepare(self) -> None:
        encoder = self.feature_encoder
        pretrain(encoder, self._feature_task)
        if self._standardise and self._moments is None:
            z = encoder.encode(held_out_inputs(encoder, self._feature_task, CALIBRATION_INPUTS, CALIBRATION_EVERY))
            spread = z.std(0)
            # What hardly varies in random play may vary in good play, so it is not magnified without limit.
            self._moments = np.stack([z.mean(0), np.maximum(spread, 0.1 * spread.mean() or 1)])

    def reset(self) -> np.ndarray:
        self.prepare()
        return self._features(self._feature_reader.current(self.venv.reset()))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        if ended := dones.nonzero()[0].tolist():
            for i, final in zip(ended, self._features(self._feature_reader.final(ended, infos)), strict=True):
                infos[i]["terminal_observation"] = final
        return self._features(self._feature_reader.current(observations)), rewards, dones, infos

    def get_feature_state(self) -> State:
        self.prepare()
        return {"encoder": self.feature_encoder.get_state(), "moments": self._moments}

    def set_feature_state(self, state: State) -> None:
        self.feature_encoder.set_state(state["encoder"])
        self._moments = state["moments"]

    def _features(self, inputs: Batch) -> np.ndarray:
        z = self.feature_encoder.encode(inputs)
        return z if self._moments is None else ((z - self._moments[0]) / self._moments[1]).clip(-CLIP, CLIP)
