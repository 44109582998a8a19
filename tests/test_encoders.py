import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import TINY, TINY_FLAGS, cli, finish, start, train
from sb3_apf_ari.encoders import GAMES
from sb3_apf_stdim.encoder import info_nce
from stable_baselines3.common.vec_env import DummyVecEnv
from toy_envs import SPACES, Noise

from sb3_apf import APFWrapper, FeatureWrapper, UserError, check_encoder, load_encoder, make_env
from sb3_apf.encoders.identity import flatten
from sb3_apf.encoders.loading import held_out_inputs
from sb3_apf.encoders.muon import orthogonalise
from sb3_apf.encoders.task import Task
from sb3_apf.plugin import resize


@pytest.fixture(scope="module")
def frames():
    return Task.of("ALE/MsPacman-v5").collect("frame", 6, 0, "test", every=40).inputs


@pytest.mark.parametrize("name", ["identity", "wnet", "unet", "stdim", "random-cnn", "rbf", "ari", "ram"])
def test_every_built_in_passes_check_encoder(name):
    check_encoder(name)


@pytest.mark.parametrize("name", SPACES)
def test_identity_flattens_as_gymnasium_does(name):
    space = SPACES[name]()
    items = [space.sample() for _ in range(4)]
    batch = {key: np.array([item[key] for item in items]) for key in space} if "dict" in name else np.array(items)
    assert np.array_equal(flatten(space, batch), [gym.spaces.flatten(space, item) for item in items])


@pytest.mark.parametrize("settings", [{}, {"colour": True}, {"height": 37, "width": 50, "neurons": 40, "seed": 3}])
def test_rbf_equals_the_direct_formula(settings, frames):
    encoder = load_encoder("rbf", "ALE/MsPacman-v5", device="cpu", **settings)
    rbf = encoder.model
    assert encoder.dim == settings.get("neurons", 667 if rbf.colour else 2001)
    half_white = np.zeros_like(frames[:1])
    half_white[:, :100] = 255  # flat areas far from the mean are where the expanded sums cancel most
    inputs = np.concatenate([frames[-1:], half_white])
    y, x = np.mgrid[: rbf.height, : rbf.width] / np.array([rbf.height, rbf.width])[:, None, None]
    images, z = resize(inputs, rbf.height, rbf.width, grey=not rbf.colour) / 255, encoder.encode(inputs)
    for i in range(encoder.dim):
        (mx, my), (sx, sy) = rbf.centres[i], rbf.sigmas[i]
        window = np.exp(-((x - mx) ** 2) / (2 * sx**2) - (y - my) ** 2 / (2 * sy**2))
        direct = np.exp(-(((images - rbf.intensities[i]) * window[..., None]) ** 2).sum((1, 2, 3)) / 2)
        assert np.abs(z[:, i] - direct).max() < 1e-4
    assert z.max() > (0.01 if rbf.colour else 0.3)  # colour hardly fires, but still a hundred times the tolerance


def test_batched_info_nce_equals_a_loop_over_positions():
    torch.manual_seed(0)
    keys, local, shared = torch.randn(5, 6, 4), torch.randn(5, 6, 4), torch.randn(6, 4)
    for queries in (local, shared):
        each = [
            torch.nn.functional.cross_entropy(q @ k.T, torch.arange(6))
            for q, k in zip(queries.expand(5, 6, 4), keys, strict=True)
        ]
        torch.testing.assert_close(info_nce(queries, keys), torch.stack(each).mean())


