import copy

import numpy as np
import pytest
import torch
from gymnasium import spaces
from helpers import fix_potential
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import NatureCNN

from sb3_apf import (
    RBQN,
    APFCallback,
    APFWrapper,
    DuelingCnnPolicy,
    DuelingMlpPolicy,
    DuelingQRMlpPolicy,
    ExtendedDQN,
    FastCnnPolicy,
    make_env,
)
from sb3_apf.agents.cnn import FastNatureCNN

FLOAT32 = {"features_extractor_kwargs": {"precision": "float32"}}


def assert_close_weights(a, b, atol):
    for (name, x), y in zip(a.policy.state_dict().items(), b.policy.state_dict().values(), strict=True):
        torch.testing.assert_close(x.cpu(), y.cpu(), rtol=0, atol=atol, msg=lambda text, name=name: f"{name}: {text}")


def test_the_dueling_head_is_value_plus_centred_advantage_on_stock_agents():
    x = torch.randn(5, 4)
    dqn = DQN(DuelingMlpPolicy, "CartPole-v1", policy_kwargs={"stream_arch": [8]}, device="cpu").learn(200)
    qrdqn = QRDQN(DuelingQRMlpPolicy, "CartPole-v1", policy_kwargs={"n_quantiles": 3}, device="cpu").learn(200)
    for net, layers in ((dqn.q_net, dqn.q_net.q_net), (qrdqn.quantile_net, qrdqn.quantile_net.quantile_net)):
        features, head = layers[:-1](x), layers[-1]
        advantage = head.advantage(features).view(5, -1, 2)
        expected = head.value(features)[..., None] + advantage - advantage.mean(2, keepdim=True)
        torch.testing.assert_close(net(x).view(5, -1, 2), expected)
    dqn.policy.save("policy")
    torch.testing.assert_close(DuelingMlpPolicy.load("policy", "cpu").q_net(x), dqn.q_net(x))


@pytest.mark.parametrize("shape", [(4, 84, 84), (6, 120, 160), (3, 45, 38)])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("bfloat16", 0.15)])
def test_the_fast_cnn_gives_the_nature_cnns_outputs_and_gradients(shape, precision, tolerance):
    torch.manual_seed(0)
    space = spaces.Box(0, 255, shape, np.uint8)
    plain, fast = NatureCNN(space), FastNatureCNN(space, precision=precision)
    fast.load_state_dict(plain.state_dict())
    images, direction = torch.randint(256, (32, *shape), dtype=torch.uint8), torch.rand(32, 512)

    def results(net, inputs):
        output = net(inputs)
        return output, *torch.autograd.grad((output * direction[: len(inputs)]).sum(), list(net.parameters()))

    for inputs in (images, images / 255):
        for ours, theirs in zip(results(fast, inputs), results(plain, images / 255), strict=True):
            assert (ours - theirs).norm() < tolerance * theirs.norm()
        for ours, theirs in zip(results(fast, inputs[:1]), results(plain, images[:1] / 255), strict=True):
            assert (ours - theirs).norm() < 1e-4 * theirs.norm()
    torch.testing.assert_close(fast(images[:1]), plain(images[:1] / 255))  # acting is float32 either way


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("size", [(84, 84), (45, 38)])
def test_the_fast_cnn_takes_images_that_sb3_has_transposed(channels, size):
    cnn = FastNatureCNN(spaces.Box(0, 255, (channels, *size), np.uint8))
    images = torch.randint(256, (2, *size, channels), dtype=torch.uint8).permute(0, 3, 1, 2)
    torch.testing.assert_close(cnn(images), NatureCNN.forward(cnn, images / 255))


@pytest.mark.parametrize("settings", [{}, {"max_grad_norm": 0.05}, {"n_steps": 3}])
def test_our_dqn_makes_sb3s_updates(settings):
    common = {"buffer_size": 300, "target_update_interval": 50, "learning_rate": 1e-3, "seed": 0, "device": "cpu"}
    ours, theirs = (
        agent("MlpPolicy", make_env("CartPole-v1", 2), **common, **settings).learn(800) for agent in (ExtendedDQN, DQN)
    )
    assert_close_weights(ours, theirs, 1e-5)
    assert ours.logger.name_to_value["train/loss"] == pytest.approx(theirs.logger.name_to_value["train/loss"], rel=1e-4)


