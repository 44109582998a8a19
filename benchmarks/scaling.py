"""That the shaping's cost does not grow as its store fills or faster than the environments, and that memory is flat."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import torch
from stable_baselines3.common.callbacks import BaseCallback

from sb3_apf import APFWrapper, make_env
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.resolve import resolve
from sb3_apf.experiments.train import train

FILL = 4000  # steps that fill the replay and the trajectory store below


def microseconds_per_transition(env, transitions):
    """Stepping at random and training Φ, with no agent."""
    actions = np.random.default_rng(0).integers(2, size=(transitions // env.num_envs, env.num_envs))
    started = time.perf_counter()
    for row in actions:
        env.step(row)
        env.shaper.train_if_due()
    return 1e6 * (time.perf_counter() - started) / actions.size


def shaped(n_envs):
    env = APFWrapper(make_env("CartPole-v1", n_envs, seed=0))
    env.attach(0.99, seed=0)
    env.reset()
    microseconds_per_transition(env, 2000)
    return env


class PrintsMemory(BaseCallback):
    def _on_step(self):
        if self.num_timesteps % FILL == 0:
            print(f"| {self.num_timesteps // FILL} | {psutil.Process().memory_info().rss / 1e6:.0f} |", flush=True)
        return True


def main():
    torch.set_num_threads(1)
    print("| environments | µs a transition |\n|---|---|")
    for n_envs in (1, 4, 16, 64):
        print(f"| {n_envs} | {microseconds_per_transition(shaped(n_envs), 6400):.0f} |")
    print("\n| games in the store | µs a transition |\n|---|---|")
    env = shaped(8)
    for _ in range(6):
        print(f"| {len(env.shaper.potential.history.games())} | {microseconds_per_transition(env, 12_000):.0f} |")
    print("\n| times the steps that fill the buffers | resident MB, APF-DQN on Breakout |\n|---|---|")
    hyperparams = {"buffer_size": FILL, "learning_starts": 500, "train_freq": 32, "callback": "__main__.PrintsMemory"}
    request = RunConfig(
        algo="dqn",
        env="ALE/Breakout-v5",
        encoder="ram",
        seed=0,
        n_timesteps=11 * FILL,
        num_threads=1,
        hyperparams=hyperparams,
        apf={"capacity": 10, "memory_mb": 2},
        save_freq=FILL,
        eval_freq=FILL * 2,
        eval_episodes=1,
    )
    with tempfile.TemporaryDirectory() as folder:
        train(resolve(request), Path(folder))


if __name__ == "__main__":
    main()