@pytest.mark.parametrize("recipe", [{"updates": 40}, {"updates": 130, "muon_rate": 0, "centre": False, "patience": 2}])
def test_st_dim_learns_to_pick_out_the_previous_frame(recipe):
    experience = Task.of("ALE/MsPacman-v5").collect("frame", 400, 0, "test")
    settings = {"frames": 400, "batch_size": 8, "learning_rate": 3e-4} | recipe
    model = load_encoder("stdim", "ALE/MsPacman-v5", **settings).model
    assert model.local_map(experience.inputs[:1]).shape == (1, 128, 11, 8)
    assert model.loss(experience.inputs, np.arange(70, 310, 30)) < 0.9 * 2 * np.log(8)  # which is chance


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
@pytest.mark.parametrize("size", [1e-8, 1, 1e8])
def test_muon_keeps_a_steps_directions_and_evens_out_their_sizes(shape, size):
    step = size * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(step, full_matrices=False)
    torch.testing.assert_close(orthogonalise(step), u @ v, atol=2e-3, rtol=0)
    assert not orthogonalise(0 * step).any()
    assert orthogonalise(step * torch.nan).isnan().all()  # so that divergence is reported


def test_each_of_wnets_two_nets_improves_on_unseen_frames():
    encoder = load_encoder("wnet", "ALE/Qbert-v5", frames=1500, updates=250, batch_size=8)
    stages = encoder.model.reconstruct(held_out_inputs(encoder, Task.of("ALE/Qbert-v5"), count=100))
    frames = stages["input"]
    both, first, mean = (
        ((frames - x) ** 2).mean() for x in (stages["out-u1"] + stages["out-u2"], stages["out-u1"], frames.mean(0))
    )
    assert encoder.dim == 260
    assert list(stages) == ["input", "out-u1", "residual", "out-u2"]
    assert both < min(first, mean)


def test_wnets_shortcuts_give_the_codes_of_the_frame_and_the_residual(frames):
    encoder = load_encoder("wnet", "ALE/MsPacman-v5", device="cpu", frames=80, updates=10, learning_rate=0.01)
    (first, second), changes = encoder.model.nets, encoder.model._changes(frames)
    with torch.no_grad():
        codes = first.down(first.embed(changes)), second.down(second.embed(changes - first(changes)))
        plain = torch.cat(codes, 1).flatten(1)
        assert first(changes).abs().max() > 0.01
    assert encoder.encode(frames) == pytest.approx(plain.numpy(), abs=1e-4)


def test_a_cold_cache_a_warm_one_and_a_rebuilt_one_give_the_same_encoder(empty_cache, frames, capsys):
    def load(**settings):
        state = torch.get_rng_state(), np.random.get_state()[2]
        z = load_encoder("unet", "ALE/MsPacman-v5", device="cpu", **TINY | settings).encode(frames)
        assert torch.equal(state[0], torch.get_rng_state())
        assert state[1] == np.random.get_state()[2]
        return z, "Pretraining unet" in capsys.readouterr().err

    (cold, fitted), (warm, fitted_again) = load(), load()
    assert (fitted, fitted_again) == (True, False)
    assert np.array_equal(cold, warm)
    (entry,) = empty_cache.glob("*.safetensors")
    good = entry.read_bytes()
    for damaged in (good[:1000], good[:-50_000] + bytes(8) + good[-49_992:]):
        entry.write_bytes(damaged)
        rebuilt, fitted = load()
        assert fitted
        assert np.array_equal(cold, rebuilt)
    for change in ({"seed": 1}, {"learning_rate": 1e-3}, {"env_kwargs": {"mode": 1}}):
        assert not np.array_equal(cold, load(**change)[0])


def test_two_runs_that_start_together_pretrain_once(empty_cache):
    processes = [start(f"pretrain --encoder wnet --env ALE/Pong-v5 {TINY_FLAGS}") for _ in range(2)]
    outputs = [finish(process) for process in processes]
    assert sum("Pretraining wnet" in output for output in outputs) == 1
    (picture,) = empty_cache.glob("*.png")
    assert all(str(picture) in output for output in outputs)


def test_training_finds_what_pretrain_cached(empty_cache, capsys):
    assert cli(f"pretrain --encoder unet --env ALE/Pong-v5 {TINY_FLAGS}") == 0
    train(f"--algo dqn --env ALE/Pong-v5 --encoder unet {TINY_FLAGS} -n 8")
    assert capsys.readouterr().err.count("Pretraining unet") == 1


