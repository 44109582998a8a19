"""Learned potential-based reward shaping for any Stable-Baselines3 agent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sb3_apf.agents.cnn import FastCnnPolicy as FastCnnPolicy
    from sb3_apf.agents.dqn import ExtendedDQN as ExtendedDQN
    from sb3_apf.agents.dueling import DuelingCnnPolicy as DuelingCnnPolicy
    from sb3_apf.agents.dueling import DuelingMlpPolicy as DuelingMlpPolicy
    from sb3_apf.agents.dueling import DuelingMultiInputPolicy as DuelingMultiInputPolicy
    from sb3_apf.agents.dueling_quantile import DuelingQRCnnPolicy as DuelingQRCnnPolicy
    from sb3_apf.agents.dueling_quantile import DuelingQRMlpPolicy as DuelingQRMlpPolicy
    from sb3_apf.agents.rbqn import RBQN as RBQN
    from sb3_apf.agents.replay import FrameReplayBuffer as FrameReplayBuffer
    from sb3_apf.agents.rollout import DeferringRolloutBuffer as DeferringRolloutBuffer
    from sb3_apf.encoders.checker import check_encoder as check_encoder
    from sb3_apf.encoders.features import FeatureWrapper as FeatureWrapper
    from sb3_apf.encoders.loading import load_encoder as load_encoder
    from sb3_apf.encoders.spec import EncoderSpec as EncoderSpec
    from sb3_apf.encoders.spec import hookimpl as hookimpl
    from sb3_apf.envs.atari import AtariTap as AtariTap
    from sb3_apf.envs.factory import make_env as make_env
    from sb3_apf.envs.taps import FrameTap as FrameTap
    from sb3_apf.errors import RunError as RunError
    from sb3_apf.errors import UserError as UserError
    from sb3_apf.shaping.callback import APFCallback as APFCallback
    from sb3_apf.shaping.wrapper import APFWrapper as APFWrapper

# Names load on first use, so that `--help` and the list of plugins never wait for torch.
_HOMES = {
    "APFCallback": "shaping.callback",
    "APFWrapper": "shaping.wrapper",
    "AtariTap": "envs.atari",
    "DeferringRolloutBuffer": "agents.rollout",
    "DuelingCnnPolicy": "agents.dueling",
    "DuelingMlpPolicy": "agents.dueling",
    "DuelingMultiInputPolicy": "agents.dueling",
    "DuelingQRCnnPolicy": "agents.dueling_quantile",
    "DuelingQRMlpPolicy": "agents.dueling_quantile",
    "EncoderSpec": "encoders.spec",
    "ExtendedDQN": "agents.dqn",
    "FastCnnPolicy": "agents.cnn",
    "FeatureWrapper": "encoders.features",
    "FrameReplayBuffer": "agents.replay",
    "FrameTap": "envs.taps",
    "RBQN": "agents.rbqn",
    "RunError": "errors",
    "UserError": "errors",
    "check_encoder": "encoders.checker",
    "hookimpl": "encoders.spec",
    "load_encoder": "encoders.loading",
    "make_env": "envs.factory",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sb3_apf' has no attribute {name!r}")
    return getattr(import_module(f"sb3_apf.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
