"""Scoring an agent on whole, fresh, unshaped games."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib.common.maskable import evaluation as masked
from stable_baselines3.common import evaluation
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_apf.agents.table import ALGORITHMS
from sb3_apf.analysis.run_files import BEST_MODEL, MODEL
from sb3_apf.encoders.discovery import NO_ENCODER
from sb3_apf.envs.ids import atari_game, find_spec, import_packages
from sb3_apf.errors import UserError
from sb3_apf.experiments.agent import load_agent
from sb3_apf.experiments.checkpoint import latest_checkpoint
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.experiments.run_folder import read_config
from sb3_apf.randomness import seeded

#: Added to the run's seed. They differ, since the best model was chosen on the games played during training.
DURING_TRAINING, AFTERWARDS = 1_000_000, 2_000_000
LONGEST_GAME = 100_000  # steps, for a task with no time limit of its own
ATARI_EPSILON = 0.05  # at most; a greedy agent can wait for ever in a game that needs a button pressed
GAMES_AT_ONCE = 8


@dataclass(frozen=True)
class Games:
    scores: np.ndarray
    lengths: np.ndarray


def evaluation_pipeline(config: RunConfig, n_envs: int, seed: int, with_shaping: bool = False) -> Pipeline:
    """Like the run's, with normalisation that does not learn. It needs no shaping encoder unless `with_shaping`."""
    import_packages(config.gym_packages)
    spec, env_kwargs = find_spec(config.env), config.env_kwargs
    if spec.max_episode_steps is None and atari_game(spec) is None:
        env_kwargs = {"max_episode_steps": LONGEST_GAME, **env_kwargs}
    update = {"encoder": config.encoder if with_shaping else NO_ENCODER, "seed": seed % 2**31, "env_kwargs": env_kwargs}
    pipeline = Pipeline(config.model_copy(update=update), n_envs, "dummy")
    pipeline.freeze_normalisation()
    return pipeline


def play(
    config: RunConfig,
    model: Any,
    pipeline: Pipeline,
    episodes: int,
    seed: int,
    each_step: Callable[..., None] | None = None,
) -> Games:
    """Actions are deterministic except on Atari, as in the Zoo. No generator that training uses is disturbed."""
    score = masked.evaluate_policy if ALGORITHMS[config.algo].needs_action_masks else evaluation.evaluate_policy
    on_atari = atari_game(find_spec(config.env)) is not None
    with seeded(seed), _evaluating(model, seed):
        scores, lengths = score(
            model, pipeline.env, episodes, not on_atari, callback=each_step, return_episode_rewards=True
        )
    return Games(np.array(scores, float), np.array(lengths))


def evaluate_live(config: RunConfig, model: BaseAlgorithm, training: Pipeline) -> Games:
    seed = (config.seed or 0) + DURING_TRAINING
    with seeded(seed), closing(evaluation_pipeline(config, min(config.eval_episodes, GAMES_AT_ONCE), seed)) as pipeline:
        pipeline.set_input_state(training.get_input_state())
        return play(config, model, pipeline, config.eval_episodes, seed)


def saved_file(run: Path, name: str) -> Path:
    """The newest copy: a run that has not finished has it in its checkpoint."""
    path = (run if name == BEST_MODEL else latest_checkpoint(run) or run) / name
    if not path.exists():
        raise UserError(
            f"{run} has no {name}: the run has not {'been evaluated' if name == BEST_MODEL else 'saved'} yet."
        )
    return path


def load_run(
    run: str | Path,
    *,
    best: bool = False,
    n_envs: int = 1,
    seed: int | None = None,
    device: str = "auto",
    with_shaping: bool = False,
) -> tuple[BaseAlgorithm, Pipeline]:
    """A run's agent, and unshaped environments (`pipeline.env`) that give it the inputs it was trained on."""
    config = read_config(Path(run)).model_copy(update={"device": device})
    path = saved_file(Path(run), BEST_MODEL if best else MODEL)
    pipeline = evaluation_pipeline(config, n_envs, evaluation_seed(config, seed), with_shaping)
    return load_agent(config, pipeline, path, to_train=False), pipeline


def evaluation_seed(config: RunConfig, seed: int | None) -> int:
    return (config.seed or 0) + AFTERWARDS if seed is None else seed


def evaluate_run(
    run: Path, episodes: int, *, best: bool = False, seed: int | None = None, device: str = "auto"
) -> Games:
    config = read_config(run)
    model, pipeline = load_run(run, best=best, n_envs=min(episodes, GAMES_AT_ONCE), seed=seed, device=device)
    with closing(pipeline):
        return play(config, model, pipeline, episodes, evaluation_seed(config, seed))


@contextmanager
def _evaluating(model: Any, seed: int) -> Iterator[None]:
    generator, epsilon = model.action_space.np_random.bit_generator, getattr(model, "exploration_rate", None)
    before, generator.state = generator.state, np.random.PCG64(seed).state
    if epsilon is not None:
        model.exploration_rate = min(model.exploration_final_eps, ATARI_EPSILON)
    try:
        yield
    finally:
        generator.state = before
        if epsilon is not None:
            model.exploration_rate = epsilon
