"""A run's environments, with every wrapper in the right order."""

import multiprocessing
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import torch
from gymnasium import spaces
from stable_baselines3.common.atari_wrappers import AtariWrapper
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from sb3_apf.agents.table import ALGORITHMS
from sb3_apf.encoders.features import FeatureWrapper
from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.envs.atari import AtariTap
from sb3_apf.envs.bookmark import Bookmark
from sb3_apf.envs.factory import Wrapper, make_single, stack_and_transpose, vectorise
from sb3_apf.envs.finite import RequireFinite
from sb3_apf.envs.ids import find_spec, import_packages
from sb3_apf.envs.sources import SourceReader
from sb3_apf.errors import RunError, UserError
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.devices import choose_device
from sb3_apf.experiments.expressions import find_class
from sb3_apf.experiments.zoo import Entry, Named, interpret
from sb3_apf.settings import check_arguments
from sb3_apf.shaping.wrapper import APFWrapper
from sb3_apf.storage import State


class Pipeline:
    """From the inside: Monitor, the tap, the entry's wrappers, features, APF, then normalisation and stacking."""

    def __init__(self, config: RunConfig, n_envs: int | None = None, vec_env: str | None = None) -> None:
        import_packages(config.gym_packages)
        entry = interpret(config.hyperparams)
        makers = [_maker(config, entry)] * (n_envs or entry.keys.n_envs)
        self.base = vectorise(makers, vec_env or config.vec_env, config.seed)
        self.features: FeatureWrapper | None = None
        self.shaping: APFWrapper | None = None
        try:
            self.env = self._wrap(config, entry)
        except BaseException:
            self.close()
            raise

    def encoders(self) -> list[FrozenEncoder]:
        return [
            *([self.features.feature_encoder] if self.features else []),
            *([self.shaping.encoder] if self.shaping else []),
        ]

    def try_encoders(self) -> None:
        """Reset, and encode one real input, so that a plugin's wrong output is refused before any long work."""
        inner = self.features or self.shaping
        if inner is None:
            return
        observations = inner.venv.reset()
        # With features, those are the only observations that the shaping's encoder sees.
        for encoder in (e for i, e in enumerate(self.encoders()) if e.ready and (i == 0 or e.source != "observation")):
            try:
                encoder.encode(SourceReader(inner.venv, encoder.source, encoder.name).current(observations))
            except RunError as error:
                raise UserError(str(error)) from error

    def pretrain(self, device: torch.device) -> None:
        if self.features:
            self.features.prepare()
        if self.shaping:
            self.shaping.prepare(device)

    def close(self) -> None:
        try:
            self.base.close()
        except (EOFError, ConnectionError):  # one worker has died, and the others would wait for ever
            assert isinstance(self.base, SubprocVecEnv)
            for process in self.base.processes:
                process.kill()

    def freeze_normalisation(self) -> None:
        for layer in self._layers():
            if isinstance(layer, VecNormalize):
                layer.training = False

    def get_input_state(self) -> State:
        """What turns the environment's observations into the agent's, and so belongs with a saved agent."""
        return {
            "features": self.features.get_feature_state() if self.features else None,
            "statistics": {key: dict(vars(rms)) for key, rms in self._statistics().items()},
        }

    def set_input_state(self, state: State) -> None:
        if self.features:
            self.features.set_feature_state(state["features"])
        for key, rms in self._statistics().items():
            vars(rms).update(state["statistics"][key])

    def get_place(self) -> State:
        """Where each environment is in its game."""
        return {
            "games": self.base.env_method("save_place"),
            "wrappers": [getattr(*slot) for slot in self._running_arrays()],
        }

    def restore_place(self, place: State) -> bool:
        """False if some environment could not be brought back, in which case all must be reset."""
        if not all(self.base.env_method("restore_place", game, indices=i)[0] for i, game in enumerate(place["games"])):
            return False
        for (owner, name), value in zip(self._running_arrays(), place["wrappers"], strict=True):
            setattr(owner, name, value)
        return True

    def _wrap(self, config: RunConfig, entry: Entry) -> VecEnv:
        env: VecEnv = RequireFinite(self.base)
        for named in entry.vec_env_wrappers:
            env = _constructor(named, VecEnvWrapper, "vec_env_wrapper")(env)
        if config.features:
            kwargs = dict(config.features_kwargs)
            own = check_arguments(FeatureWrapper, {"standardise": kwargs.pop("standardise", True)}, "features")
            env = self.features = FeatureWrapper(
                env, config.features, kwargs, device=str(choose_device(config.device)), **own
            )
        if config.shaped:
            assert config.encoder is not None
            env = self.shaping = APFWrapper(env, config.encoder, config.encoder_kwargs, **config.apf)
        steps: list[Callable[[VecEnv], VecEnv]] = [
            partial(stack_and_transpose, frame_stack=entry.keys.frame_stack or 1)
        ]
        if entry.normalize is not None:
            arguments = check_arguments(VecNormalize, entry.normalize, "normalize", ["venv"])
            # The Zoo normalises first. An off-policy agent stores VecNormalize's input, so it needs that last.
            last = issubclass(ALGORITHMS[config.algo].agent, OffPolicyAlgorithm)
            steps.insert(last, partial(_blaming, "normalize", VecNormalize, arguments))
            if not last:
                steps.insert(1, _declare_floats)
        for step in steps:
            env = step(env)
        return env

    def _layers(self) -> list[VecEnvWrapper]:
        layers, env = [], self.env
        while isinstance(env, VecEnvWrapper):
            layers.append(env)
            env = env.venv
        return layers

    def _statistics(self) -> dict[str, RunningMeanStd]:
        found: dict[str, RunningMeanStd] = {}
        for i, layer in enumerate(layer for layer in self._layers() if isinstance(layer, VecNormalize)):
            observed = vars(layer).get("obs_rms", {})
            parts = observed if isinstance(observed, dict) else {"": observed}
            found |= {f"{i}/return": layer.ret_rms} | {f"{i}/observation/{key}": rms for key, rms in parts.items()}
        return found

    def _running_arrays(self) -> list[tuple[Any, str]]:
        """The owner and name of each array that SB3's wrappers carry from one step to the next."""
        slots: list[tuple[Any, str]] = []
        for layer in self._layers():
            if isinstance(layer, VecNormalize):
                slots.append((layer, "returns"))
            elif isinstance(layer, VecFrameStack):
                parts = getattr(layer.stacked_obs, "sub_stacked_observations", {"": layer.stacked_obs})
                slots += [(part, "stacked_obs") for part in parts.values()]
        return slots


