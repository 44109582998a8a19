import pickle

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer, ReplayBuffer

from sb3_apf import FrameReplayBuffer, UserError, make_env
from sb3_apf.agents.priorities import Priorities
from sb3_apf.batches import arrays_of, map_arrays
from sb3_apf.storage import load_state, save_state


def fill(env, buffers, steps):
    before = map_arrays(np.copy, env.reset())
    for _ in range(steps):
        actions = np.array([env.action_space.sample() for _ in range(env.num_envs)])
        following, rewards, dones, infos = env.step(actions)
        after = map_arrays(np.copy, following)
        for i in np.flatnonzero(dones):
            map_arrays(lambda rows, row, i=i: rows.__setitem__(i, row), after, infos[i]["terminal_observation"])
        for buffer in buffers:
            buffer.add(map_arrays(np.copy, before), map_arrays(np.copy, after), actions, rewards, dones, infos)
        before = map_arrays(np.copy, following)


def assert_same_samples(*buffers, size=300):
    samples = []
    for buffer in buffers:
        np.random.seed(0)
        samples.append(buffer.sample(size))
    for ours, theirs in zip(*samples, strict=True):
        if theirs is None:
            assert ours is None
        else:
            for a, b in zip(arrays_of(ours), arrays_of(theirs), strict=True):
                torch.testing.assert_close(a, b, rtol=1e-6, atol=0)


def pair(env, size, kind=ReplayBuffer, frame_stack=None, **kwargs):
    arguments = size, env.observation_space, env.action_space, "cpu", env.num_envs
    return FrameReplayBuffer(*arguments, frame_stack=frame_stack, **kwargs), kind(*arguments, **kwargs)


def test_atari_samples_match_sb3s_across_lives_resets_and_wrap_around():
    env = make_env("ALE/Breakout-v5", 3, seed=0)
    ours, theirs = pair(env, 450)
    for steps in (3, 100, 250):  # each begins with a reset in the middle of a game
        fill(env, [ours, theirs], steps)
        assert_same_samples(ours, theirs, size=1000)
    assert theirs.full
    assert theirs.dones.sum() >= 5


def test_an_atari_transition_takes_under_8_kb():
    env = make_env("ALE/Breakout-v5", seed=0)  # whose short lives are the worst case
    buffer = FrameReplayBuffer(1000, env.observation_space, env.action_space)
    fill(env, [buffer], 2500)
    assert buffer.nbytes / 1000 < len(pickle.dumps(buffer)) / 1000 < 8000


@given(
    st.integers(0, 99),
    st.integers(1, 3),
    st.integers(1, 4),
    st.sampled_from([None, 1, 2, 3, 5]),
    st.integers(1, 30),
    st.integers(1, 4),
)
def test_samples_match_for_any_stack_size_and_return_length(seed, n_envs, stack, told_stack, rows, n_steps):
    env = make_env("Noise-v0", n_envs, seed, frame_stack=stack, env_kwargs={"space": "image", "ending": 0.2})
    extra = {"kind": NStepReplayBuffer, "n_steps": n_steps, "gamma": 0.9} if n_steps > 1 else {}
    ours, theirs = pair(env, rows * n_envs, frame_stack=told_stack, **extra)
    fill(env, [ours, theirs], 40)
    assert_same_samples(ours, theirs, size=100)


@pytest.mark.parametrize("space", ["box", "discrete", "multi_discrete", "multi_binary", "dict", "image"])
def test_every_space_matches_and_survives_saving(space, tmp_path):
    env = make_env("Noise-v0", 2, seed=0, env_kwargs={"space": space})
    ours, theirs = pair(env, 60, DictReplayBuffer if space == "dict" else ReplayBuffer)
    for steps in (10, 45):
        fill(env, [ours, theirs], steps)
        save_state(tmp_path / "replay", ours.get_state())
        ours = pair(env, 60, type(theirs))[0]
        ours.set_state(load_state(tmp_path / "replay"))
        assert_same_samples(ours, theirs)


def test_an_n_step_return_stops_at_a_reset_from_outside():
    buffer = FrameReplayBuffer(10, spaces.Box(0, 99, (1,)), spaces.Discrete(2), "cpu", n_steps=3, gamma=0.5)
    for before, after in [(0, 1), (1, 2), (50, 51), (51, 52)]:
        buffer.add(np.array([[before]]), np.array([[after]]), np.zeros(1), np.ones(1), np.zeros(1), [{}])
    batch = buffer.transitions(np.array([0]))
    assert (batch.rewards.item(), batch.next_observations.item(), batch.discounts.item(), batch.dones.item()) == (
        1.5,
        2,
        0.25,
        0,
    )


def test_priorities_set_the_frequencies_and_the_weights_undo_them():
    np.random.seed(0)
    priorities, errors = Priorities(size=50, alpha=0.5), np.arange(1.0, 12) ** 2
    priorities.update(np.arange(11), errors)
    slots, weights = priorities.sample(50_000, beta=1)
    assert np.bincount(slots) / 50_000 == pytest.approx(np.arange(1, 12) / 66, abs=0.005)
    assert weights == pytest.approx(1 / (slots + 1), rel=1e-4)


def test_settings_that_would_be_ignored_are_refused():
    arguments = 10, spaces.Box(0, 1, (1,)), spaces.Discrete(2)
    with pytest.raises(UserError, match="gamma"):
        FrameReplayBuffer(*arguments, n_steps=3)
    with pytest.raises(UserError, match="cannot update priorities"):
        FrameReplayBuffer(*arguments, priority_alpha=0.6).sample(1)
