import os
import signal
import subprocess
import sys

import gymnasium as gym
import numpy as np
import psutil
import pytest
from helpers import SHORT_GAMES, wait_for
from stable_baselines3.common.atari_wrappers import AtariWrapper, WarpFrame
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecFrameStack, VecTransposeImage

from sb3_apf import AtariTap, UserError, make_env
from sb3_apf.envs.sources import SourceReader


def emulator(env):
    return env.unwrapped.envs[0].unwrapped.ale


@pytest.mark.parametrize("env_id", ["ALE/Qbert-v5", "QbertNoFrameskip-v4", "Qbert-v4"])
def test_a_step_is_four_frames(env_id):
    env, as_the_zoo_does = make_env(env_id, seed=0), AtariTap(gym.make(env_id))
    assert env.reset().shape == (1, 4, 84, 84)
    as_the_zoo_does.reset(seed=0)
    for ale, step in (
        (emulator(env), lambda: env.step(np.array([0]))),
        (as_the_zoo_does.unwrapped.ale, lambda: as_the_zoo_does.step(0)),
    ):
        before = ale.getEpisodeFrameNumber()
        for _ in range(5):
            step()
        assert ale.getEpisodeFrameNumber() - before == 20


def test_skipping_twice_is_refused():
    with pytest.raises(UserError, match="skipped once"):
        make_env("ALE/Qbert-v5", env_kwargs={"frameskip": 4})
    with pytest.raises(UserError, match="takes the place of"):
        AtariTap(AtariWrapper(gym.make("QbertNoFrameskip-v4")))


@pytest.mark.parametrize("env_id", ["ALE/Breakout-v5", "MsPacmanNoFrameskip-v4"])
def test_the_agent_gets_what_sb3s_own_wrappers_would_give(env_id):
    ours = make_env(env_id, seed=1)
    theirs = VecTransposeImage(VecFrameStack(make_atari_env(env_id, seed=1, env_kwargs={"frameskip": 1}), 4))
    assert np.array_equal(ours.reset(), theirs.reset())
    games = 0
    while games < 2:
        action = np.array([ours.action_space.sample()])
        (*a, (info,)), (*b, (their_info,)) = ours.step(action), theirs.step(action)
        assert all(map(np.array_equal, a, b))
        if "episode" in their_info:
            games += 1
            assert info["episode"]["r"] == their_info["episode"]["r"]


def test_the_logged_score_is_the_emulators_own_and_the_length_counts_steps():
    env = make_env("ALE/Qbert-v5", seed=0)
    env.reset()
    steps, clipped, info = 0, 0, {}
    while "episode" not in info:
        _, (reward,), _, (info,) = env.step(np.array([env.action_space.sample()]))
        steps, clipped = steps + 1, clipped + reward
    (ram,) = env.env_method("read_tap", "ram", True)
    assert info["episode"]["r"] == int(ram[89:92].tobytes().hex()) > clipped  # the score is stored as decimal digits
    assert info["episode"]["l"] == steps


def test_a_game_that_ends_between_two_lives_is_still_reported():
    def play(limit):
        env = AtariTap(Monitor(gym.make("BreakoutNoFrameskip-v4", max_num_frames_per_episode=limit)), noop_max=0)
        env.reset(seed=0)
        while not (step := env.step(0))[2]:
            pass
        return step[4]

    first_life = play(10_000)
    assert "episode" not in first_life
    assert "episode" in play(first_life["episode_frame_number"] + 5)


@pytest.mark.parametrize("vec_env", ["dummy", "subproc"])
def test_encoders_get_the_raw_frame_and_the_true_last_one(vec_env):
    env = make_env(
        "ALE/Qbert-v5", seed=0, env_kwargs=SHORT_GAMES, vec_env=vec_env, atari_kwargs={"terminal_on_life_loss": False}
    )
    reader = SourceReader(env, "frame", "test")
    env.reset()
    done = False
    while not done:
        observations, _, (done,), infos = env.step(np.array([3]))
        assert not any(np.size(value) > 1 for key, value in infos[0].items() if key != "terminal_observation")
    warp = gym.make("ALE/Qbert-v5")

    for (frame,), seen in (
        (reader.current(observations), observations[0]),
        (reader.final([0], infos), infos[0]["terminal_observation"]),
    ):
        assert frame.shape == (210, 160, 3)
        assert np.array_equal(WarpFrame(warp).observation(frame)[..., 0], seen[-1])
    assert not np.array_equal(reader.current(observations), reader.final([0], infos))
    env.close()


def test_rendered_frames_are_shrunk_and_the_last_is_taken_before_the_reset():
    env = make_env("CartPole-v1", seed=0)
    reader = SourceReader(env, "frame", "test")
    env.reset()
    while not (step := env.step(np.array([1])))[2][0]:
        pass
    assert reader.shape() == (171, 256, 3)
    assert not np.array_equal(reader.final([0], step[3]), reader.current(step[0]))


def test_doom_basic_has_the_papers_actions_and_rewards():
    env = gym.make("APF/DoomBasic-v0")
    screen, _ = env.reset(seed=0)
    assert (env.action_space.n, screen.shape) == (8, (120, 160, 3))
    steps = [env.step(7) for _ in range(50)]
    assert [step[1] for step in steps] == [-6] * 50
    assert steps[-1][2:4] == (False, True)
    assert steps[-1][0].mean() > 10  # not the engine's black screen
    rewards = set()
    for seed in range(20):
        env.reset(seed=seed)
        rewards |= {env.step(6)[1] for _ in range(2)}
    assert -6 - 5 in rewards
    assert 101 - 6 <= max(rewards) <= 101
    env.close()
    assert os.listdir() == []


def test_health_gathering_rewards_health_and_scores_tics():
    env = make_env("APF/DoomHealthGathering-v0", seed=0)
    env.reset()
    rewards, info = [], {}
    while "episode" not in info:
        _, (reward,), _, (info,) = env.step(np.array([4]))
        rewards.append(reward)
    assert env.action_space.n == 5
    assert sum(rewards) == -92  # all that it had when the episode began
    assert 6 * (len(rewards) - 1) < info["episode"]["r"] <= 6 * len(rewards)
    env.close()


def test_doom_leaves_nothing_behind_when_its_parent_is_killed(tmp_path):
    script = "from sb3_apf.envs.doom import DoomBasic; e = DoomBasic(); e.reset(); print(flush=True); input()"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        assert any("vizdoom" in child.name() for child in children)
        process.send_signal(signal.SIGKILL)

    def gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(gone, children)), timeout=10)
    assert os.listdir() == []
