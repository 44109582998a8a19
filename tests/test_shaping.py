"""The guarantees of potential-based shaping, through the real wrapper and real agents."""

import numpy as np
import pytest
from helpers import EAGER, SHORT_GAMES, TINY, fix_potential, same_weights
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from toy_envs import Corridor

from sb3_apf import (
    APFCallback,
    APFWrapper,
    DeferringRolloutBuffer,
    DuelingMlpPolicy,
    ExtendedDQN,
    FrameReplayBuffer,
    UserError,
    make_env,
)
from sb3_apf.shaping.callback import NeverShapedWarning


@given(st.integers(0, 1000), st.integers(1, 4), st.floats(0.5, 1))
def test_the_discounted_shaping_of_an_episode_telescopes(seed, n_envs, gamma):
    env = APFWrapper(make_env("Noise-v0", n_envs, seed))
    phi = fix_potential(env, gamma)
    first, total, length, endings = phi(env.reset()), np.zeros(n_envs), np.zeros(n_envs), set()
    while len(endings) < 2:
        observations, rewards, dones, infos = env.step(np.zeros(n_envs, int))
        total += gamma**length * (rewards - [info["unshaped_reward"] for info in infos])
        length += 1
        for i in np.flatnonzero(dones):
            endings.add(time_limit := bool(infos[i]["TimeLimit.truncated"]))
            last = gamma ** length[i] * phi([infos[i]["terminal_observation"]])[0] if time_limit else 0
            assert first[i] > 0.1
            assert total[i] == pytest.approx(last - first[i], abs=1e-4)
            first[i], total[i], length[i] = phi(observations)[i], 0, 0


def test_q_learning_on_shaped_rewards_equals_q_learning_started_from_the_potential():
    gamma, rng = 0.9, np.random.default_rng(0)
    shaped, plain = APFWrapper(make_env("Corridor-v0")), make_env("Corridor-v0")
    phi = fix_potential(shaped, gamma)(np.arange(7))[:, None]
    tables = np.zeros((7, 2)), phi.repeat(2, 1).astype(float)
    (state,), _ = shaped.reset(), plain.reset()
    for _ in range(500):
        action = rng.integers(2)
        for env, q in zip((shaped, plain), tables, strict=True):
            (following,), (reward,), (done,), (info,) = env.step(np.array([action]))
            ahead = (
                0 if done and not info["TimeLimit.truncated"] else q[info.get("terminal_observation", following)].max()
            )
            q[state, action] += 0.3 * (reward + gamma * ahead - q[state, action])
        state = following
        assert tables[0] + phi == pytest.approx(tables[1], abs=1e-5)
    assert np.ptp(phi) > 0.01


def learn(agent, seed=0, steps=600, **apf):
    env = make_env("CartPole-v1", 2)
    env = APFWrapper(env, **EAGER, **apf) if apf else env
    if agent is PPO:
        model = PPO("MlpPolicy", env, n_steps=64, n_epochs=2, seed=seed, device="cpu")
    else:
        model = agent(DuelingMlpPolicy, env, buffer_size=1000, seed=seed, device="cpu")
    return model.learn(steps, APFCallback() if apf else None)


@pytest.mark.parametrize("agent", [DQN, ExtendedDQN, PPO])
@pytest.mark.parametrize("apf", [{}, {"preset": "paper", "min_updates": 1}])
def test_zero_scale_gives_the_bare_agent_bit_for_bit_and_a_seed_repeats(agent, apf):
    bare, shaped = learn(agent), learn(agent, scale=0.1, **apf)
    assert same_weights(bare, learn(agent, scale=0, **apf))
    assert same_weights(shaped, learn(agent, scale=0.1, **apf))
    assert not same_weights(bare, shaped)


class Recorder(BaseCallback):
    def _on_training_start(self):
        self.infos = []

    def _on_step(self):
        self.infos.append(self.locals["infos"])
        return True

    def column(self, key):
        return np.array([[info[key] for info in infos] for infos in self.infos])


