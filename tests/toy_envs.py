"""Small environments with known answers. Importing this registers them, so it suits --gym-packages too."""

import os
import random

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Corridor(gym.Env):
    """Start at 2. Reaching 6 pays 1, and reaching 0 pays nothing. Both end the episode."""

    observation_space, action_space = spaces.Discrete(7), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = 2
        return self.position, {}

    def step(self, action):
        self.position += 1 if action == 1 else -1
        return self.position, float(self.position == 6), self.position in (0, 6), False, {}

    def action_masks(self):
        return np.array([self.position != 1, True])


class Noise(gym.Env):
    """Random observations from any space, random rewards, and episodes of random length."""

    def __init__(self, space="box", continuous=False, ending=0.1, fail_at=None, failure="reward", own_rng=True):
        self.observation_space = SPACES[space]()
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)
        self.ending, self.fail_at, self.failure, self.own_rng, self.steps = ending, fail_at, failure, own_rng, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(
            int(self.np_random.integers(2**31)) if self.own_rng else random.SystemRandom().getrandbits(31)
        )
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        observation, reward = self.observation_space.sample(), 3 * self.np_random.random()
        if self.steps == self.fail_at:
            if self.failure == "exit":
                os._exit(1)
            observation, reward = (observation, np.nan) if self.failure == "reward" else (observation * np.nan, reward)
        return observation, reward, self.np_random.random() < self.ending, False, {}

    def action_masks(self):
        return np.array([True, True])


SPACES = {
    "box": lambda: spaces.Box(-1, 1, (3,)),
    "discrete": lambda: spaces.Discrete(5),
    "multi_discrete": lambda: spaces.MultiDiscrete([2, 3]),
    "multi_binary": lambda: spaces.MultiBinary(4),
    "dict": lambda: spaces.Dict(where=spaces.Box(-1, 1, (2,)), what=spaces.Discrete(3)),
    "bytes": lambda: spaces.Box(0, 9, (3,), np.uint8),
    "dict_of_bytes": lambda: spaces.Dict(counts=spaces.Box(0, 9, (3,), np.uint8)),
    "image": lambda: spaces.Box(0, 255, (40, 44, 3), np.uint8),
}

gym.register("Corridor-v0", "toy_envs:Corridor", max_episode_steps=12)
gym.register("Noise-v0", "toy_envs:Noise", max_episode_steps=15)
gym.register("Endless-v0", "toy_envs:Noise", kwargs={"ending": 0})
