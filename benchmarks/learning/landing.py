"""A task with small costs at each step and a large reward or penalty at the end, as many control tasks have."""

import math

import gymnasium as gym
import numpy as np
from gymnasium import spaces

TICK, GRAVITY, WIND = 0.05, 0.025, 0.005
THRUSTS = np.array([[0, 0], [0.05, 0], [-0.05, 0], [0, 0.06]])
WIDTH, HEIGHT, PAD, SAFE_SPEED = 1.2, 1.6, 0.25, 0.35


class Landing(gym.Env):
    """Set a point mass down gently on a pad for 100. Any other ending costs 100, and each step its distance."""

    def __init__(self):
        self.observation_space = spaces.Box(-np.inf, np.inf, (4,))
        self.action_space = spaces.Discrete(len(THRUSTS))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.array([self.np_random.uniform(-0.5, 0.5), 1])
        self.speed = np.array([self.np_random.uniform(-0.2, 0.2), 0])
        return self._observation(), {}

    def step(self, action):
        self.speed += THRUSTS[action] + [self.np_random.uniform(-WIND, WIND), -GRAVITY]
        self.place += TICK * self.speed
        x, y = self.place
        if abs(x) <= WIDTH and 0 <= y <= HEIGHT:
            return self._observation(), -0.1 - math.hypot(x, y) / 2, False, False, {}
        landed = y < 0 and abs(x) < PAD and math.hypot(*self.speed) < SAFE_SPEED
        return self._observation(), 100.0 if landed else -100.0, True, False, {}

    def _observation(self):
        return np.concatenate([self.place, self.speed], dtype=np.float32)