@pytest.mark.parametrize("agent", [DQN, PPO])
def test_the_update_gets_the_clipped_reward_plus_the_shaping(agent):
    env = APFWrapper(make_env("ALE/Qbert-v5", 2, seed=0), "ram")
    fix_potential(env, 0.99)
    settings = {"buffer_size": 600, "learning_starts": 600} if agent is DQN else {"n_steps": 256, "n_epochs": 1}
    model = agent("CnnPolicy", env, seed=0, **settings).learn(512, [APFCallback(), recorder := Recorder()])
    stored = (model.replay_buffer if agent is DQN else model.rollout_buffer).rewards[:256]
    clipped, term = recorder.column("unshaped_reward"), recorder.column("shaping")
    assert set(clipped.ravel()) == {0, 1}
    assert (term != 0).all()
    assert stored == pytest.approx(clipped + term, abs=1e-6)


@pytest.mark.parametrize(("encoder", "buffer_size"), [("ram", 2000), ("wnet", 2000), ("ram", 20)])
def test_deferred_and_immediate_shaping_each_add_the_term_exactly_once(encoder, buffer_size):
    rewards = []
    for buffer_class in (None, FrameReplayBuffer):
        env = make_env("ALE/Qbert-v5", 2, seed=0, env_kwargs=SHORT_GAMES)
        env = APFWrapper(
            env, encoder, TINY if encoder == "wnet" else None, min_episodes=2, train_every=150, gradient_steps=1
        )
        model = DQN(
            "CnnPolicy", env, buffer_size=buffer_size, learning_starts=1000, replay_buffer_class=buffer_class, seed=0
        )
        model.learn(700, [APFCallback(), recorder := Recorder()])
        assert ("shaping" in recorder.infos[-1][0]) == (buffer_class is None)
        rewards.append(model.replay_buffer.rewards)
    assert (rewards[0] != rewards[0].round()).sum() >= min(buffer_size, 100)
    assert rewards[1] == pytest.approx(rewards[0], abs=2e-4)


@pytest.mark.parametrize("normalise", [False, True])
def test_our_rollout_buffer_gives_the_advantages_of_immediate_shaping(normalise):
    buffers = []
    for buffer_class in (None, DeferringRolloutBuffer):
        env = APFWrapper(make_env("CartPole-v1", 3, seed=0, env_kwargs={"max_episode_steps": 25}), train_every=100)
        env = VecNormalize(env) if normalise else env
        model = PPO("MlpPolicy", env, 0.0, n_steps=150, batch_size=450, rollout_buffer_class=buffer_class, seed=0)
        model.learn(900, [APFCallback(), recorder := Recorder()])
        assert ("shaping" in recorder.infos[-1][0]) == (buffer_class is None or normalise)
        buffers.append(model.rollout_buffer)
    assert (buffers[0].rewards != 1).mean() > 0.5
    assert buffers[1].rewards == pytest.approx(buffers[0].rewards, abs=1e-4)
    assert buffers[1].advantages == pytest.approx(buffers[0].advantages, abs=1e-3)


def test_a_transition_is_never_sampled_before_its_shaping_is_added():
    env = APFWrapper(make_env("CartPole-v1"))
    fix_potential(env, 0.99)
    model, sampled = ExtendedDQN("MlpPolicy", env, learning_starts=0, train_freq=1, seed=0), []
    sample = model.replay_buffer.sample
    model.replay_buffer.sample = lambda *args, **kwargs: sampled.append(sample(*args, **kwargs)) or sampled[-1]
    model.learn(200, APFCallback())
    assert len(sampled) == 200
    assert all((batch.rewards != 1).all() for batch in sampled)


@pytest.mark.parametrize("settings", [{}, {"preset": "paper", "min_episodes": 20}])
def test_the_potential_learns_to_rank_the_states_of_good_episodes_higher(settings):
    env = APFWrapper(DummyVecEnv([Corridor]), **settings)  # with no Monitor, so the wrapper sums the rewards itself
    model = DQN("MlpPolicy", env, learning_starts=10_000, seed=0).learn(3000, APFCallback())
    phi = env.shaper.potential(np.eye(7, dtype=np.float32)[1:6])
    assert (np.diff(phi[:4]) > 0).all()
    assert phi[4] > phi[2]
    logged = model.logger.name_to_value
    assert logged["apf/status"] == "active"
    assert logged["apf/separation"] > 0.9
    assert 0 < logged["apf/loss"] < 1
    assert logged["apf/shaping_to_reward"] == pytest.approx(
        logged["apf/mean_abs_shaping"] / logged["apf/mean_abs_reward"]
    )


