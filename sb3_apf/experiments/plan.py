"""A study as a list of runs: each one checked, sized, and matched with any folder that it already has."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from sb3_apf.analysis.run_files import CONFIG, STUDY
from sb3_apf.encoders.loading import cache_entry
from sb3_apf.encoders.task import Task
from sb3_apf.errors import UserError
from sb3_apf.experiments.agent import build_agent
from sb3_apf.experiments.checkpoint import latest_checkpoint
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.experiments.resolve import resolve
from sb3_apf.experiments.resources import Needs, estimate
from sb3_apf.experiments.run_folder import create_run, is_finished
from sb3_apf.experiments.study import Study
from sb3_apf.experiments.train import own_callbacks
from sb3_apf.progress import progress_bar
from sb3_apf.storage import FORMAT_VERSION, write_text


@dataclass
class PlannedRun:
    config: RunConfig
    needs: Needs
    weights: frozenset[Path]  #: the cache entries of its pretrained encoders
    folder: Path | None

    def __str__(self) -> str:
        return f"{self.config.method} on {self.config.env}, seed {self.config.seed}"

    @property
    def finished(self) -> bool:
        return self.folder is not None and is_finished(self.folder)

    @property
    def state(self) -> str:
        return (
            "finished"
            if self.finished
            else "interrupted"
            if self.folder and latest_checkpoint(self.folder)
            else "to do"
        )


def plan(study: Study, root: Path) -> list[PlannedRun]:
    """Builds every agent on every environment once, so that any mistake is raised now. It writes nothing."""
    existing = {}
    for path in sorted(root.glob(f"*/*/{CONFIG}"), key=lambda path: is_finished(path.parent)):
        with suppress(UserError):  # not one of our runs
            existing[RunConfig.read(path).fingerprint()] = path.parent
    runs: list[PlannedRun] = []
    owners: dict[str, str] = {}
    pairs = [(env, name) for env in study.envs for name in study.methods]
    with progress_bar("Checking the study", len(pairs)) as update:
        for done, (env, name) in enumerate(pairs, 1):
            try:
                config, needs, weights = _check(study, env, name)
            except UserError as error:
                raise UserError(f"{name} on {env}: {error}") from error
            if (twin := owners.setdefault(config.fingerprint(), name)) != name:
                raise UserError(
                    f"The methods {twin!r} and {name!r} have the same settings, so their runs would be identical."
                )
            for seed in study.seeds:
                seeded = RunConfig.parse(config.model_dump() | {"seed": seed}, "study")
                runs.append(PlannedRun(seeded, needs, weights, existing.get(seeded.fingerprint())))
            update(done, "")
    return runs


def lay_out(study: Study, runs: list[PlannedRun], root: Path) -> None:
    """Give each run a folder, and write the list that `report` reads."""
    listed = []
    for run in runs:
        run.folder = run.folder or create_run(root, run.config)
        listed.append(
            run.config.model_dump(include={"env", "method", "seed"})
            | {"folder": run.folder.relative_to(root).as_posix()}
        )
    write_text(
        root / STUDY,
        json.dumps({"format_version": FORMAT_VERSION, "comparisons": study.comparisons, "runs": listed}, indent=1),
    )


def _check(study: Study, env: str, name: str) -> tuple[RunConfig, Needs, frozenset[Path]]:
    method = study.methods[name]
    threads = study.slurm.cpus if study.slurm else 1  # locally, the cores go to runs side by side
    request = RunConfig.parse({"num_threads": threads} | method.values | {"env": env, "seed": 0}, "study")
    config = resolve(request.model_copy(update={"device": "cpu"}), method.conf)  # a login node has no GPU
    if not study.slurm:
        config = config.model_copy(update={"device": request.device})
    own_callbacks(config)
    with closing(Pipeline(config, vec_env="dummy")) as pipeline:
        needs = estimate(config, build_agent(config, pipeline), pipeline)
        entries = [cache_entry(encoder, Task.of(pipeline.base)) for encoder in pipeline.encoders() if encoder.learns]
    return config.model_copy(update={"device": request.device}), needs, frozenset(filter(None, entries))
