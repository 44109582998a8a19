"""Looking up Gymnasium ids."""

from collections.abc import Iterable
from importlib import import_module

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from sb3_apf.errors import UserError, unknown


def import_packages(names: Iterable[str]) -> None:
    """Import the packages that register the user's own environments."""
    for name in names:
        try:
            import_module(name)
        except ImportError as error:
            raise UserError(f"Cannot import the environment package {name!r}: {error}.") from error


def find_spec(env_id: str) -> EnvSpec:
    """The registered spec of `env_id`, which may be written `package:id`."""
    package, _, name = env_id.rpartition(":")
    import_packages([package] if package else [])
    if name not in gym.registry:
        raise unknown("environment", name, gym.registry)
    return gym.registry[name]


def atari_game(spec: EnvSpec | None) -> str | None:
    """The game's name, such as `MsPacman`, or None if this is not Atari."""
    if spec is None or "AtariEnv" not in str(spec.entry_point):
        return None
    return spec.kwargs["game"].title().replace("_", "")
