"""Finding installed encoders through entry points."""

import inspect
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from sb3_apf.encoders import spec as hooks
from sb3_apf.encoders.spec import PROJECT, EncoderSpec
from sb3_apf.errors import UserError, unknown

NO_ENCODER = "none"


@dataclass(frozen=True)
class Installed:
    spec: EncoderSpec
    distribution: str

    def __str__(self) -> str:
        return f"{self.spec.name!r} (from {self.distribution})"

    @property
    def learns(self) -> bool | None:
        """None if that cannot be told without loading it."""
        if self.spec.learns is None and inspect.isclass(self.spec.factory):
            return hasattr(self.spec.factory, "fit")
        return self.spec.learns


@dataclass
class Catalogue:
    encoders: list[Installed] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def find(self, name: str) -> Installed:
        matches = [item for item in self.encoders if item.spec.name == name]
        if len(matches) > 1:
            owners = " and ".join(item.distribution for item in matches)
            raise UserError(
                f"The encoder name {name!r} is claimed by both {owners}. Uninstall one, or rename its encoder."
            )
        if not matches:
            error = unknown("encoder", name, {item.spec.name for item in self.encoders}, "Installed")
            raise UserError(" ".join([str(error), *self.failures]))
        return matches[0]

    def preset_of(self, name: str | None, preset: str | None) -> dict[str, Any]:
        """The settings that `preset` gives the encoder `name`."""
        return dict(self.find(name).spec.presets.get(preset, {})) if name and preset else {}


@cache
def catalogue() -> Catalogue:
    """Every installed encoder, and every plugin that failed to load."""
    found = Catalogue()
    for entry in entry_points(group=PROJECT):
        distribution = entry.dist.name if entry.dist else entry.module
        # A manager for each plugin, so that one's failure is its own and we know whose each encoder is.
        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(hooks)
        try:
            manager.register(entry.load())
            manager.check_pending()
            specs = [spec for offer in manager.hook.register_encoders() for spec in offer]
            if not specs or not all(isinstance(spec, EncoderSpec) and spec.name != NO_ENCODER for spec in specs):
                raise TypeError(f"an @hookimpl register_encoders() must return EncoderSpecs, none named {NO_ENCODER!r}")
        except Exception as error:  # a stranger's code can raise anything
            found.failures.append(f"The plugin {entry.name!r} (from {distribution}) failed to load: {error!r}.")
        else:
            found.encoders += [Installed(spec, distribution) for spec in specs]
    found.encoders.sort(key=lambda item: item.spec.name)
    return found
