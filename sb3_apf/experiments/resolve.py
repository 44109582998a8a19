"""From a request to a complete `RunConfig`. Flags override the Zoo file, which overrides the preset's defaults."""

import platform
import secrets
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.preprocessing import is_image_space

from sb3_apf.agents.table import ALGORITHMS, algorithm_name
from sb3_apf.encoders.discovery import NO_ENCODER, catalogue
from sb3_apf.envs.ids import atari_game, find_spec, import_packages
from sb3_apf.errors import UserError, require_extra
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.experiments.zoo import ZooKeys, find_entry, interpret, named_items, shipped
from sb3_apf.settings import check_arguments, keyword_parameters
from sb3_apf.shaping.settings import shaping_settings

DEFAULT_TIMESTEPS = 1_000_000
RECORDED_PACKAGES = ("sb3-apf", "stable-baselines3", "sb3-contrib", "torch", "gymnasium", "ale-py", "numpy")
#: The agent's arguments that flags set, and that an entry therefore cannot.
SET_BY_FLAGS = ("policy", "env", "seed", "device", "tensorboard_log", "verbose")


def resolve(request: RunConfig, conf: Path | None = None) -> RunConfig:
    """Raises UserError for any mistake in the names, the environment or the encoders. `conf` is a Zoo file."""
    import_packages(request.gym_packages)
    algo, spec = algorithm_name(request.algo), find_spec(request.env)
    if request.tensorboard_log:
        require_extra("tensorboard", "tensorboard", "-tb")
    values = _entry_values(algo, spec.id, atari_game(spec) is not None, request.preset, conf) | request.hyperparams
    from_file = _take_shaping(values)
    keys = interpret(values).keys
    features = request.features or keys.features
    features = None if features == NO_ENCODER else features
    encoder = request.encoder or from_file.get("encoder")
    file_encoder, file_encoder_kwargs = from_file.pop("encoder", None), from_file.pop("encoder_kwargs", None) or {}
    if encoder == NO_ENCODER and (request.apf or request.encoder_kwargs):
        raise UserError("The encoder 'none' is the bare agent, so APF and encoder settings would have no effect.")
    if not features and request.features_kwargs:
        raise UserError("Feature settings have no effect without --features.")
    config = request.model_copy(
        update={
            "algo": algo,
            "encoder": NO_ENCODER,
            "features": features,
            "features_kwargs": catalogue().preset_of(features, request.preset)
            | (keys.features_kwargs if features and features == keys.features else {})
            | request.features_kwargs,
            "seed": secrets.randbelow(2**31) if request.seed is None else request.seed,
            "n_timesteps": request.n_timesteps or keys.n_timesteps or DEFAULT_TIMESTEPS,
            "env_kwargs": (keys.env_kwargs or {}) | request.env_kwargs,
            "hyperparams": {
                k: v for k, v in values.items() if k not in ("n_timesteps", "env_kwargs", "features", "features_kwargs")
            },
            "versions": {"python": platform.python_version()} | {name: version(name) for name in RECORDED_PACKAGES},
        }
    )
    if encoder != NO_ENCODER:
        name = encoder or "identity"
        apf = shaping_settings(({"preset": request.preset} if request.preset else {}) | from_file | request.apf)
        apf = apf.for_agent(on_policy=issubclass(ALGORITHMS[config.algo].agent, OnPolicyAlgorithm))
        encoder_kwargs = (
            catalogue().preset_of(name, request.preset)
            | (file_encoder_kwargs if name == file_encoder else {})
            | request.encoder_kwargs
        )
        config = config.model_copy(
            update={"encoder": name, "apf": apf.model_dump(mode="json"), "encoder_kwargs": encoder_kwargs}
        )
    return _complete(config, encoder_chosen=encoder is not None)


def _complete(config: RunConfig, encoder_chosen: bool) -> RunConfig:
    """Fill in what depends on the environment's spaces, and write out every default."""
    with closing(Pipeline(config, n_envs=1, vec_env="dummy")) as pipeline:
        space = pipeline.env.observation_space
        pipeline.try_encoders()
    is_dict = isinstance(space, gym.spaces.Dict)
    images = any(map(is_image_space, space.spaces.values() if isinstance(space, gym.spaces.Dict) else [space]))
    if images and not encoder_chosen:
        names = ", ".join(item.spec.name for item in catalogue().encoders)
        raise UserError(
            f"{config.env} has image observations, so choose an --encoder: {names}, or none for the bare agent."
        )
    algorithm = ALGORITHMS[config.algo]
    defaults = {
        name: parameter.default
        for name, parameter in keyword_parameters(algorithm.agent).items()
        if isinstance(parameter.default, bool | int | float | str) and name not in SET_BY_FLAGS and name[0] != "_"
    }
    entry = interpret(config.hyperparams)
    typed = check_arguments(algorithm.agent, entry.agent, config.algo, SET_BY_FLAGS, ZooKeys.model_fields)
    typed |= entry.keys.model_dump(include=set(config.hyperparams))
    # Numbers in one spelling, so that 5e3 and 5000 are the same run.
    numbers = {key: value for key, value in typed.items() if isinstance(value, int | float)}
    hyperparams = {"policy": None, "n_envs": 1, **defaults, **config.hyperparams, **numbers}
    hyperparams["policy"] = hyperparams["policy"] or algorithm.defaults[2 if is_dict else 1 if images else 0]
    encoders = pipeline.encoders()
    heavy = images or any(encoder.source == "frame" for encoder in encoders)
    update: dict[str, Any] = {
        "hyperparams": hyperparams,
        "num_threads": config.num_threads or (torch.get_num_threads() if heavy else 1),  # threads slow a small MLP down
    }
    if pipeline.shaping:
        update["encoder_kwargs"] = pipeline.shaping.encoder.settings
    if pipeline.features:
        update["features_kwargs"] = config.features_kwargs | pipeline.features.feature_encoder.settings
    # Through JSON, so that a new run and one resumed from config.yml have exactly the same values.
    return RunConfig.parse(config.model_copy(update=update).model_dump(mode="json"), "run")


def _entry_values(algo: str, env_id: str, is_atari: bool, preset: str | None, conf: Path | None) -> dict[str, Any]:
    if conf is not None and conf.suffix == ".py":
        raise UserError(f"{conf} is Python, which would have to be run. Write the settings as YAML.")
    ours = [path for path in (shipped(f"{preset}/{algo}.yml"), shipped(f"{algo}.yml")) if path.exists()]
    for path in ours if conf is None else [conf]:
        if (values := find_entry(path, env_id, is_atari)) is not None:
            return values
    raise UserError(f"{conf} has no entry for {env_id!r}{', no atari entry' if is_atari else ''} and no default entry.")


def _take_shaping(values: dict[str, Any]) -> dict[str, Any]:
    """Remove our wrapper and callback from an entry that was written for the real Zoo, and return their arguments."""
    found: dict[str, Any] = {}
    for key, ours in (("vec_env_wrapper", "APFWrapper"), ("callback", "APFCallback")):
        others = []
        for name, arguments in named_items(values.pop(key, None), key):
            if not (name.startswith("sb3_apf.") and name.endswith(f".{ours}")):
                others.append({name: arguments})
            elif key == "vec_env_wrapper":
                found = {"encoder": "identity", **arguments}
            elif extra := arguments.keys() - {"verbose"}:
                raise UserError(
                    f"callback: {min(extra)!r} has no use here, since the run folder holds the shaping state."
                )
        if others:
            values[key] = others
    return found
