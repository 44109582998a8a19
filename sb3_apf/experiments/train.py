"""Training one run, from the start or from its checkpoint."""

import json
import shutil
import warnings
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback

from sb3_apf.analysis.run_files import CURVE, SUMMARY
from sb3_apf.encoders.cache import safe_name
from sb3_apf.errors import RunError, UserError
from sb3_apf.experiments.agent import build_agent
from sb3_apf.experiments.checkpoint import latest_checkpoint, remove_checkpoints, restore_checkpoint, save_results
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.expressions import find_class
from sb3_apf.experiments.logs import RunLogs
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.experiments.resources import estimate, require_room
from sb3_apf.experiments.run_folder import create_run, holding, is_finished, read_config
from sb3_apf.experiments.supervisor import Stopped, Supervisor
from sb3_apf.experiments.zoo import interpret
from sb3_apf.progress import console, progress_bar
from sb3_apf.settings import check_arguments
from sb3_apf.shaping.callback import APFCallback, NeverShapedWarning
from sb3_apf.storage import State, replacing, write_text


@dataclass(frozen=True)
class Summary:
    """How a run stands. A finished one keeps this as `summary.json`."""

    finished: bool
    steps: int
    seconds: float
    games: int
    score: float | None  #: the mean true score of the latest games, up to 100
    best_evaluation: float | None
    agent_updates: int
    apf: dict[str, float | str] | None


def train(config: RunConfig, root: Path) -> tuple[Path, Summary]:
    """Start a resolved run in a new folder under `root`. The folder is made only once nothing can be refused."""
    with closing(Pipeline(config)) as pipeline:
        model, callbacks = _prepare(config, pipeline, root)
        run = create_run(root, config)
        with holding(run):
            return run, _learn(run, config, pipeline, model, callbacks, None)


def resume(run: Path, overrides: dict[str, object] | None = None, wait: float = 0) -> Summary:
    """Carry a run on to its original total: from its checkpoint, or from the start if it has none.

    :param overrides: settings that belong to the machine, such as `device`
    :param wait: seconds to wait for another process to let go of the run
    """
    config = RunConfig.parse(read_config(run).model_dump() | (overrides or {}), "run")
    with holding(run, wait):
        if is_finished(run):
            _tidy(run)
            return Summary(**json.loads((run / SUMMARY).read_text(encoding="utf-8")))
        with closing(Pipeline(config)) as pipeline:
            if (checkpoint := latest_checkpoint(run)) is None:
                if (run / CURVE).exists():  # drawn only after a checkpoint or a summary
                    raise UserError(
                        f"{run} has lost its checkpoint folder, and starting again would overwrite its logs."
                    )
                return _learn(run, config, pipeline, *_prepare(config, pipeline, run), None)
            torch.set_num_threads(config.num_threads or 1)
            _announce(
                config,
                build_agent(config, pipeline),
                pipeline,
                run,
                sum(f.stat().st_size for f in checkpoint.iterdir()),
            )
            model, state = restore_checkpoint(checkpoint, config, pipeline)
            console.print(f"Resuming from step {model.num_timesteps:,}.")
            return _learn(run, config, pipeline, model, own_callbacks(config), state)


def own_callbacks(config: RunConfig) -> list[BaseCallback]:
    """Those that the Zoo entry names."""
    callbacks = []
    for name, arguments in interpret(config.hyperparams).callbacks:
        kind = find_class(name, (BaseCallback,), "callback")
        try:
            callbacks.append(kind(**check_arguments(kind, arguments, kind.__name__)))
        except TypeError as error:
            raise UserError(f"callback: {error}") from error
    return callbacks


def _prepare(config: RunConfig, pipeline: Pipeline, folder: Path) -> tuple[BaseAlgorithm, list[BaseCallback]]:
    torch.set_num_threads(config.num_threads or 1)
    model, callbacks = build_agent(config, pipeline), own_callbacks(config)
    _announce(config, model, pipeline, folder, 0)
    pipeline.pretrain(model.device)
    return model, callbacks


def _announce(config: RunConfig, model: BaseAlgorithm, pipeline: Pipeline, folder: Path, on_disk: float) -> None:
    needs = estimate(config, model, pipeline)
    require_room(needs, folder, on_disk)
    shaping = f"APF on {config.encoder}" if config.shaped else "no shaping"
    console.print(
        f"{config.algo} on {config.env}, {shaping}, seed {config.seed}, on {model.device}. It needs about {needs}."
    )
    if (starts := getattr(model, "learning_starts", 0)) >= (config.n_timesteps or 0):
        console.print(
            f"The run ends at step {config.n_timesteps:,}, "
            f"before learning starts at {starts:,}, so the agent will not learn. "
            "Raise -n, or lower it with -params learning_starts:N."
        )


def _learn(
    run: Path,
    config: RunConfig,
    pipeline: Pipeline,
    model: BaseAlgorithm,
    callbacks: list[BaseCallback],
    state: State | None,
) -> Summary:
    assert config.n_timesteps is not None
    tensorboard = (
        Path(config.tensorboard_log, run.absolute().parent.name, run.absolute().name)
        if config.tensorboard_log
        else None
    )
    logs = RunLogs(run, config.env, tensorboard, state["own"]["logs"] if state else None, model.num_timesteps)
    model.set_logger(logs.logger)
    console.print(f"Run folder: {run}")
    for encoder in pipeline.encoders():
        if encoder.picture:
            _copy(encoder.picture, run / f"encoder-{safe_name(encoder.name)}.png")
    with closing(logs.logger), progress_bar("Training", config.n_timesteps, model.num_timesteps) as show:
        supervisor = Supervisor(run, config, pipeline, logs, show, state)
        with supervisor.stopping_on_signals(), warnings.catch_warnings():
            warnings.simplefilter("ignore", NeverShapedWarning)  # the summary says so
            finished = False
            try:
                with suppress(Stopped):
                    everything = [*([APFCallback()] if pipeline.shaping else []), *callbacks, supervisor]
                    model.learn(config.n_timesteps - model.num_timesteps, everything, reset_num_timesteps=state is None)
                    finished = True
                    model.dump_logs()
                save_results(run, model, pipeline)
            except (EOFError, ConnectionError) as error:
                raise RunError(f"An environment's worker process died. {_way_back(run)}") from error
            except (OSError, RunError) as error:
                raise RunError(f"{str(error).rstrip('.')}. {_way_back(run)}") from error
            shaper = pipeline.shaping.shaper if pipeline.shaping else None
            summary = Summary(
                finished,
                model.num_timesteps,
                logs.seconds,
                logs.monitor.rows,
                float(np.mean(supervisor.recent)) if supervisor.recent else None,
                supervisor.best,
                model._n_updates,
                shaper.diagnostics() if shaper else None,
            )
            if finished:
                write_text(run / SUMMARY, json.dumps(asdict(summary), indent=1))
            _tidy(run)
    return summary


def _way_back(run: Path) -> str:
    if checkpoint := latest_checkpoint(run):
        return f"The last good checkpoint is {checkpoint}: carry on with `train --resume {run}`."
    return "No checkpoint had been saved yet."


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as partial:
        shutil.copyfile(source, partial)


def _tidy(run: Path) -> None:
    """Draw the curve, and free the checkpoint's disk if the run has finished."""
    from sb3_apf.analysis.run_curve import draw_run  # pandas and matplotlib are slow to import

    with replacing(run / CURVE) as partial:
        draw_run(run).savefig(partial, dpi=110)
    if is_finished(run):
        remove_checkpoints(run)
