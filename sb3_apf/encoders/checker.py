"""`check_encoder`: tests an encoder against the plugin contract, as SB3's `check_env` tests an environment."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from sb3_apf.batches import arrays_of, map_arrays
from sb3_apf.encoders.discovery import Installed, catalogue
from sb3_apf.encoders.loading import build_encoder, draw, fresh_env, held_out_inputs
from sb3_apf.encoders.spec import EncoderSpec
from sb3_apf.encoders.task import Task
from sb3_apf.errors import UserError
from sb3_apf.storage import load_state, save_state

FRAMES, UPDATES = 200, 3


def check_encoder(encoder: str | EncoderSpec, env: str = "ALE/Pong-v5", **settings: Any) -> None:
    """Raise an error that names the first rule which `encoder` breaks on real inputs from `env`.

    It takes an installed name, or a spec. It fits for a few updates and leaves the cache alone.
    """
    installed = catalogue().find(encoder) if isinstance(encoder, str) else Installed(encoder, "a spec")
    task = Task.of(env)

    def require(holds: bool, rule: str) -> None:
        if not holds:
            raise UserError(f"The encoder {installed} breaks a rule: {rule}.")

    def close(a: np.ndarray, b: np.ndarray) -> bool:
        return np.allclose(a, b, rtol=1e-3, atol=1e-3 * np.abs(a).max())

    with closing(fresh_env(env)) as venv:
        first, twin, blank = (build_encoder(installed, venv, task, settings, "cpu") for _ in range(3))
    if first.learns:
        experience = task.collect(first.source, FRAMES, 0, first.name, shape=first.space.shape)
        for each in (first, twin):
            each.budget = each.budget.model_copy(update={"updates": UPDATES})
            each.fit(experience)

    inputs = held_out_inputs(first, task, count=8, every=25)
    untouched = map_arrays(np.copy, inputs)
    z = first.encode(inputs)  # which checks the shape, and that every value is finite
    require(all(map(np.array_equal, arrays_of(inputs), arrays_of(untouched))), "encode must not change its input")
    require(np.array_equal(z, first.encode(inputs)), "encode must be stateless, and give the same output each time")
    singly = np.concatenate([first.encode(map_arrays(lambda a, i=i: a[i : i + 1], inputs)) for i in range(len(z))])
    require(close(z, singly), "a row's embedding must not depend on the rest of the batch")
    require(close(z, twin.encode(inputs)), "the same seed must give the same encoder")
    with tempfile.TemporaryDirectory() as folder:
        save_state(Path(folder, "state"), first.get_state())
        blank.set_state(load_state(Path(folder, "state")))
        require(close(z, blank.encode(inputs)), "state_dict must hold everything that fit learns")
        draw(first, task, Path(folder, "picture.png"))
