"""The shaping's settings, and its two presets."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from sb3_apf.errors import unknown
from sb3_apf.settings import Settings


class ShapingSettings(Settings):
    """The defaults are the `calibrated` preset. docs/shaping.md explains each one."""

    preset: Literal["calibrated", "paper"] = "calibrated"
    scale: NonNegativeFloat = 0.1
    capacity: int = Field(2000, ge=2)
    max_states: PositiveInt = 1000
    memory_mb: PositiveFloat = 256
    good_fraction: float = Field(0.2, gt=0, lt=1)
    min_episodes: int = Field(10, ge=2)
    min_updates: PositiveInt = 1
    hidden: tuple[PositiveInt, ...] = (128, 64)
    dropout: float = Field(0.0, ge=0, lt=1)
    learning_rate: PositiveFloat = 1e-3
    batch_size: int = Field(128, ge=2)
    train_every: PositiveInt = 250
    gradient_steps: PositiveInt = 8
    seed: NonNegativeInt | None = None


PRESETS: dict[str, dict[str, Any]] = {
    "calibrated": {},
    "paper": {
        "scale": 1.0,
        "memory_mb": 2100,  # holds every state of W-Net and ST-DIM
        "min_episodes": 160,
        "min_updates": 100,
        "dropout": 0.2,
        "learning_rate": 2e-3,
        "batch_size": 64,
        "train_every": 1,
        "gradient_steps": 1,
    },
}


def shaping_settings(values: Mapping[str, Any]) -> ShapingSettings:
    """The chosen preset, overridden by the other `values`."""
    preset = values.get("preset", "calibrated")
    if not isinstance(preset, str) or preset not in PRESETS:
        raise unknown("APF preset", preset, PRESETS)
    settings = ShapingSettings.parse({**PRESETS[preset], **values}, "APF")
    if settings.min_episodes > settings.capacity:  # or the store would never hold enough to start
        return settings.model_copy(update={"min_episodes": settings.capacity})
    return settings
