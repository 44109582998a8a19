"""What a plugin registers. This module stays light, so that listing plugins loads no weights and no torch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import pluggy

PROJECT = "sb3_apf"
hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)
Source = Literal["frame", "ram", "observation"]


@dataclass(frozen=True)
class EncoderSpec:
    """One encoder that a plugin offers.

    :param name: what users type after `--encoder`
    :param source: what `encode` is given: uint8 frames (n, H, W, 3), uint8 RAM (n, 128), or the agent's observations
    :param factory: called as `factory(context, **settings)`. As a `"module:name"` string it is imported only on use.
    :param learns: whether the encoder has `fit`, for the listing; None leaves it to be seen from the factory
    :param description: one line for the listing
    :param presets: the settings that each `--preset` gives it
    :param version: raise it when a change to the code changes the weights. With None, any edit to the
        factory's file counts as a new version.
    """

    name: str
    source: Source
    factory: Callable[..., Any] | str
    learns: bool | None = None
    description: str = ""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    version: int | None = None

    def __post_init__(self) -> None:
        if self.source not in get_args(Source):
            raise ValueError(f"the source of {self.name!r} is {self.source!r}, not one of {get_args(Source)}")


@hookspec
def register_encoders() -> Iterable[EncoderSpec]:
    """Return the encoders that this plugin offers."""
    return ()
