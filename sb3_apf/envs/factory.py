"""`make_env`: a vectorised, monitored environment with taps, from a Gymnasium id."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack, VecTransposeImage

from sb3_apf.envs.atari import AtariTap
from sb3_apf.envs.ids import atari_game, find_spec
from sb3_apf.envs.score import TRUE_SCORE, ScoreMonitor
from sb3_apf.envs.taps import FrameTap
from sb3_apf.errors import UserError, unknown
from sb3_apf.settings import check_arguments

ATARI_FRAME_STACK = 4
VEC_ENVS: dict[str, Callable[..., VecEnv]] = {"dummy": DummyVecEnv, "subproc": SubprocVecEnv}
Wrapper = Callable[[gym.Env], gym.Env]


def wants_atari_pipeline(spec: EnvSpec, env_kwargs: Mapping[str, Any]) -> bool:
    """True for Atari unless the user asked for RAM observations, which pass as they are."""
    return atari_game(spec) is not None and env_kwargs.get("obs_type") != "ram"


def make_single(
    spec: EnvSpec,
    env_kwargs: Mapping[str, Any],
    atari_kwargs: Mapping[str, Any] | None,
    wrappers: Sequence[Wrapper] = (),
    monitor_kwargs: Mapping[str, Any] | None = None,
) -> gym.Env:
    """One environment: the game, Monitor, a tap, then `wrappers`. With `atari_kwargs`, the tap is `AtariTap`."""
    kwargs = dict(env_kwargs)
    if atari_kwargs is not None:
        if kwargs.get("frameskip", 1) != 1:
            raise UserError(
                "Frames are skipped once, by AtariTap. Set its frame_skip, not the environment's frameskip."
            )
        kwargs["obs_type"] = "ram"  # the cheapest to produce: the tap reads only the screens that it needs
    try:
        creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        metadata = getattr(creator, "metadata", None)
        if isinstance(metadata, dict) and "rgb_array" in metadata.get("render_modes", ()):
            kwargs.setdefault("render_mode", "rgb_array")
        env = gym.make(spec, **kwargs)
    except (TypeError, ImportError, gym.error.Error) as error:
        raise UserError(f"Cannot make {spec.id}: {error}") from error
    env = (ScoreMonitor if env.metadata.get(TRUE_SCORE) else Monitor)(env, **(monitor_kwargs or {}))
    env = FrameTap(env) if atari_kwargs is None else AtariTap(env, **atari_kwargs)
    for wrapper in wrappers:
        env = wrapper(env)
    return env


def vectorise(makers: Sequence[Callable[[], gym.Env]], vec_env: str, seed: int | None) -> VecEnv:
    if vec_env not in VEC_ENVS:
        raise unknown("vec_env", vec_env, VEC_ENVS)
    if not makers:
        raise UserError("n_envs must be at least 1.")
    if vec_env == "subproc":
        makers[0]().close()  # a mistake raised in a worker would reach the user only as a broken pipe
    venv = VEC_ENVS[vec_env](list(makers))
    if seed is not None:
        venv.seed(seed)
        venv.action_space.seed(seed)
    return venv


def stack_and_transpose(venv: VecEnv, frame_stack: int) -> VecEnv:
    """Stack observations and put image channels first, as SB3 would, so that evaluation envs match training ones."""
    space = venv.observation_space
    if frame_stack > 1 and not isinstance(space, gym.spaces.Box | gym.spaces.Dict):
        raise UserError(f"frame_stack needs Box or Dict observations, not {space}.")
    parts = space.spaces.values() if isinstance(space, gym.spaces.Dict) else [space]
    # SB3 transposes last. This order gives the same observations, and keeps each frame in one piece in memory.
    if any(is_image_space(part) and not is_image_space_channels_first(part) for part in parts):  # type: ignore[arg-type]
        venv = VecTransposeImage(venv)
    return VecFrameStack(venv, frame_stack) if frame_stack > 1 else venv


def make_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    frame_stack: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    atari_kwargs: Mapping[str, Any] | None = None,
    wrappers: Sequence[Wrapper] = (),
    vec_env: Literal["dummy", "subproc"] = "dummy",
    monitor_dir: str | os.PathLike[str] | None = None,
) -> VecEnv:
    """Make `n_envs` copies of any Gymnasium environment, ready for an SB3 agent and for any encoder.

    On Atari the agent gets the standard 4×84×84 stack and clipped rewards, and encoders get raw frames and RAM.

    :param frame_stack: observations stacked for the agent; by default 4 on Atari and 1 elsewhere
    :param env_kwargs: arguments of `gymnasium.make`
    :param atari_kwargs: arguments of `AtariTap`
    :param wrappers: applied to each environment, outside Monitor and the tap
    :param monitor_dir: where to write SB3's `*.monitor.csv` files
    """
    spec, env_kwargs = find_spec(env_id), env_kwargs or {}
    tap_kwargs = None
    if atari_kwargs or wants_atari_pipeline(spec, env_kwargs):
        tap_kwargs = check_arguments(AtariTap, atari_kwargs or {}, "AtariTap", reserved=["env"])
    monitors = [{"filename": str(Path(monitor_dir, str(i)))} if monitor_dir else {} for i in range(n_envs)]
    # Workers get the spec itself, so they need not know the id.
    makers = [partial(make_single, spec, env_kwargs, tap_kwargs, wrappers, monitor) for monitor in monitors]
    default_stack = 1 if tap_kwargs is None else ATARI_FRAME_STACK
    return stack_and_transpose(vectorise(makers, vec_env, seed), frame_stack or default_stack)
