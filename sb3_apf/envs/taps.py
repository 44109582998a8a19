"""Taps: wrappers that hand an encoder raw frames on request, so that none travel through `info`."""

from typing import Any, SupportsFloat

import cv2
import gymnasium as gym
import numpy as np
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first

LONGEST_SIDE = 256  # pixels; larger frames are shrunk, since pretraining holds thousands of them


def is_picture(space: gym.Space) -> bool:
    """Whether observations are single grey or colour images."""
    return is_image_space(space) and min(space.shape or ()) in (1, 3)


def as_frame(image: np.ndarray, channels_first: bool = False) -> np.ndarray:
    """A grey or colour image as a new uint8 (H, W, 3) array."""
    image = np.moveaxis(image, 0, -1) if channels_first else image
    frame = np.array(np.broadcast_to(image, (*image.shape[:2], 3)), np.uint8, order="C")
    if (shrink := LONGEST_SIDE / max(frame.shape[:2])) < 1:
        return cv2.resize(frame, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return frame


class FrameTap(gym.Wrapper):
    """Supplies frames to encoders: the observation if it is an image, or else the `rgb_array` rendering.

    Put it around the environment before any wrapper that changes observations. `make_env` does.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._observed = is_picture(env.observation_space)
        self._in_use = False
        self._observation: Any = None
        self._final = np.empty(0, np.uint8)

    def open_tap(self, source: str) -> bool:
        """Whether `source` is on offer. From now on, the last frame of each episode is kept."""
        offered = source == "frame" and (self._observed or self.render_mode == "rgb_array")
        self._in_use |= offered
        return offered

    def tap_shape(self, source: str) -> tuple[int, ...]:
        if self._observation is None:
            self.reset()  # nothing can be rendered before the first reset
        return self.read_tap(source).shape

    def read_tap(self, source: str, final: bool = False) -> np.ndarray:
        """The current frame or, with `final`, the last one of the episode that ended most recently."""
        if final:
            return self._final
        if not self._observed:
            return as_frame(np.asarray(self.render()))
        assert isinstance(self.observation_space, gym.spaces.Box)
        return as_frame(self._observation, is_image_space_channels_first(self.observation_space))

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(**kwargs)
        return self._observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        if self._in_use and (terminated or truncated):
            self._final = self.read_tap("frame")
        return self._observation, reward, terminated, truncated, info
