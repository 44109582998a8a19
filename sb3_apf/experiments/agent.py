"""Building a run's agent, and saving it together with what prepares its inputs."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import LinearSchedule

from sb3_apf.agents.cnn import with_fast_cnn
from sb3_apf.agents.replay import FrameReplayBuffer
from sb3_apf.agents.rollout import DeferringRolloutBuffer
from sb3_apf.agents.table import ALGORITHMS, Algorithm
from sb3_apf.errors import HER_REASON, UserError, unknown
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.devices import choose_device
from sb3_apf.experiments.expressions import find_class
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.experiments.resolve import SET_BY_FLAGS
from sb3_apf.experiments.zoo import Entry, ZooKeys, interpret
from sb3_apf.settings import check_arguments, keyword_parameters
from sb3_apf.storage import load_state, replacing, save_state

INPUTS = "inputs.safetensors"  # our member of the zip, which SB3's load passes over
NOISES = {"normal": NormalActionNoise, "ornstein-uhlenbeck": OrnsteinUhlenbeckActionNoise}
#: SB3 accepts values outside these, and then fails late or learns nothing.
BOUNDS = (
    dict.fromkeys(["gamma", "gae_lambda", "tau", "priority_alpha", "priority_beta"], (0, 1))
    | dict.fromkeys(["exploration_initial_eps", "exploration_final_eps"], (0, 1))
    | dict.fromkeys(
        ["batch_size", "buffer_size", "n_steps", "n_epochs", "train_freq", "target_update_interval"], (1, np.inf)
    )
    | dict.fromkeys(["learning_rate", "learning_starts", "clip_range", "max_grad_norm"], (0, np.inf))
    | {"exploration_fraction": (1e-12, np.inf)}
)


def build_agent(config: RunConfig, pipeline: Pipeline) -> BaseAlgorithm:
    algorithm, entry = ALGORITHMS[config.algo], interpret(config.hyperparams)
    arguments = check_arguments(algorithm.agent, entry.agent, config.algo, SET_BY_FLAGS, ZooKeys.model_fields)
    _check_bounds(arguments)
    if algorithm.needs_action_masks and not pipeline.env.has_attr("action_masks"):
        raise UserError(f"{config.algo} needs an action_masks() method, which {config.env} lacks. Use ppo.")
    policy = _policy(algorithm, entry, arguments)
    if issubclass(algorithm.agent, OffPolicyAlgorithm):
        _choose_replay(entry, arguments)
    if entry.keys.noise_type:
        space = pipeline.env.action_space
        if not isinstance(space, gym.spaces.Box) or "action_noise" not in keyword_parameters(algorithm.agent):
            raise UserError(f"noise_type needs an off-policy agent and Box actions, not {config.algo} and {space}.")
        arguments["action_noise"] = NOISES[entry.keys.noise_type](
            np.zeros(space.shape), np.full(space.shape, entry.keys.noise_std)
        )
    is_dict = isinstance(pipeline.env.observation_space, gym.spaces.Dict)
    if config.shaped and algorithm.plain_rollouts and not is_dict:
        arguments.setdefault("rollout_buffer_class", DeferringRolloutBuffer)
    if entry.keys.policy in algorithm.policies and ("MultiInput" in entry.keys.policy) != is_dict:
        raise UserError(f"policy: {entry.keys.policy} does not suit the observations of {config.env}. Leave it out.")
    try:
        return algorithm.agent(policy, pipeline.env, seed=config.seed, device=choose_device(config.device), **arguments)
    except UserError:
        raise
    except (AssertionError, TypeError, ValueError, NotImplementedError, RuntimeError, MemoryError) as error:
        raise UserError(f"Cannot build {config.algo} for {config.env}: {str(error).splitlines()[0]}") from error


def save_agent(model: BaseAlgorithm, pipeline: Pipeline, path: Path) -> None:
    """SB3's zip, with the feature encoder and normalisation inside it so that the two cannot come apart."""
    model.save(archive := io.BytesIO())
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(archive, "a") as members:
        save_state(Path(folder, INPUTS), pipeline.get_input_state())
        members.write(Path(folder, INPUTS), INPUTS)
    with replacing(path) as partial:
        partial.write_bytes(archive.getbuffer())


def load_agent(config: RunConfig, pipeline: Pipeline, path: Path, to_train: bool) -> BaseAlgorithm:
    """Also restores the pipeline's feature encoder and normalisation."""
    try:
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as members:
            if damaged := members.testzip():
                raise zipfile.BadZipFile(f"bad checksum for {damaged}")
            pipeline.set_input_state(load_state(Path(members.extract(INPUTS, folder))))
    except (FileNotFoundError, zipfile.BadZipFile, KeyError) as error:
        raise UserError(f"{path} is missing, damaged or cut short ({error}).") from error
    agent, device = ALGORITHMS[config.algo].agent, choose_device(config.device)
    if to_train:
        return agent.load(path, pipeline.env, device, force_reset=False)
    return agent.load(path, device=device, custom_objects={"buffer_size": 1})


def _check_bounds(arguments: dict[str, Any]) -> None:
    for key in BOUNDS.keys() & arguments.keys():
        value, (low, high) = arguments[key], BOUNDS[key]
        number = value.start if isinstance(value, LinearSchedule) else value[0] if isinstance(value, tuple) else value
        if (
            isinstance(number, bool)
            or not isinstance(number, int | float)
            or not low <= number <= high
            or number == np.inf
        ):
            limits = f"at least {low:g}" if high == np.inf else f"from {low} to {high}"
            raise UserError(f"The setting {key!r} cannot be {number!r}: it must be a number, {limits}.")


def _policy(algorithm: Algorithm, entry: Entry, arguments: dict[str, Any]) -> type[BasePolicy]:
    name = entry.keys.policy or algorithm.defaults[0]
    if "." in name:
        return find_class(name, (BasePolicy,), "policy")
    if name not in algorithm.policies:
        raise unknown("policy", name, algorithm.policies)
    if algorithm.fast_cnn and name.startswith("Cnn"):
        arguments["policy_kwargs"] = with_fast_cnn(arguments.get("policy_kwargs") or {})
    return algorithm.policies[name]


def _choose_replay(entry: Entry, arguments: dict[str, Any]) -> None:
    """Ours, unless the entry names another: it draws the same samples as SB3's, in less memory."""
    chosen = arguments["replay_buffer_class"] = arguments.get("replay_buffer_class") or FrameReplayBuffer
    if issubclass(chosen, HerReplayBuffer):
        raise UserError(f"replay_buffer_class: {HER_REASON}")
    if issubclass(chosen, FrameReplayBuffer):
        own = {
            "frame_stack": entry.keys.frame_stack,
            "n_steps": arguments.pop("n_steps", 1),
            "gamma": arguments["gamma"],
        }
        given = check_arguments(chosen, arguments.get("replay_buffer_kwargs") or {}, "replay_buffer_kwargs")
        arguments["replay_buffer_kwargs"] = own | given
    elif arguments.get("n_steps", 1) > 1:
        raise UserError("n_steps: SB3 ignores it when replay_buffer_class is given. Leave that out.")
