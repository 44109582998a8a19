"""Checkpoints: a folder that appears whole or not at all, and replaces the one before."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_apf.agents.replay import FrameReplayBuffer
from sb3_apf.analysis.run_files import MODEL, SHAPING
from sb3_apf.batches import arrays_of
from sb3_apf.experiments.agent import load_agent, save_agent
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.progress import console
from sb3_apf.randomness import global_state, set_global_state
from sb3_apf.storage import State, load_state, save_state

PREFIX, PARTIAL, STATE = "checkpoint-", ".checkpoint.partial", "state.safetensors"


def latest_checkpoint(run: Path) -> Path | None:
    numbered = [path for path in run.glob(f"{PREFIX}*") if path.name.removeprefix(PREFIX).isdigit()]
    return max(numbered, key=lambda path: int(path.name.removeprefix(PREFIX)), default=None)


def remove_checkpoints(run: Path, keep: Path | None = None) -> None:
    for path in [*run.glob(f"{PREFIX}[0-9]*"), run / PARTIAL]:
        if path != keep:
            shutil.rmtree(path, ignore_errors=True)


def save_results(folder: Path, model: BaseAlgorithm, pipeline: Pipeline) -> None:
    save_agent(model, pipeline, folder / MODEL)
    if pipeline.shaping:
        pipeline.shaping.save_shaping(folder / SHAPING)


def save_checkpoint(run: Path, model: BaseAlgorithm, pipeline: Pipeline, own: State) -> None:
    """Call it at the start of a rollout. `own` is the caller's state, which `restore_checkpoint` hands back."""
    partial, final = run / PARTIAL, run / f"{PREFIX}{model.num_timesteps}"
    if final.exists():
        return  # stopped again before a single step
    remove_checkpoints(run, keep=latest_checkpoint(run))
    partial.mkdir()
    try:
        save_results(partial, model, pipeline)
        state = {
            "own": own,
            "replay": _replay_state(getattr(model, "replay_buffer", None)),
            "place": pipeline.get_place(),
            "generators": global_state(),
            "action_generator": model.action_space.np_random.bit_generator.state,
            "memory": getattr(model, "_last_lstm_states", None),  # which RecurrentPPO's load clears
        }
        save_state(partial / STATE, state)
        partial.rename(final)
    finally:
        remove_checkpoints(run, keep=latest_checkpoint(run))


def restore_checkpoint(checkpoint: Path, config: RunConfig, pipeline: Pipeline) -> tuple[BaseAlgorithm, State]:
    """The agent and the saved state. Call `restore_generators` with that at the start of the first rollout."""
    state = load_state(checkpoint / STATE)
    model: Any = load_agent(config, pipeline, checkpoint / MODEL, to_train=True)
    if isinstance(buffer := getattr(model, "replay_buffer", None), FrameReplayBuffer):
        buffer.set_state(state.pop("replay"))
    elif buffer is not None:
        vars(buffer).update(state.pop("replay"))
    if state["memory"]:
        sides = (tuple(torch.as_tensor(part, device=model.device) for part in side) for side in state["memory"])
        model._last_lstm_states = type(model._last_lstm_states)(*sides)
    same_place = pipeline.restore_place(state["place"])
    if not same_place:
        console.print("This environment cannot be put back where it was, so new episodes begin.")
        pipeline.env.seed((model.seed + model.num_timesteps) % 2**31)
        model._last_obs = None  # SB3's sign for a reset
    if pipeline.shaping:
        pipeline.shaping.load_shaping(checkpoint / SHAPING, same_place=same_place)
    return model, state


def restore_generators(model: BaseAlgorithm, state: State) -> None:
    set_global_state(state["generators"])
    model.action_space.np_random.bit_generator.state = state["action_generator"]


def _replay_state(buffer: Any) -> State | None:
    if buffer is None or isinstance(buffer, FrameReplayBuffer):
        return None if buffer is None else buffer.get_state()
    arrays = {k: v for k, v in vars(buffer).items() if all(isinstance(part, np.ndarray) for part in arrays_of(v))}
    return arrays | {"pos": buffer.pos, "full": buffer.full}
