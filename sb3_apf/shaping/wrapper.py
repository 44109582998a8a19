"""`APFWrapper`: adds the shaping term to the rewards of a vectorised environment."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor, VecNormalize, is_vecenv_wrapped
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.encoders.loading import build_encoder, pretrain
from sb3_apf.encoders.task import Task
from sb3_apf.envs.score import TRUE_SCORE, final_score
from sb3_apf.envs.sources import SourceReader
from sb3_apf.errors import UserError
from sb3_apf.infos import DEFERRED_SHAPING, SHAPING, UNSHAPED_REWARD
from sb3_apf.shaping.presets import POTENTIALS
from sb3_apf.shaping.settings import shaping_settings
from sb3_apf.shaping.shaper import Shaper, Step
from sb3_apf.storage import State, load_state, save_state

FIXED_BY_A_SAVE = ("preset", "hidden", "capacity", "memory_mb", "max_states")


class APFWrapper(VecEnvWrapper):
    """Adds γΦ(z') − Φ(z) to each reward while an agent learns with `APFCallback`.

    At any other time it passes rewards through and encodes nothing, so it is harmless on an evaluation environment.
    It goes outside Monitor and reward clipping, and inside `VecNormalize`.

    :param encoder: an installed encoder's name, or what `load_encoder` returned. It is pretrained when learning starts.
    :param encoder_kwargs: the settings of a named encoder
    :param settings: those of docs/shaping.md, such as `preset` and `scale`
    """

    def __init__(
        self,
        venv: VecEnv,
        encoder: str | FrozenEncoder = "identity",
        encoder_kwargs: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(venv, VecEnv):
            raise UserError("APFWrapper wraps a VecEnv. Use sb3_apf.make_env, or SB3's make_vec_env or DummyVecEnv.")
        if is_vecenv_wrapped(venv, VecNormalize):
            raise UserError(
                "APFWrapper is outside VecNormalize, where off-policy agents would drop the shaping and Φ's inputs "
                "would drift. Swap them: VecNormalize(APFWrapper(env))."
            )
        if is_vecenv_wrapped(venv, APFWrapper):
            raise UserError("This environment already has an APFWrapper. A second would shape it twice.")
        super().__init__(venv)
        self.settings = shaping_settings(settings)
        self._task = Task.of(venv)
        self._named = isinstance(encoder, str)
        self._kwargs = encoder_kwargs or {}
        if isinstance(encoder, str):
            encoder = build_encoder(encoder, venv, self._task, self._kwargs, "cpu")
        elif not isinstance(encoder, FrozenEncoder) or encoder_kwargs:
            raise UserError("Give APFWrapper an encoder's name and its encoder_kwargs, or what load_encoder returned.")
        self.encoder = encoder
        self._reader = SourceReader(venv, encoder.source, encoder.name)
        self._monitored = is_vecenv_wrapped(venv, VecMonitor) or all(venv.env_is_wrapped(Monitor))
        self._running_scores = np.zeros(self.num_envs)
        self._latest: VecEnvObs | None = None
        self._saved: State | None = None
        self._attached = self._deferring = False
        self._in_step = False  # whether the shaper has seen every step up to now
        self.shaper: Shaper | None = None
        self.emitted_rewards = np.zeros(self.num_envs, np.float32)

    def reset(self) -> VecEnvObs:
        self._latest = self.venv.reset()
        self._running_scores[:] = 0
        self._in_step = False
        return self._latest

    def step_async(self, actions: np.ndarray) -> None:
        if self._attached and not self._in_step:
            assert self.shaper is not None
            self.shaper.begin(self._reader.current(self._latest))
        self._in_step = self._attached
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        self._latest = observations
        ended = dones.nonzero()[0].tolist()
        scores = self._scores(rewards, ended, infos)
        if not self._attached:
            return observations, rewards, dones, infos
        assert self.shaper is not None
        step = Step(self._reader.current(observations), rewards.astype(np.float32), dones.copy(), scores=scores)
        if ended:
            step.final = self._reader.final(ended, infos)
            step.terminal = np.array([not infos[i].get("TimeLimit.truncated", False) for i in ended])
        self.shaper.push(step)
        if self._deferring:
            infos[0][DEFERRED_SHAPING] = partial(self.shaper.term_of, step)
        else:
            terms = self.shaper.term_of(step)
            for info, reward, term in zip(infos, rewards.tolist(), terms.tolist(), strict=True):
                info[UNSHAPED_REWARD], info[SHAPING] = reward, term
            rewards = rewards + terms
        self.emitted_rewards = rewards.copy()
        return observations, rewards, dones, infos

    def prepare(self, device: torch.device) -> None:
        """Put a named encoder on `device`, and pretrain it if its weights are neither loaded nor cached."""
        if self._named and device != self.encoder.device:
            old, self.encoder = (
                self.encoder,
                build_encoder(self.encoder.name, self.venv, self._task, self._kwargs, device),
            )
            if old.ready:
                self.encoder.set_state(old.get_state())
        pretrain(self.encoder, self._task)

    def attach(
        self, gamma: float, seed: int | None = None, device: str | torch.device = "cpu", defer: bool = False
    ) -> None:
        """Start shaping. `APFCallback` calls this.

        :param defer: leave rewards alone, and hand each term to one of our buffers through `info`
        """
        if self.shaper is None:
            self.shaper = self._build_shaper(gamma, seed, torch.device(device))
        self.shaper.flush()
        self.shaper.gamma = gamma
        self._attached, self._deferring = True, defer

    def detach(self) -> None:
        if self.shaper is not None:
            self.shaper.flush()
        self._attached = False

    def save_shaping(self, path: str | os.PathLike[str]) -> None:
        """Write the trajectories, Φ and the encoder's weights to one safetensors file."""
        if self.shaper is None and self._saved is None:
            raise UserError("There is no shaping state yet: learn with APFCallback first.")
        state = self.shaper.get_state() if self.shaper else self._saved
        save_state(Path(path), {"shaper": state, "running_scores": self._running_scores})

    def load_shaping(self, path: str | os.PathLike[str], *, same_place: bool = False) -> None:
        """Read what `save_shaping` wrote. It needs no pretraining and no cache.

        :param same_place: the environments are exactly where they were, so the unfinished games go on
        """
        state = load_state(Path(path))
        if "shaper" not in state:
            raise UserError(f"{path} is not a saved shaping state.")
        saved, now = state["shaper"], self.settings.model_dump(mode="json")
        fixed = {key: value for key, value in saved["settings"].items() if key in FIXED_BY_A_SAVE}
        if changed := {key: value for key, value in fixed.items() if value != now.get(key)}:
            raise UserError(f"{path} was saved with other settings. Give APFWrapper {changed}.")
        if saved["z"].shape[1] != self.encoder.dim:
            raise UserError(
                f"{path} holds embeddings of size {saved['z'].shape[1]}, and here they are {self.encoder.dim}."
            )
        self.encoder.set_state(saved["encoder"])
        self.detach()
        self._saved, self.shaper, self._in_step = saved, None, same_place
        if same_place:
            self._running_scores = state["running_scores"]

    def _build_shaper(self, gamma: float, seed: int | None, device: torch.device) -> Shaper:
        self.prepare(device)
        seed = seed if self.settings.seed is None else self.settings.seed
        potential = POTENTIALS[self.settings.preset](self.num_envs, self.encoder.dim, self.settings, seed, device)
        shaper = Shaper(self.encoder, potential, self.num_envs, gamma)
        if self._saved:
            shaper.set_state(self._saved)
            self._saved = None
        return shaper

    def _scores(self, rewards: np.ndarray, ended: list[int], infos: list[dict[str, Any]]) -> dict[int, float]:
        """The true score of each whole game that just ended. Without a Monitor, an episode is a game."""
        if self._monitored:
            return {i: score for i in ended if (score := final_score(infos[i])) is not None}
        self._running_scores += rewards
        scores = {i: float(infos[i].get(TRUE_SCORE, self._running_scores[i])) for i in ended}
        self._running_scores[ended] = 0
        return scores
