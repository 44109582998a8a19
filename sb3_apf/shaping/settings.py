"""The shaping's settings, for each of its two presets. docs/shaping.md explains each one."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sb3_apf.errors import UserError, unknown
from sb3_apf.settings import S, Settings

# A replay agent takes many updates to absorb a change in Φ, so it gets a small and steady one. A critic absorbs it
# within a rollout, and is helped only by a Φ that keeps up with the policy.
OFF_POLICY = {"scale": 0.3, "recent": 1.0, "step_limit": 2.0}
ON_POLICY = {"scale": 0.6, "recent": 0.25, "step_limit": 0.0}


class ShapingSettings(Settings):
    """What both presets have, with the default's values."""

    preset: Literal["default", "paper"] = "default"
    capacity: int = Field(2000, ge=2)
    memory_mb: PositiveFloat = 256
    good_fraction: float = Field(0.2, gt=0, lt=1)
    min_episodes: int = Field(3, ge=2)
    hidden: tuple[PositiveInt, ...] = (64, 64)
    learning_rate: PositiveFloat = 3e-3
    batch_size: int = Field(128, ge=2)
    train_every: PositiveInt = 250
    gradient_steps: PositiveInt = 8
    seed: NonNegativeInt | None = None

    def for_agent(self: S, on_policy: bool) -> S:
        """With the values that were left to the kind of agent filled in."""
        suited = ON_POLICY if on_policy else OFF_POLICY
        return self.model_copy(update={key: suited[key] for key, value in self if key in suited and value is None})


class DefaultSettings(ShapingSettings):
    scale: NonNegativeFloat | None = None  #: None leaves it to the kind of agent
    recent: float | None = Field(None, gt=0, le=1)  #: likewise
    step_limit: NonNegativeFloat | None = None  #: likewise
    good_share: float = Field(0.33, ge=0, le=1)
    horizon: PositiveInt = 20
    penalty_limit: NonNegativeFloat = 3.0
    optimism: float = Field(0.7, gt=0, lt=1)
    smoothing: float = Field(0.85, ge=0, lt=1)
    novelty: NonNegativeFloat = 0.2
    refresh: NonNegativeInt = 16


class PaperSettings(ShapingSettings):
    scale: NonNegativeFloat = 1.0
    max_states: PositiveInt = 1000
    min_updates: PositiveInt = 100
    dropout: float = Field(0.2, ge=0, lt=1)


PAPER = {
    "memory_mb": 2100,  # holds every state of W-Net and ST-DIM
    "min_episodes": 160,
    "hidden": (128, 64),
    "learning_rate": 2e-3,
    "batch_size": 64,
    "train_every": 1,
    "gradient_steps": 1,
}
PRESETS: dict[str, tuple[type[ShapingSettings], dict[str, Any]]] = {
    "default": (DefaultSettings, {}),
    "paper": (PaperSettings, PAPER),
}


def shaping_settings(values: Mapping[str, Any]) -> ShapingSettings:
    """The chosen preset, overridden by the other `values`."""
    preset = values.get("preset", "default")
    if not isinstance(preset, str) or preset not in PRESETS:
        raise unknown("APF preset", preset, PRESETS)
    kind, own = PRESETS[preset]
    for name, (other, _) in PRESETS.items():
        if misplaced := values.keys() & other.model_fields.keys() - kind.model_fields.keys():
            raise UserError(f"The APF setting {min(misplaced)!r} belongs to the preset {name!r}, not to {preset!r}.")
    settings = kind.parse({**own, **values}, "APF")
    if settings.min_episodes > settings.capacity:  # or there would never be enough to start
        return settings.model_copy(update={"min_episodes": settings.capacity})
    return settings