def _maker(config: RunConfig, entry: Entry) -> Callable[[], gym.Env]:
    atari_kwargs, wrappers = None, list[Wrapper]()
    for position, named in enumerate(entry.env_wrappers):
        if find_class(named[0], (gym.Wrapper,), "env_wrapper") not in (AtariWrapper, AtariTap):
            wrappers.append(_constructor(named, gym.Wrapper, "env_wrapper"))
        elif position > 0:
            raise UserError(f"env_wrapper: {named[0]} must come first, and only once.")
        elif config.env_kwargs.get("obs_type") == "ram":
            raise UserError(
                f"env_wrapper: {named[0]} makes images. For obs_type ram, add -params env_wrapper:None frame_stack:1."
            )
        else:
            atari_kwargs = check_arguments(AtariTap, named[1], "AtariTap", ["env"])
    monitor_kwargs = check_arguments(Monitor, entry.monitor_kwargs, "monitor_kwargs", ["env", "filename"])
    wrappers += [Bookmark, _shield_worker]
    return partial(make_single, find_spec(config.env), config.env_kwargs, atari_kwargs, wrappers, monitor_kwargs)


def _constructor(named: Named, kind: type, key: str) -> Callable[[Any], Any]:
    return partial(_blaming, key, find_class(named[0], (kind,), key), named[1])


def _blaming(key: str, wrapper: type, arguments: dict[str, Any], env: Any) -> Any:
    try:
        return wrapper(env, **arguments)
    except (TypeError, ValueError, AssertionError) as error:
        raise UserError(f"{key}: cannot apply {wrapper.__name__}: {error}") from error


def _declare_floats(env: VecEnv) -> VecEnv:
    """`VecNormalize` leaves a space of integers as it was, and a rollout buffer would round its output to fit that."""
    assert isinstance(env, VecNormalize)

    def of_floats(space: Any) -> Any:
        return space if space.dtype.kind == "f" else spaces.Box(-env.clip_obs, env.clip_obs, space.shape)

    if env.norm_obs and isinstance(whole := env.observation_space, spaces.Dict):
        keys = env.norm_obs_keys or ()
        env.observation_space = spaces.Dict([(k, of_floats(part) if k in keys else part) for k, part in whole.items()])
    elif env.norm_obs:
        env.observation_space = of_floats(env.observation_space)
    return env


def _shield_worker(env: gym.Env) -> gym.Env:
    """Ctrl-C and a scheduler's SIGTERM reach workers too, and they must live until the checkpoint is written."""
    if multiprocessing.current_process().daemon:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    return env
