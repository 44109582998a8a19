"""The default shaping makes an agent learn sooner. docs/learning.md has the evidence; this guards it."""

from sb3_apf import APFCallback, APFWrapper, ExtendedDQN, make_env

ZOO_MOUNTAIN_CAR = {  # with a smaller network
    "learning_rate": 4e-3,
    "batch_size": 128,
    "buffer_size": 10_000,
    "learning_starts": 1000,
    "gamma": 0.98,
    "target_update_interval": 600,
    "train_freq": 16,
    "gradient_steps": 8,
    "exploration_fraction": 0.2,
    "exploration_final_eps": 0.07,
}


def goals(seed, shaped):
    env = APFWrapper(make_env("MountainCar-v0", seed=seed))
    model = ExtendedDQN("DuelingMlpPolicy", env, seed=seed, device="cpu", **ZOO_MOUNTAIN_CAR)
    model.learn(12_000, APFCallback() if shaped else None)
    return sum(game["r"] > -200 for game in model.ep_info_buffer)


def test_the_default_reaches_mountain_cars_goal_far_more_often_than_the_bare_agent():
    assert (goals(0, shaped=True) + goals(1, shaped=True)) / 2 >= 3 * goals(0, shaped=False) + 5
