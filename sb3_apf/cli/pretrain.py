"""`sb3-apf pretrain`."""

from collections.abc import Sequence
from typing import Any

from sb3_apf.cli.shared import encoder_settings, use_threads
from sb3_apf.encoders.loading import cache_entry, draw, load_encoder
from sb3_apf.encoders.task import Task
from sb3_apf.envs.ids import import_packages
from sb3_apf.errors import DONE
from sb3_apf.experiments.devices import choose_device


def run(
    encoder: str,
    env: str,
    encoder_kwargs: dict[str, Any] | None = None,
    preset: str | None = None,
    env_kwargs: dict[str, Any] | None = None,
    gym_packages: Sequence[str] = (),
    device: str = "auto",
    num_threads: int | None = None,
) -> int:
    import_packages(gym_packages)
    use_threads(num_threads)
    settings = encoder_settings(encoder, preset, encoder_kwargs)
    loaded = load_encoder(encoder, env, device=choose_device(device), env_kwargs=env_kwargs, **settings)
    task = Task.of(env, env_kwargs)
    path = cache_entry(loaded, task)
    assert path is not None
    draw(loaded, task, path.with_suffix(".png"), again=not loaded.learns)
    print(f"{encoder} is ready for {env}, with {loaded.dim:,} dimensions.")
    print(f"  Weights  {path}" if loaded.learns else "  It needs no pretraining.")
    if loaded.picture:
        print(f"  Picture  {loaded.picture}")
    return DONE