def test_the_paper_preset_does_not_zero_the_potential_at_termination():
    env = APFWrapper(make_env("Corridor-v0"), preset="paper")
    phi = fix_potential(env, 0.9)(np.arange(7))
    env.reset(), env.step(np.array([0]))
    assert env.step(np.array([0]))[1][0] == pytest.approx(0.9 * phi[0] - phi[1], abs=1e-6)


def test_a_lost_life_is_terminal_but_whole_games_are_ranked_by_true_score():
    env = APFWrapper(make_env("ALE/Qbert-v5", seed=0), "ram")
    fix_potential(env, 0.99)
    env.reset()
    lives, info = 0, {}
    while "episode" not in info:
        before = env.shaper.current_potential()[0]
        _, _, (done,), (info,) = env.step(np.array([env.action_space.sample()]))
        if done:
            lives += 1
            assert info["shaping"] == pytest.approx(-before, abs=1e-5)
    games = env.shaper.potential.history.games()
    assert lives == 4
    assert (games.scores.tolist(), (games.ends - games.starts).tolist()) == (
        [info["episode"]["r"]],
        [info["episode"]["l"]],
    )
    assert games.scores[0] >= 25


@pytest.mark.parametrize(
    ("env_id", "steps", "reason"),
    [
        ("Endless-v0", 300, "no episode has ended"),
        ("CartPole-v1", 40, "of 3 episodes"),
        ("MountainCar-v0", 2400, "scores tie"),
    ],
)
def test_the_log_says_why_shaping_is_not_active(env_id, steps, reason, tmp_path):
    model = DQN("MlpPolicy", APFWrapper(make_env(env_id), novelty=0), learning_starts=10_000, seed=0)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    with pytest.warns(NeverShapedWarning, match=reason):
        model.learn(steps, APFCallback())
    model.dump_logs()
    assert reason in (tmp_path / "progress.csv").read_text()


def test_without_a_callback_nothing_is_encoded_or_pretrained(empty_cache):
    env = APFWrapper(make_env("ALE/Qbert-v5", seed=0), "wnet")
    env.reset()
    assert {env.step(np.array([3]))[1][0] for _ in range(100)} == {0, 1}
    assert not empty_cache.exists()


@pytest.mark.parametrize("reset", [True, False])
def test_a_second_learn_carries_on(reset):
    model = learn(ExtendedDQN, scale=0.1)
    shaper = model.env.shaper
    episodes, updates = shaper.episodes, shaper.potential.network.updates
    assert model.env.step(np.zeros(2, int))[1].tolist() == [1, 1]  # unshaped in between
    model.learn(300, APFCallback(), reset_num_timesteps=reset)
    assert model.env.shaper is shaper
    assert shaper.episodes > episodes
    assert shaper.potential.network.updates > updates


def test_the_shaping_state_saves_and_restores_without_the_cache(empty_cache, monkeypatch):
    def agent():
        env = make_env("ALE/Qbert-v5", seed=0, env_kwargs=SHORT_GAMES)
        return DQN("CnnPolicy", APFWrapper(env, "unet", TINY, **EAGER), buffer_size=10, learning_starts=1000, seed=0)

    first = agent().learn(500, APFCallback(save_path="shaping.safetensors"))
    monkeypatch.setenv("SB3_APF_CACHE", "elsewhere")
    second = agent().learn(0, APFCallback(load_path="shaping.safetensors"))
    frames = np.stack(first.env.env_method("read_tap", "frame"))
    values = [model.env.shaper.potential(model.env.encoder.encode(frames)) for model in (first, second)]
    assert values[0] == values[1] != 0
    assert not (empty_cache.parent / "elsewhere").exists()
    with pytest.raises(UserError, match="embeddings of size 130"):
        APFWrapper(make_env("CartPole-v1")).load_shaping("shaping.safetensors")
