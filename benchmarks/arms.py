"""The agents that are timed. Each has the same Zoo settings, and is brought to a steady state with learning on."""

import time
import warnings
from collections import Counter
from dataclasses import dataclass, field

import psutil
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

ATARI_DQN = {"buffer_size": 100_000, "learning_rate": 1e-4, "batch_size": 32, "target_update_interval": 1000}
ATARI_PPO = {
    "n_steps": 128,
    "n_epochs": 4,
    "batch_size": 256,
    "learning_rate": 2.5e-4,
    "clip_range": 0.1,
    "ent_coef": 0.01,
}
STEADY_EPSILON = {"exploration_initial_eps": 0.01, "exploration_final_eps": 0.01}  # as for 90% of a real run
TINY_BUDGET = {"frames": 200, "updates": 5}  # encoding takes as long whatever the weights are
WARM_UP_STEPS = 2048


@dataclass(frozen=True)
class Arm:
    interface: str  #: stock, cli or python
    algo: str
    encoder: str = "none"
    threads: int | None = None
    hyperparams: dict = field(default_factory=dict)


def build_stock(arm, env_id, device):
    import ale_py  # noqa: F401

    # frameskip=1, or SB3's wrapper would skip 16 frames a step on a v5 id
    env = make_atari_env(env_id, 8 if arm.algo == "ppo" else 1, seed=0, env_kwargs={"frameskip": 1})
    agent, settings = (PPO, ATARI_PPO) if arm.algo == "ppo" else (DQN, ATARI_DQN | STEADY_EPSILON)
    return agent("CnnPolicy", VecFrameStack(env, 4), seed=0, device=device, **settings), None


def build_python(arm, env_id, device):
    """The README's example, which is also what the real Zoo builds: SB3's own DQN with our policy and buffer."""
    from sb3_apf import APFWrapper, DuelingCnnPolicy, FrameReplayBuffer, make_env

    env = APFWrapper(make_env(env_id, seed=0), arm.encoder, TINY_BUDGET)
    settings = ATARI_DQN | STEADY_EPSILON
    return DQN(DuelingCnnPolicy, env, replay_buffer_class=FrameReplayBuffer, seed=0, device=device, **settings), env


def build_cli(arm, env_id, device):
    """What `sb3-apf train` builds."""
    from sb3_apf.encoders.discovery import catalogue
    from sb3_apf.experiments.agent import build_agent
    from sb3_apf.experiments.config import RunConfig
    from sb3_apf.experiments.pipeline import Pipeline
    from sb3_apf.experiments.resolve import resolve

    settings = (ATARI_PPO if arm.algo == "ppo" else ATARI_DQN) if env_id.startswith("ALE/") else {}
    learns = arm.encoder != "none" and catalogue().find(arm.encoder).learns
    request = RunConfig(
        algo=arm.algo,
        env=env_id,
        encoder=arm.encoder,
        encoder_kwargs=TINY_BUDGET if learns else {},
        hyperparams=settings | (STEADY_EPSILON if arm.algo == "dqn" else {}) | arm.hyperparams,
        seed=0,
        device=device,
    )
    config = resolve(request)
    torch.set_num_threads(arm.threads or config.num_threads)
    pipeline = Pipeline(config)
    return build_agent(config, pipeline), pipeline.shaping


class Runner:
    """Lives in a process of its own, so that one arm's threads and allocator do not touch another's."""

    def __init__(self, arm, env_id, device):
        warnings.simplefilter("ignore")
        if arm.threads:
            torch.set_num_threads(arm.threads)
        build = {"stock": build_stock, "python": build_python, "cli": build_cli}[arm.interface]
        self.model, self.shaping = build(arm, env_id, device)
        self._gather(lambda: self.model.num_timesteps >= WARM_UP_STEPS and (not self.shaping or self._active()))
        self.learn(256)

    def learn(self, steps):
        """Returns steps per second."""
        from sb3_apf import APFCallback

        first, started = self.model.num_timesteps, time.perf_counter()
        self.model.learn(steps, APFCallback() if self.shaping else None, reset_num_timesteps=False)
        if self.model.device.type == "cuda":
            torch.cuda.synchronize()
        return (self.model.num_timesteps - first) / (time.perf_counter() - started)

    def breakdown(self, steps):
        """Milliseconds per step in each part."""
        spent, model = Counter(), self.model

        def clock(owner, name, part):
            inner = getattr(owner, name)

            def timed(*args, **kwargs):
                before, started = sum(spent.values()), time.perf_counter()
                result = inner(*args, **kwargs)
                spent[part] += time.perf_counter() - started - (sum(spent.values()) - before)
                return result

            setattr(owner, name, timed)

        clock(model.env, "step_wait", "environment")
        clock(model, "train", "update")
        clock(*((model, "predict") if isinstance(model, DQN) else (model.policy, "forward")), "acting")
        if isinstance(model, DQN):
            for name in ("add", "sample"):
                clock(model.replay_buffer, name, "replay")
        if self.shaping:
            clock(self.shaping.encoder, "encode", "encoder")
            for name in ("flush", "train_if_due"):
                clock(self.shaping.shaper, name, "potential")
            clock(self.shaping.shaper.potential, "refresh", "potential")
        first = model.num_timesteps
        total = 1000 / self.learn(steps)
        parts = {part: 1000 * seconds / (model.num_timesteps - first) for part, seconds in spent.items()}
        return parts | {"other": total - sum(parts.values()), "total": total}

    def peak_memory(self, transitions):
        """Bytes resident after learning with a replay that holds `transitions`, and a history filled to its budget."""
        import resource

        import numpy as np

        if self.shaping:
            history = self.shaping.shaper.potential.history
            while history.nbytes > history.states * 4 * self.shaping.encoder.dim:  # far quicker than playing
                history.begin(np.ones((1, self.shaping.encoder.dim), np.float32))
        self._gather(lambda: self.model.num_timesteps >= transitions)
        self.learn(1000)
        return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, psutil.Process().memory_info().rss)

    def _active(self):
        return self.shaping.shaper.potential.active

    def _gather(self, enough):
        """Play at random, with no updates, until `enough()`."""
        self.model.train, self.model.learning_starts = lambda *args, **kwargs: None, float("inf")
        while not enough():
            self.learn(1024)
        del self.model.train
        self.model.learning_starts = 0


def serve(connection, *arguments):
    runner = Runner(*arguments)
    connection.send(None)
    for method, argument in iter(connection.recv, None):
        connection.send(getattr(runner, method)(argument))
