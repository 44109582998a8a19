"""The two ViZDoom scenarios of Hautot, Teulière and Azzaoui (arXiv 2206.06712), with that paper's actions."""

from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from sb3_apf.envs.doom_engine import Engine
from sb3_apf.envs.score import TRUE_SCORE
from sb3_apf.errors import require_extra

SCREEN = (120, 160, 3)


class DoomScenario(gym.Env):
    """Each action holds one button for `tics` tics; the last action holds none."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 6}  # noqa: RUF012
    scenario: ClassVar[str]
    buttons: ClassVar[tuple[str, ...]]

    def __init__(self, tics: int = 6, render_mode: str | None = None) -> None:
        require_extra("vizdoom", "doom", "A Doom scenario")
        import vizdoom

        self.render_mode, self._tics = render_mode, tics
        self.observation_space = gym.spaces.Box(0, 255, SCREEN, np.uint8)
        self.action_space = gym.spaces.Discrete(len(self.buttons) + 1)
        self._presses = np.eye(len(self.buttons) + 1, len(self.buttons)).tolist()
        self._screen = np.zeros(SCREEN, np.uint8)
        self._game = game = vizdoom.DoomGame()
        game.load_config(str(Path(vizdoom.scenarios_path, f"{self.scenario}.cfg")))
        game.set_window_visible(False)
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_160X120)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_available_buttons([getattr(vizdoom.Button, name) for name in self.buttons])
        self._health_variable = vizdoom.GameVariable.HEALTH
        # We keep the time limit ourselves: the engine's own shows no last screen, and reports a termination.
        self._time_limit, self._elapsed = game.get_episode_timeout(), 0
        game.set_episode_timeout(0)
        self._engine = Engine(game)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._game.set_seed(int(self.np_random.integers(2**31)))
        self._game.new_episode()
        self._elapsed = 0
        return self._look(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        before = self._game.get_episode_time()
        reward = self._game.make_action(self._presses[action], min(self._tics, self._time_limit - self._elapsed))
        self._elapsed += self._game.get_episode_time() - before
        terminated = self._game.is_episode_finished()
        return self._look(), reward, terminated, not terminated and self._elapsed >= self._time_limit, {}

    def render(self) -> Any:
        return self._screen.copy()

    def close(self) -> None:
        self._engine.stop()

    def _look(self) -> np.ndarray:
        if state := self._game.get_state():  # there is none after a kill or a death
            self._screen = np.asarray(state.screen_buffer)
        return self._screen.copy()


class DoomBasic(DoomScenario):
    """Shoot the monster within 300 tics: +101 for the kill, −5 for a miss, −1 a tic."""

    scenario = "basic"
    buttons = ("MOVE_LEFT", "MOVE_RIGHT", "TURN_LEFT", "TURN_RIGHT", "MOVE_FORWARD", "MOVE_BACKWARD", "ATTACK")


class DoomHealthGathering(DoomScenario):
    """Survive an acid floor for up to 2,100 tics. The reward is the change in health, and the score is tics lived."""

    metadata = DoomScenario.metadata | {TRUE_SCORE: True}
    scenario = "health_gathering"
    buttons = ("MOVE_FORWARD", "MOVE_BACKWARD", "TURN_LEFT", "TURN_RIGHT")

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        before = self._health()
        screen, _, terminated, truncated, _ = super().step(action)
        return screen, self._health() - before, terminated, truncated, {TRUE_SCORE: self._elapsed}

    def _health(self) -> float:
        return max(self._game.get_game_variable(self._health_variable), 0.0)
