"""The RL Zoo's file format: finding an environment's entry, and what its keys mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.utils import LinearSchedule

from sb3_apf.errors import UserError
from sb3_apf.experiments.expressions import evaluate
from sb3_apf.experiments.yaml_files import read_yaml
from sb3_apf.settings import Settings

SCHEDULED = ("learning_rate", "clip_range", "clip_range_vf")
EXPRESSIONS = (
    "policy_kwargs",
    "replay_buffer_class",
    "replay_buffer_kwargs",
    "rollout_buffer_class",
    "rollout_buffer_kwargs",
)
NAMEABLE = (torch.nn.Module, torch.optim.Optimizer, BaseBuffer)
Named = tuple[str, dict[str, Any]]  # a dotted path, and the arguments to give it


class ZooKeys(Settings):
    """The keys of an entry that are not the agent's arguments. `features` and its kwargs are ours."""

    n_timesteps: PositiveInt | None = None
    n_envs: PositiveInt = 1
    policy: str | None = None
    frame_stack: PositiveInt | None = None
    normalize: Any = False
    env_kwargs: dict[str, Any] | None = None
    monitor_kwargs: Any = None
    env_wrapper: Any = None
    vec_env_wrapper: Any = None
    callback: Any = None
    noise_type: Literal["normal", "ornstein-uhlenbeck"] | None = None
    noise_std: NonNegativeFloat | None = None
    features: str | None = None
    features_kwargs: dict[str, Any] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Entry:
    """One entry, interpreted."""

    keys: ZooKeys
    agent: dict[str, Any]
    normalize: dict[str, Any] | None
    monitor_kwargs: dict[str, Any]
    env_wrappers: list[Named]
    vec_env_wrappers: list[Named]
    callbacks: list[Named]


def shipped(name: str) -> Path:
    """A file in `zoo_configs/`."""
    return Path(str(files("sb3_apf_zoo_configs").joinpath(name)))


def find_entry(path: Path, env_id: str, is_atari: bool) -> dict[str, Any] | None:
    """The entry named after the environment, or else `atari` for an Atari game, or else `default`."""
    entries = read_yaml(path)
    for name in (env_id, *(["atari"] if is_atari else []), "default"):
        if name in entries:
            if not isinstance(entries[name], dict):
                raise UserError(f"The entry {name!r} of {path} must hold KEY: VALUE pairs.")
            return entries[name]
    return None


def interpret(values: Mapping[str, Any]) -> Entry:
    keys = ZooKeys.parse({key: value for key, value in values.items() if key in ZooKeys.model_fields}, "Zoo")
    if (keys.noise_type is None) != (keys.noise_std is None):
        raise UserError("noise_type and noise_std must be given together.")
    agent = {key: _agent_value(key, value) for key, value in values.items() if key not in ZooKeys.model_fields}
    normalize = evaluate(keys.normalize, "normalize") if isinstance(keys.normalize, str) else keys.normalize
    if normalize is not False and normalize is not None:
        normalize = {} if normalize is True else _mapping(normalize, "normalize")
        normalize |= {"gamma": agent["gamma"]} if "gamma" in agent else {}
    return Entry(
        keys,
        agent,
        None if normalize is False else normalize,
        _mapping(keys.monitor_kwargs, "monitor_kwargs"),
        *(named_items(getattr(keys, key), key) for key in ("env_wrapper", "vec_env_wrapper", "callback")),
    )


def named_items(value: Any, key: str) -> list[Named]:
    """A wrapper or callback key: a dotted path, `{path: arguments}`, or a list of those."""
    items: list[Named] = []
    for item in value if isinstance(value, list) else [] if value is None else [value]:
        if isinstance(item, str):
            items.append((item, {}))
        elif isinstance(item, dict) and len(item) == 1:
            items += [(str(name), _mapping(arguments, key)) for name, arguments in item.items()]
        else:
            raise UserError(f"{key}: expected a dotted path, with any arguments indented under it, not {item!r}.")
    return items


def _agent_value(key: str, value: Any) -> Any:
    if key in SCHEDULED and isinstance(value, str):
        try:
            return LinearSchedule(float(value[4:]), 0.0, 1.0) if value.startswith("lin_") else float(value)
        except ValueError:
            raise UserError(f"{key}: expected a number or a schedule such as lin_3e-4, not {value!r}.") from None
    if key in EXPRESSIONS and isinstance(value, str):
        value = evaluate(value, key, NAMEABLE)
    if key == "train_freq":
        return tuple(map(_whole, value)) if isinstance(value, list | tuple) else _whole(value)
    return _mapping(value, key) if str(key).endswith("_kwargs") and value is not None else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _mapping(value: Any, key: str) -> dict[str, Any]:
    value = evaluate(value, key) if isinstance(value, str) else {} if value is None else value
    if not isinstance(value, dict):
        raise UserError(f"{key}: expected KEY: VALUE pairs or dict(...), not {value!r}.")
    return dict(value)
