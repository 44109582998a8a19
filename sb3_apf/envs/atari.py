"""Atari preprocessing that also supplies the raw colour frame and the RAM."""

from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from ale_py.env import AtariEnv
from pydantic import NonNegativeInt, PositiveInt
from stable_baselines3.common.atari_wrappers import AtariWrapper, NoopResetEnv, StickyActionEnv
from stable_baselines3.common.env_util import is_wrapped

from sb3_apf.errors import UserError

NOOP = 0
FIRE_SEQUENCE = (1, 2)  # what SB3 presses to get a waiting game moving


class AtariTap(gym.Wrapper):
    """Takes the place of SB3's `AtariWrapper`: the same arguments, observations and rewards.

    It differs in four ways. A step is `frame_skip` emulator frames whatever the id. The last observation of a game
    is its real last screen. `reset` carries a game on only straight after a lost life. And encoders can read the
    frame (the maximum of the last two screens, since sprites flicker) and the RAM.
    """

    def __init__(
        self,
        env: gym.Env,
        noop_max: NonNegativeInt = 30,
        frame_skip: PositiveInt = 4,
        screen_size: PositiveInt = 84,
        terminal_on_life_loss: bool = True,
        clip_reward: bool = True,
        action_repeat_probability: float = 0.0,
    ) -> None:
        game = env.unwrapped
        if not isinstance(game, AtariEnv):
            raise UserError(f"AtariTap needs an Atari environment, not {game}.")
        if is_wrapped(env, AtariWrapper) or is_wrapped(env, AtariTap):
            raise UserError("AtariTap takes the place of AtariWrapper. Use one of them, once.")
        game._frameskip = 1  # the RL Zoo makes v5 ids with their own skip of 4, which would multiply ours
        if action_repeat_probability > 0:
            env = StickyActionEnv(env, action_repeat_probability)
        super().__init__(NoopResetEnv(env, noop_max) if noop_max else env)
        self.observation_space = gym.spaces.Box(0, 255, (screen_size, screen_size, 1), np.uint8)
        self._ale = game.ale
        self._frame_skip, self._screen_size = frame_skip, screen_size
        self._terminal_on_life_loss, self._clip_reward = terminal_on_life_loss, clip_reward
        self._start_actions = FIRE_SEQUENCE if "FIRE" in game.get_action_meanings() else ()
        self._frame = self._ale.getScreenRGB()
        self._final: dict[str, np.ndarray] = {}
        self._lives = self._steps = 0
        self._between_lives = False

    def open_tap(self, source: str) -> bool:
        return source in ("frame", "ram")

    def tap_shape(self, source: str) -> tuple[int, ...]:
        return self.read_tap(source).shape

    def read_tap(self, source: str, final: bool = False) -> np.ndarray:
        """The current frame or RAM or, with `final`, that at the end of the latest life or game."""
        if final:
            return self._final[source]
        return self._frame if source == "frame" else self._ale.getRAM()

    def reset(self, **kwargs: Any) -> tuple[np.ndarray, dict[str, Any]]:
        info: dict[str, Any] = {}
        if not self._between_lives or kwargs.get("seed") is not None:
            _, info = self.env.reset(**kwargs)
            self._frame, self._steps = self._ale.getScreenRGB(), 0
            if self._press(self._start_actions):
                raise UserError("The game ends before the agent's first step. Allow it more frames.")
        self._between_lives = False
        self._lives = self._ale.lives()
        return self._observe(), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, info = self._advance(action)
        self._steps += 1
        observation = self._observe()
        lives, lives_before = self._ale.lives(), self._lives
        self._lives = lives
        life_lost = self._terminal_on_life_loss and 0 < lives < lives_before
        if terminated or truncated or life_lost:
            self._final = {"frame": self._frame, "ram": self._ale.getRAM()}
        if life_lost and not (terminated or truncated):
            # The next life starts here and not in `reset`, which could not report a game that ends meanwhile.
            game_over = self._press((NOOP, *self._start_actions))
            info.update(game_over or {})
            self._between_lives = not game_over
        if "episode" in info:
            info["episode"]["l"] = self._steps  # Monitor, inside us, counted emulator frames
        return (
            observation,
            float(np.sign(reward)) if self._clip_reward else reward,
            terminated or life_lost,
            truncated,
            info,
        )

    def _advance(self, action: Any) -> tuple[float, bool, bool, dict[str, Any]]:
        total, previous = 0.0, None
        for frames_left in range(self._frame_skip, 0, -1):
            _, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
            if frames_left == 2:
                previous = self._ale.getScreenRGB()
        self._frame = self._ale.getScreenRGB()
        if previous is not None:
            np.maximum(self._frame, previous, out=self._frame)
        return total, terminated, truncated, info

    def _press(self, actions: tuple[int, ...]) -> dict[str, Any] | None:
        """Take actions that the agent does not see. Returns the last info if the game ends."""
        for action in actions:
            _, terminated, truncated, info = self._advance(action)
            if terminated or truncated:
                return info
        return None

    def _observe(self) -> np.ndarray:
        grey = cv2.cvtColor(self._frame, cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, (self._screen_size,) * 2, interpolation=cv2.INTER_AREA)[:, :, None]
