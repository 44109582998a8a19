"""An arrangement that would lose the shaping either works or is refused."""

import numpy as np
import pytest
from helpers import EAGER, fix_potential
from sb3_contrib import ARS
from stable_baselines3 import DQN, PPO, HerReplayBuffer
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecFrameStack, VecMonitor, VecNormalize

from sb3_apf import APFCallback, APFWrapper, ExtendedDQN, UserError, make_env


class Clip(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, np.sign(rewards), dones, infos


def shaped():
    env = APFWrapper(make_env("CartPole-v1", seed=0))
    fix_potential(env, 0.99)
    return env


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize(
    ("arrange", "message"),
    [
        (lambda: make_env("CartPole-v1"), r"no APFWrapper.*APFWrapper\(env\)"),
        (lambda: APFWrapper(VecNormalize(make_env("CartPole-v1"))), "Swap them"),
        (lambda: APFWrapper(VecFrameStack(shaped(), 2)), "twice"),
        (lambda: VecMonitor(shaped()), "would log shaped scores"),
        (lambda: Clip(shaped()), r"\(Clip\) changes rewards"),
        (lambda: VecNormalize(Clip(shaped())), r"\(Clip\) changes rewards"),
        (lambda: Clip(VecNormalize(shaped())), r"\(Clip\) changes rewards"),
        (lambda: APFWrapper(make_atari_env("PongNoFrameskip-v4"), "rbf"), "AtariTap in place of AtariWrapper"),
        (lambda: APFWrapper(make_atari_env("PongNoFrameskip-v4"), "ram"), "AtariTap in place of AtariWrapper"),
        (lambda: APFWrapper(make_env("CartPole-v1"), scael=1), "Did you mean 'scale'"),
    ],
)
def test_a_harmful_arrangement_is_refused(arrange, message):
    with pytest.raises(UserError, match=message):
        ExtendedDQN("MlpPolicy", arrange(), buffer_size=100).learn(20, APFCallback())


@pytest.mark.parametrize("agent", [DQN, ExtendedDQN])
def test_shaping_reaches_the_replay_through_normalising_and_stacking(agent):
    model = agent("MlpPolicy", VecNormalize(VecFrameStack(shaped(), 3)), buffer_size=100).learn(100, APFCallback())
    assert (model.replay_buffer.rewards != 1).all()


def test_eval_callback_syncs_normalisation_and_sees_true_scores():
    training, evaluation = (VecNormalize(APFWrapper(make_env("CartPole-v1", seed=0), **EAGER)) for _ in range(2))
    callback = EvalCallback(evaluation, eval_freq=256, n_eval_episodes=3, log_path=".", verbose=0)
    PPO("MlpPolicy", training, n_steps=128, n_epochs=1, seed=0, device="cpu").learn(256, [APFCallback(), callback])
    assert training.shaper.potential.active
    assert evaluation.shaper is None
    assert callback.evaluations_results == callback.evaluations_length


def test_ars_and_her_are_refused_with_the_reason():
    with pytest.raises(UserError, match="whole episodes"):
        ARS("LinearPolicy", shaped()).learn(10, APFCallback())
    env = APFWrapper(DummyVecEnv([BitFlippingEnv]))
    with pytest.raises(UserError, match="recomputes rewards"):
        DQN("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, buffer_size=100).learn(10, APFCallback())