def test_pretrain_draws_an_encoder_that_needs_no_training(empty_cache, capsys):
    assert cli("pretrain --encoder rbf --env ALE/Pong-v5") == 0
    assert str(next(empty_cache.glob("rbf*.png"))) in capsys.readouterr().out


def test_frame_encoders_serve_rendered_and_unregistered_environments():
    assert load_encoder("rbf", "CartPole-v1").space.shape == (171, 256, 3)
    venv = DummyVecEnv([lambda: Noise("image")])
    with pytest.raises(UserError, match="no Gymnasium id"):
        APFWrapper(venv, "unet", TINY).attach(0.99)
    env = APFWrapper(venv, load_encoder("unet", lambda: Noise("image"), **TINY))
    env.attach(0.99)
    env.reset()
    assert "shaping" in env.step(np.array([0]))[3][0]


def test_features_are_the_agents_observations_to_the_last_one():
    encoder = load_encoder("ram", "ALE/Breakout-v5")
    env = FeatureWrapper(make_env("ALE/Breakout-v5", seed=0), encoder, standardise=False)
    env.reset()
    while not (step := env.step(np.array([0])))[2][0]:
        assert np.array_equal(step[0], env.env_method("read_tap", "ram"))
    assert np.array_equal(step[3][0]["terminal_observation"], env.env_method("read_tap", "ram", True)[0])


def test_ari_offers_the_papers_subset_all_labels_or_a_list():
    assert len(GAMES) == 24
    assert sum(bool(game["paper_subset"]) for game in GAMES.values()) == 20
    ram = np.arange(128, dtype=np.uint8)[None]
    assert load_encoder("ari", "ALE/Pong-v5").encode(ram).tolist() == [[51, 49, 54]]
    assert load_encoder("ari", "ALE/Pong-v5", labels=["ball_y"]).encode(ram).tolist() == [[54]]
    assert load_encoder("ari", "ALE/Skiing-v5").dim == len(GAMES["Skiing"]["addresses"])
    with pytest.raises(UserError, match=r"Alien has no RAM labels: try the encoder 'ram'.*Asteroids.*YarsRevenge"):
        load_encoder("ari", "ALE/Alien-v5")


def random_play(game, steps):
    env = gym.make(f"ALE/{game}-v5", repeat_action_probability=0)
    env.reset(seed=0), env.action_space.seed(0)
    for t in range(steps):
        action = env.action_space.sample() if t % 4 == 0 else action  # noqa: F821
        frame, _, over, *_ = env.step(action)
        yield env.unwrapped.get_action_meanings()[action], frame, env.unwrapped.ale.getRAM()
        if over:
            env.reset()


def test_demon_attacks_player_x_fixes_where_the_player_is_drawn():
    encoder, places = load_encoder("ari", "ALE/DemonAttack-v5", labels="player_x"), {}
    for _, frame, ram in random_play("DemonAttack", 800):
        if 5 < len(columns := np.flatnonzero((frame[180:186] == (184, 70, 162)).all(2).any(0))) < 9:
            places.setdefault(encoder.encode(ram[None]).item(), []).append(columns.mean())
    assert len(places) > 20
    assert np.mean([np.ptp(seen) for seen in places.values()]) < 0.5


def test_tennis_player_x_follows_the_joystick_at_both_ends_of_the_court():
    actions, _, rams = map(np.array, zip(*((a, None, ram) for a, _, ram in random_play("Tennis", 2500)), strict=True))
    moves = np.sign(np.diff(load_encoder("ari", "ALE/Tennis-v5", labels="player_x").encode(rams)[:, 0]))
    pushes = np.array([("RIGHT" in action) - ("LEFT" in action) for action in actions[1:]])
    for end in (0, 1):
        there = rams[1:, 80] == end
        assert np.corrcoef(moves[there], pushes[there])[0, 1] > 0.5
