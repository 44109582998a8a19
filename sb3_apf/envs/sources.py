"""Reading what an encoder asks for (frames, RAM or observations) from a vectorised environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.preprocessing import is_image_space_channels_first
from stable_baselines3.common.vec_env import VecEnv

from sb3_apf.batches import Batch, map_arrays, stack
from sb3_apf.envs.ids import atari_game
from sb3_apf.envs.taps import as_frame, is_picture
from sb3_apf.errors import UserError


def spec_of(venv: VecEnv) -> EnvSpec | None:
    return venv.get_attr("spec", 0)[0]


class SourceReader:
    """Reads one source. Raises UserError, naming `encoder`, if the environment cannot supply it."""

    def __init__(self, venv: VecEnv, source: str, encoder: str) -> None:
        self._venv, self._source = venv, source
        self._tapped = (
            source != "observation" and venv.has_attr("open_tap") and all(venv.env_method("open_tap", source))
        )
        if source == "observation" or self._tapped:
            return
        spec = spec_of(venv)
        name = spec.id if spec else "this environment"
        if atari_game(spec):
            raise UserError(
                f"The encoder {encoder!r} needs Atari's raw {source}. Make the environment with sb3_apf.make_env, "
                "or put sb3_apf.AtariTap in place of AtariWrapper."
            )
        if source == "ram":
            raise UserError(
                f"The encoder {encoder!r} reads Atari's RAM, and {name} is not an Atari game. Try 'identity'."
            )
        if not is_picture(venv.observation_space):
            raise UserError(
                f"The encoder {encoder!r} needs frames, and {name} gives none. It needs image observations, or "
                "render_mode='rgb_array' and sb3_apf.FrameTap (which make_env adds). Otherwise try 'identity'."
            )

    def shape(self) -> tuple[int, ...]:
        """Of one frame or one reading of the RAM."""
        if self._tapped:
            return self._venv.env_method("tap_shape", self._source, indices=0)[0]
        return self._from_observations(np.zeros((1, *(self._venv.observation_space.shape or ())), np.uint8)).shape[1:]

    def current(self, observations: Batch) -> Batch:
        """A new batch with a row for each environment, given the observations that they just returned."""
        if self._tapped:
            return np.stack(self._venv.env_method("read_tap", self._source))
        return self._from_observations(map_arrays(np.array, observations))

    def final(self, ended: Sequence[int], infos: Sequence[dict[str, Any]]) -> Batch:
        """The last state of each environment in `ended`, which has already been reset."""
        if self._tapped:
            return np.stack(self._venv.env_method("read_tap", self._source, True, indices=ended))
        return self._from_observations(stack([infos[i]["terminal_observation"] for i in ended]))

    def _from_observations(self, observations: Batch) -> Batch:
        if self._source == "observation":
            return observations
        space = self._venv.observation_space
        assert isinstance(space, gym.spaces.Box)
        return np.stack([as_frame(image, is_image_space_channels_first(space)) for image in observations])
