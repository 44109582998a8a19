"""`APFCallback`: connects the wrapper to an agent, trains Φ and logs it."""

import os
import warnings
from collections.abc import Iterator

import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import (
    VecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecTransposeImage,
    unwrap_vec_wrapper,
)

from sb3_apf.errors import ARS_REASON, HER_REASON, UserError
from sb3_apf.infos import DEFERRED_SHAPING, AddsDeferredShaping, ExpectsDeferredShaping
from sb3_apf.shaping.shaper import QUEUE_ROWS, Shaper
from sb3_apf.shaping.wrapper import APFWrapper

BLIND_TO_REWARDS = (VecFrameStack, VecTransposeImage)


class APFCallback(BaseCallback):
    """Turns on the shaping of the agent's `APFWrapper`, with the agent's own γ, seed and device.

    The shaping state lives in the wrapper, so a second `learn()` carries on, with this callback or a new one.

    :param load_path: a saved shaping state to start from
    :param save_path: where to save the shaping state when learning ends
    """

    wrapper: APFWrapper
    shaper: Shaper

    def __init__(
        self,
        load_path: str | os.PathLike[str] | None = None,
        save_path: str | os.PathLike[str] | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self._load_path, self._save_path = load_path, save_path

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the shaping state now. `APFCallback(load_path=path)` restores it."""
        if not hasattr(self, "wrapper"):
            raise UserError("There is no shaping state yet: learn with this callback first.")
        self.wrapper.save_shaping(path)

    def _init_callback(self) -> None:
        if not isinstance(self.model, OnPolicyAlgorithm | OffPolicyAlgorithm):
            raise UserError(ARS_REASON)
        buffer = self.model.rollout_buffer if isinstance(self.model, OnPolicyAlgorithm) else self.model.replay_buffer
        if isinstance(buffer, HerReplayBuffer):
            raise UserError(HER_REASON)
        wrapper = unwrap_vec_wrapper(self.training_env, APFWrapper)
        if wrapper is None:
            raise UserError("APFCallback found no APFWrapper. Wrap the environment first: env = APFWrapper(env).")
        if self._save_path and not os.path.isdir(os.path.dirname(self._save_path) or "."):
            raise UserError(f"The folder of save_path {self._save_path} does not exist.")
        outside = list(_wrappers_outside(self.training_env, wrapper))
        if any(isinstance(layer, VecMonitor) for layer in outside):
            raise UserError(
                "VecMonitor is outside APFWrapper, so it would log shaped scores. Use APFWrapper(VecMonitor(env))."
            )
        self._strangers = [type(w).__name__ for w in outside if not isinstance(w, (*BLIND_TO_REWARDS, VecNormalize))]
        if self._load_path:
            wrapper.load_shaping(self._load_path)
            self._load_path = None  # or a second learn() would throw the first one's work away
        ours = isinstance(buffer, AddsDeferredShaping | ExpectsDeferredShaping)
        defer = ours and all(isinstance(layer, BLIND_TO_REWARDS) for layer in outside)
        self._expecting = buffer if defer and isinstance(buffer, ExpectsDeferredShaping) else None
        wrapper.attach(self.model.gamma, self.model.seed, self.model.device, defer)
        assert wrapper.shaper is not None
        self.wrapper, self.shaper = wrapper, wrapper.shaper
        self._replay = getattr(self.model, "replay_buffer", None)
        self.shaper.potential.serve(self._replay)
        self._period, self._trained = self.model.num_timesteps // QUEUE_ROWS, False
        self._record()

    def _on_rollout_start(self) -> None:
        # An empty queue at the start of a rollout is where a checkpoint can be taken without changing the run.
        # Emptying it by the step count makes sure that there are such moments, and the same ones after resuming.
        if (period := self.model.num_timesteps // QUEUE_ROWS) != self._period:
            self._period = period
            self.shaper.flush()

    def _on_step(self) -> bool:
        if self._strangers:
            self._check_rewards_arrive()
        if self._expecting:
            self._expecting.expect_shaping(self.locals["infos"][0][DEFERRED_SHAPING])
        self._trained |= self.shaper.train_if_due()
        if isinstance(self.model, OffPolicyAlgorithm) and self.locals["dones"].any():  # when these agents write logs
            self._record()
        return True

    def _on_rollout_end(self) -> None:
        if isinstance(self.model, OnPolicyAlgorithm):
            self._record()
        elif self._trained:
            self._complete_replay()
            self.shaper.potential.refresh(self.shaper.gamma)
            self._trained = False

    def _on_training_end(self) -> None:
        self.wrapper.detach()
        self._complete_replay()
        self._record()
        if self._save_path:
            self.save(self._save_path)
        if not self.shaper.potential.active:
            warnings.warn(
                f"APF never shaped a reward: {self.shaper.potential.status()}.", NeverShapedWarning, stacklevel=2
            )

    def _complete_replay(self) -> None:
        if isinstance(self._replay, AddsDeferredShaping):
            self._replay.add_deferred_shaping()

    def _record(self) -> None:
        for key, value in self.shaper.diagnostics().items():
            self.logger.record(f"apf/{key}", value)

    def _check_rewards_arrive(self) -> None:
        expected, normaliser = self.wrapper.emitted_rewards, self.model.get_vec_normalize_env()
        checks = [(self.locals["rewards"], expected)]
        if normaliser is not None:
            checks = [
                (normaliser.get_original_reward(), expected),
                (self.locals["rewards"], normaliser.normalize_reward(expected)),
            ]
        if not all(np.allclose(arrived, sent) for arrived, sent in checks):
            raise UserError(
                f"A wrapper outside APFWrapper ({', '.join(self._strangers)}) "
                "changes rewards, and would clip or distort "
                "the shaping. Put it inside APFWrapper."
            )


class NeverShapedWarning(UserWarning):
    """Learning ended before the shaping became active, so the agent was a bare one."""


def _wrappers_outside(env: VecEnv, inner: VecEnv) -> Iterator[VecEnvWrapper]:
    """From the outermost inwards."""
    while env is not inner:
        assert isinstance(env, VecEnvWrapper)
        yield env
        env = env.venv