def test_the_whole_fast_path_matches_the_plain_one_on_atari():
    def learn(agent, **policy_kwargs):
        policy_kwargs |= {"optimizer_class": torch.optim.SGD}  # Adam would magnify rounding in gradients near zero
        settings = {"buffer_size": 200, "learning_rate": 0.05, "target_update_interval": 16, "seed": 0, "device": "cpu"}
        return agent(DuelingCnnPolicy, make_env("ALE/Qbert-v5"), policy_kwargs=policy_kwargs, **settings).learn(160)

    assert_close_weights(learn(ExtendedDQN, **FLOAT32), learn(DQN, features_extractor_class=NatureCNN), 1e-5)


def test_the_fast_actor_critic_policy_matches_sb3s():
    def learn(policy, **kwargs):
        return PPO(policy, make_env("ALE/Qbert-v5", 2), n_steps=32, n_epochs=2, seed=0, device="cpu", **kwargs).learn(
            64
        )

    assert_close_weights(learn(FastCnnPolicy, policy_kwargs=FLOAT32), learn("CnnPolicy"), 5e-5)


def test_our_zip_opens_with_sb3s_load():
    model = ExtendedDQN("DuelingMlpPolicy", "CartPole-v1", double_q=True, prioritized_replay=True).learn(200)
    model.save("model.zip")
    loaded = DQN.load("model.zip")
    assert type(loaded) is DQN
    assert_close_weights(model, loaded, 0)
    assert ExtendedDQN.load("model.zip").double_q


@pytest.mark.parametrize("agent", [ExtendedDQN, RBQN])
def test_double_q_n_steps_and_priorities_combine_with_shaping(agent):
    env = APFWrapper(make_env("CartPole-v1", 2))
    phi = fix_potential(env, 0.9)
    options = {"double_q": True, "prioritized_replay": True, "n_steps": 3, "gamma": 0.9, "max_grad_norm": 1e9}
    model = agent("MlpPolicy", env, learning_rate=0.01, seed=0, device="cpu", **options).learn(400, APFCallback())
    model.set_logger(Logger(None, []))
    buffer, online = model.replay_buffer, copy.deepcopy(model.q_net)
    np.random.seed(0)
    slots, weights = buffer.draw(64, beta=1)
    batch = buffer.transitions(slots)
    discounts, alive = batch.discounts.ravel(), 1 - batch.dones.ravel()
    # n shaping terms telescope to γⁿΦ(z') − Φ(z)
    expected = (
        (1 - discounts) / 0.1
        + alive * discounts * torch.tensor(phi(batch.next_observations))
        - torch.tensor(phi(batch.observations))
    )
    torch.testing.assert_close(batch.rewards.ravel(), expected, atol=1e-4, rtol=0)
    valuer = online if agent is RBQN else model.q_net_target
    with torch.no_grad():
        ahead = valuer(batch.next_observations)[range(64), online(batch.next_observations).argmax(1)]
        errors = expected + alive * discounts * ahead - online(batch.observations)[range(64), batch.actions.ravel()]
    np.random.seed(0)
    model.train(1, 64)
    losses = errors**2 if agent is RBQN else torch.nn.functional.smooth_l1_loss(errors, 0 * errors, reduction="none")
    loss = (losses * torch.tensor(weights)).mean()
    assert model.logger.name_to_value["train/loss"] == pytest.approx(loss.item(), rel=1e-3)
    assert buffer.priorities.get_state()["leaves"].ravel()[slots] == pytest.approx(
        errors.abs().numpy() ** 0.6, abs=2e-3
    )
    assert weights.min() < 0.9


def test_rbqn_is_linear():
    assert [tuple(p.shape) for p in RBQN("MlpPolicy", "CartPole-v1").q_net.parameters()] == [(2, 4), (2,)]


@pytest.mark.cuda
@pytest.mark.parametrize("options", [{}, {"double_q": True, "n_steps": 3}])
def test_cuda_graphs_give_the_plain_updates(options):
    def learn(graphs):
        kwargs = {
            "policy_kwargs": {"optimizer_class": torch.optim.SGD},
            "learning_rate": 0.05,
            "target_update_interval": 16,
        }
        model = ExtendedDQN(
            DuelingCnnPolicy, make_env("ALE/Qbert-v5"), buffer_size=200, seed=0, device="cuda", **kwargs, **options
        )
        if not graphs:
            model._run = lambda function, *inputs: function(*inputs)
        return model.learn(200)

    graphed = learn(True)
    assert len(graphed._graphs) == 2
    assert_close_weights(graphed, learn(False), 1e-5)
