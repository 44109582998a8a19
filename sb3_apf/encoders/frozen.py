"""A plugin's encoder as the rest of the package uses it: built, checked on every call, and frozen once fitted."""

import hashlib
import inspect
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from pydantic import Field

from sb3_apf.allocator import keep_freed_memory
from sb3_apf.batches import Batch, arrays_of, is_finite, map_arrays
from sb3_apf.encoders.contract import Context, Experience, LearningEncoder
from sb3_apf.encoders.discovery import Installed
from sb3_apf.envs.finite import require_finite
from sb3_apf.errors import RunError, UserError
from sb3_apf.randomness import seeded
from sb3_apf.settings import Settings, check_arguments, keyword_parameters
from sb3_apf.storage import State

ROWS_AT_ONCE = 32  # keeps a network's activations in the processor's cache
SMALL_INPUT = 4096  # bytes; rows no larger than this are encoded all at once


class Budget(Settings):
    """The settings that the core takes for every encoder."""

    seed: int = Field(0, ge=0, lt=2**32)
    frames: int = Field(10_000, ge=2)
    updates: int = Field(2_000, ge=1)


class FrozenEncoder:
    """What `load_encoder` returns. `model` is the plugin's own object."""

    def __init__(
        self,
        installed: Installed,
        space: gym.Space,
        game: str | None,
        device: torch.device,
        settings: Mapping[str, Any],
    ) -> None:
        self.installed, self.space, self.device = installed, space, device
        self.name, self.source = installed.spec.name, installed.spec.source
        factory = installed.spec.factory
        try:
            self._factory = pkgutil.resolve_name(factory) if isinstance(factory, str) else factory
        except Exception as error:  # a stranger's code can raise anything
            raise UserError(f"The encoder {installed} failed to load: {error!r}.") from error
        budget = {key: value for key, value in settings.items() if key in Budget.model_fields}
        own = {key: value for key, value in settings.items() if key not in budget}
        context_name, *names = parameters = keyword_parameters(self._factory) or {"context": None}  # type: ignore[dict-item]
        own = check_arguments(self._factory, own, self.name, [context_name], also_valid=Budget.model_fields)
        seed = Budget.parse(budget, self.name).seed
        try:
            with seeded(seed):
                self.model = self._factory(Context(space, game, seed, device), **own)
        except UserError as error:
            raise UserError(f"The encoder {installed} cannot be used here. {error}") from error
        self.dim = self._checked_dim()
        self.learns = hasattr(self.model, "fit")
        if self.learns and not isinstance(self.model, LearningEncoder):
            raise UserError(f"The encoder {installed} has fit, so it needs state_dict and load_state_dict too.")
        if not self.learns and (extra := budget.keys() - {"seed"}):
            raise UserError(f"The encoder {self.name!r} is not pretrained, so it takes no {min(extra)!r}.")
        defaults = {key: getattr(self.model, key) for key in ("frames", "updates") if hasattr(self.model, key)}
        self.budget = Budget.parse(defaults | budget, self.name)
        #: every setting, defaults included
        self.settings = (
            {key: parameters[key].default for key in names if _is_json(parameters[key].default)}
            | own
            | self.budget.model_dump(include=None if self.learns else {"seed"})
        )
        keep_freed_memory()
        self.ready = not self.learns
        self.picture: Path | None = None

    def encode(self, inputs: Batch) -> np.ndarray:
        """(n, ...) → float32 (n, dim)."""
        arrays = arrays_of(inputs)
        count = len(arrays[0])
        if self.source != "observation" and (
            inputs.dtype != np.uint8 or inputs.ndim != len(self.space.shape or ()) + 1
        ):
            raise UserError(
                f"{self.name!r} takes a uint8 batch of inputs like "
                f"{self.space.shape}, not {inputs.dtype} {inputs.shape}."
            )
        if count == 0:
            return np.zeros((0, self.dim), np.float32)
        if count > ROWS_AT_ONCE and sum(array[0].nbytes for array in arrays) > SMALL_INPUT:
            starts = range(0, count, ROWS_AT_ONCE)
            return np.concatenate(
                [self.encode(map_arrays(lambda a, i=i: a[i : i + ROWS_AT_ONCE], inputs)) for i in starts]
            )
        with torch.no_grad():
            output = self.model.encode(inputs)
        z = np.array(output.float().cpu().numpy() if isinstance(output, torch.Tensor) else output, np.float32)
        if z.shape != (count, self.dim):
            raise UserError(
                f"The encoder {self.installed} returned shape {z.shape}, where {(count, self.dim)} was due."
            )
        if not is_finite(z):
            require_finite(inputs, "observation")
            raise RunError(f"The encoder {self.installed} returned NaN or infinite values.")
        return z

    def fit(self, experience: Experience) -> None:
        with seeded(self.budget.seed), torch.enable_grad():
            self.model.fit(experience, self.budget.updates)
        self.set_state(self.get_state())  # so that a cold cache and a warm one end in the same state

    def get_state(self) -> State:
        weights = dict(self.model.state_dict()) if self.learns else {}
        return {"name": self.name, "settings": self.settings, "weights": weights}

    def set_state(self, state: State) -> None:
        if state["name"] != self.name:
            raise UserError(f"The saved state is for the encoder {state['name']!r}, not {self.name!r}.")
        if changed := {k: v for k, v in state["settings"].items() if _is_json(v) and self.settings.get(k, v) != v}:
            raise UserError(f"The encoder {self.name!r} was saved with other settings. Give it {changed}.")
        if self.learns:
            self.model.load_state_dict({key: torch.as_tensor(value) for key, value in state["weights"].items()})
        if isinstance(self.model, torch.nn.Module):
            self.model.eval()
        self.ready = True

    def version(self) -> int | str:
        if self.installed.spec.version is not None:
            return self.installed.spec.version
        files = sorted(
            {inspect.getfile(type(self.model)), inspect.getfile(getattr(self._factory, "func", self._factory))}
        )
        return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()

    def _checked_dim(self) -> int:
        dim = getattr(self.model, "dim", None)
        if not isinstance(dim, int | np.integer) or dim < 1 or not hasattr(self.model, "encode"):
            raise UserError(
                f"The encoder {self.installed} needs `encode`, and a positive integer `dim` (it has {dim!r})."
            )
        if isinstance(self.model, torch.nn.Module):
            self.model.eval()
        return int(dim)


def _is_json(value: Any) -> bool:
    return isinstance(value, bool | int | float | str | None)
