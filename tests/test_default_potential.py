"""The default Φ: its history, its network, what it learns, and the rewards that it rewrites in a replay buffer."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import TransformReward
from helpers import EAGER
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import StopTrainingOnMaxEpisodes
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from sb3_apf import APFCallback, APFWrapper, ExtendedDQN, UserError, make_env
from sb3_apf.shaping.history import FEWEST_STATES, Games, History
from sb3_apf.shaping.network import PotentialNetwork, Training
from sb3_apf.shaping.settings import ShapingSettings

IDLE = {"learning_starts": 10**6, "seed": 0, "device": "cpu"}  # an agent that plays at random


@pytest.mark.parametrize("training", [Training(), Training(optimism=0.8), Training(dropout=0.3)])
def test_the_written_out_gradient_is_autograds(training):
    network = PotentialNetwork(5, ShapingSettings(hidden=(16, 8, 4)), training, 0, torch.device("cpu"))
    torch.manual_seed(0)
    x, y, weights = torch.randn(64, 5), torch.randn(64, 1), network._weights.clone().requires_grad_()
    network._generator.manual_seed(1)
    loss = network._backward(x, y)
    network._generator.manual_seed(1)
    errors = network._activations(network._layers_of(weights), x, training.dropout)[-1] - y
    plain = (2 * (training.optimism - (errors > 0).float()).abs() * errors**2).mean()
    plain.backward()
    torch.testing.assert_close(loss, plain.detach())
    assert weights.grad.norm() > 0.01
    torch.testing.assert_close(network._gradient, weights.grad)


@pytest.mark.parametrize(("seed", "n_envs", "defer"), [(0, 1, False), (1, 1, True), (2, 3, False), (3, 5, True)])
def test_the_history_gives_back_the_latest_steps_after_its_rings_have_turned(seed, n_envs, defer):
    env = APFWrapper(make_env("Noise-v0", n_envs, seed), memory_mb=0.001)
    env.attach(0.9, defer=defer)
    played, observations = [], env.reset()
    for _ in range(FEWEST_STATES // n_envs + 100):
        following, rewards, dones, infos = env.step(np.zeros(n_envs, int))
        info = infos[-1]
        reached = info.get("terminal_observation", following[-1])
        played.append((observations[-1], rewards[-1], reached, dones[-1] and not info["TimeLimit.truncated"]))
        observations = following
    env.detach()
    history = env.shaper.potential.history
    rows = np.arange(history.first, history.rows)
    assert 0.75 * FEWEST_STATES < len(rows) * n_envs < FEWEST_STATES
    before, rewards, reached, terminal = map(np.array, zip(*played[history.first :], strict=True))
    envs = np.full(len(rows), n_envs - 1)
    returns, after, discounts = history.look_ahead(rows, envs, 1, 0.9)
    assert history.z_before(rows, envs) == pytest.approx(env.encoder.encode(before))
    assert after == pytest.approx(env.encoder.encode(reached))
    assert (returns, discounts) == (pytest.approx(rewards), pytest.approx(0.9 * ~terminal))
    games = history.games()[n_envs * 2 :]  # the oldest may be cut
    games = games[games.starts > history.first]
    assert history.look_ahead(games.starts, games.envs, 15, 1.0)[0] == pytest.approx(games.scores, abs=1e-4)


@pytest.mark.parametrize("dim", [4, 260, 2001])
def test_the_history_keeps_to_its_budget(dim):
    assert 19e6 < History(8, dim, 20e6, capacity=10).nbytes <= 20e6


def test_the_first_training_after_a_long_wait_makes_no_copy_of_the_history():
    np.random.seed(0)
    env = cartpole(memory_mb=20, train_every=10**6)
    env.attach(0.9)
    potential = env.shaper.potential
    potential.begin(np.ones((400_000, 4), np.float32))
    env.reset()
    for _ in range(300):
        env.step(np.random.randint(2, size=1))
    tracemalloc.start()
    potential.train(0.9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert potential.active
    assert peak < 2e6


def test_steps_are_drawn_evenly_from_games():
    games = Games(np.array([0, 1]), np.array([10, 50]), np.array([12, 56]), np.zeros(2))
    cells, counts = np.unique(games.draw(8000, np.random.default_rng(0)), axis=1, return_counts=True)
    assert cells.T.tolist() == [[10, 0], [11, 0], *([row, 1] for row in range(50, 56))]
    assert counts == pytest.approx(1000, abs=120)


def test_the_potential_is_a_share_of_the_return_to_come_and_looks_past_time_limits():
    plain = {"good_share": 0.2, "good_fraction": 0.2, "optimism": 0.5, "horizon": 5, "scale": 0.5}
    env = APFWrapper(make_env("Noise-v0", seed=0, env_kwargs={"ending": 0}), **plain)
    DQN("MlpPolicy", env, gamma=0.9, **IDLE).learn(10_000, APFCallback())
    states = env.encoder.encode(np.random.default_rng(0).uniform(-1, 1, (100, 3)))
    assert env.shaper.potential(states).mean() == pytest.approx(0.5 * 1.5 / (1 - 0.9), rel=0.05)


def test_a_rare_large_penalty_counts_as_three_typical_rewards_in_the_potential_alone():
    def after_random_play(**apf):
        env = APFWrapper(make_env("CliffWalking-v1", seed=0, env_kwargs={"max_episode_steps": 50}), step_limit=0, **apf)
        model = DQN("MlpPolicy", env, gamma=0.9, **IDLE).learn(4000, APFCallback())
        assert model.replay_buffer.rewards[3000:4000].min() < -70
        return env.shaper.potential(np.concatenate([*env.shaper.potential.history.z_since(0)]))

    always_falling = 0.3 * -3 / (1 - 0.9)
    assert after_random_play(penalty_limit=0).min() < always_falling < after_random_play().min()


def mean_change(step_limit, rewarded=1):
    """Of Φ in a step of random play, on a CartPole that pays for only a share of the steps."""
    rng = np.random.default_rng(0)
    env = make_vec_env(
        lambda: TransformReward(gym.make("CartPole-v1"), lambda r: r * (rng.random() < rewarded)), seed=0
    )
    env = APFWrapper(env, step_limit=step_limit, scale=1, good_share=0.2)
    buffer = DQN("MlpPolicy", env, **IDLE).learn(15_000, APFCallback()).replay_buffer
    before, after = (env.shaper.potential(x[:15_000, 0]) for x in (buffer.observations, buffer.next_observations))
    return (np.abs(after - before) * (1 - buffer.dones[:15_000, 0])).mean()


def test_a_steep_potential_is_damped_to_the_step_limit_and_a_gentle_one_is_left_alone():
    assert mean_change(0.5) == pytest.approx(0.5, rel=0.15)
    assert mean_change(100) == mean_change(0) > 2


@pytest.mark.parametrize(("rewarded", "counts_as"), [(0.2, 0.2), (0.02, 1 / 20)])
def test_the_step_limit_shrinks_with_the_share_of_rewarded_steps_down_to_one_in_a_horizon(rewarded, counts_as):
    assert mean_change(0.5, rewarded) == pytest.approx(0.5 * counts_as, rel=0.25)


def test_while_scores_tie_the_potential_points_away_from_the_usual_states():
    env = APFWrapper(make_env("MountainCar-v0", seed=0))
    model = DQN("MlpPolicy", env, **IDLE).learn(6000, APFCallback())
    assert "novelty" in model.logger.name_to_value["apf/status"]
    at_rest, *swinging = env.shaper.potential(env.encoder.encode(np.array([[-0.52, 0], [-0.52, 0.03], [-0.8, 0]])))
    assert at_rest < min(swinging)


def stale_share(model, wrapper):
    """Of the transitions in a CartPole agent's replay, those whose reward is not 1 plus today's shaping term."""
    buffer = model.replay_buffer
    np.random.seed(0)
    batch = buffer.sample(2000)
    before, after = (wrapper.shaper.potential(x.numpy()) for x in (batch.observations, batch.next_observations))
    discounts = np.broadcast_to(model.gamma if batch.discounts is None else batch.discounts.numpy()[:, 0], len(before))
    unshaped = (1 - discounts) / (1 - model.gamma)
    expected = unshaped + discounts * (1 - batch.dones.numpy()[:, 0]) * after - before
    assert np.abs(before).mean() > 1
    return (np.abs(batch.rewards.numpy()[:, 0] - expected) > 1e-3).mean()


def cartpole(n_envs=1, **apf):
    return APFWrapper(make_env("CartPole-v1", n_envs, seed=0, env_kwargs={"max_episode_steps": 25}), **apf)


@pytest.mark.parametrize("agent", [DQN, ExtendedDQN])
@pytest.mark.parametrize(("n_envs", "settings"), [(1, {}), (3, {"buffer_size": 700}), (2, {"n_steps": 3})])
def test_the_replay_is_shaped_by_the_current_potential(agent, n_envs, settings):
    env = cartpole(n_envs)
    assert stale_share(agent("MlpPolicy", env, **settings, **IDLE).learn(1600, APFCallback()), env) == 0


def test_the_replay_is_refreshed_inside_normalisation_and_not_at_all_if_that_is_off():
    env = cartpole()
    assert stale_share(DQN("MlpPolicy", VecNormalize(env), **IDLE).learn(1600, APFCallback()), env) == 0
    env = cartpole(refresh=0)
    assert stale_share(DQN("MlpPolicy", env, **IDLE).learn(1600, APFCallback()), env) > 0.9


def test_a_large_replay_is_refreshed_in_turns():
    env = cartpole(refresh=2)
    model = DQN("MlpPolicy", env, **IDLE).learn(3000, APFCallback())
    assert stale_share(model, env) == pytest.approx(1 - 500 / 3000, abs=0.04)
    assert (model.replay_buffer.rewards[:3000] != 1).all()


@pytest.mark.parametrize("agent", [DQN, ExtendedDQN])
@pytest.mark.parametrize("gap", ["bare steps", "a lost step", "another run's buffer"])
def test_rewards_that_the_history_cannot_vouch_for_are_left_alone(agent, gap):
    env = cartpole()
    model = agent("MlpPolicy", env, **IDLE)
    model.learn(600, [APFCallback(), *([StopTrainingOnMaxEpisodes(20)] if gap == "a lost step" else [])])
    if gap == "bare steps":
        model.learn(100, reset_num_timesteps=False)
    if gap == "another run's buffer":
        model.replay_buffer = agent("MlpPolicy", make_env("CartPole-v1"), **IDLE).learn(600).replay_buffer
    old = model.replay_buffer.rewards[: model.replay_buffer.pos].copy()
    model.learn(1000, APFCallback(), reset_num_timesteps=False)
    assert np.array_equal(model.replay_buffer.rewards[: len(old)], old)
    assert stale_share(model, env) == pytest.approx(len(old) / (len(old) + 1000), abs=0.04)


class ListBuffer(ReplayBuffer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        del self.rewards
        self.kept = []

    def add(self, obs, next_obs, action, reward, done, infos):
        self.kept.append(reward[0] - infos[0]["shaping"])
        self.pos += 1


def test_a_buffer_that_keeps_rewards_in_its_own_way_gets_each_term_once():
    env = cartpole()
    model = DQN("MlpPolicy", env, replay_buffer_class=ListBuffer, **IDLE).learn(800, APFCallback())
    assert env.shaper.potential.active
    assert model.replay_buffer.kept == pytest.approx([1] * 800, abs=1e-5)


def test_the_scale_suits_the_kind_of_agent_unless_it_is_given():
    def scale(agent, settings, **apf):
        env = APFWrapper(make_env("Noise-v0", env_kwargs={"continuous": True}), **EAGER, **apf)
        agent("MlpPolicy", env, **settings).learn(128, APFCallback())
        return env.shaper.potential.units.scale

    on_policy = {"n_steps": 128, "n_epochs": 1, "device": "cpu"}
    assert (scale(SAC, IDLE), scale(PPO, on_policy), scale(PPO, on_policy, scale=0.1)) == (0.3, 0.6, 0.1)


def test_a_saved_potential_carries_over_to_another_number_of_environments():
    first, second = cartpole(3), cartpole(1)
    DQN("MlpPolicy", first, **IDLE).learn(600, APFCallback(save_path="shaping.safetensors"))
    model = DQN("MlpPolicy", second, **IDLE).learn(20, APFCallback(load_path="shaping.safetensors"))
    z = np.zeros((1, 4), np.float32)
    assert first.shaper.potential(z) == second.shaper.potential(z) != 0
    assert stale_share(model.learn(600, APFCallback(), reset_num_timesteps=False), second) == 0


def test_a_setting_of_the_other_preset_is_refused_by_name():
    with pytest.raises(UserError, match="'dropout' belongs to the preset 'paper'"):
        cartpole(dropout=0.1)


def test_a_given_scale_applies_to_a_saved_potential_at_once():
    first, second = cartpole(), cartpole(scale=0.6)
    DQN("MlpPolicy", first, **IDLE).learn(600, APFCallback(save_path="shaping.safetensors"))
    DQN("MlpPolicy", second, **IDLE).learn(0, APFCallback(load_path="shaping.safetensors"))
    z = np.zeros((1, 4), np.float32)
    assert second.shaper.potential(z) == pytest.approx(2 * first.shaper.potential(z))
