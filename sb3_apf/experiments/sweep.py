"""Running a study's unfinished runs: encoders first, each once, and then the runs."""

import os
import signal
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from sb3_apf.analysis.run_files import last_logged_step
from sb3_apf.errors import UserError
from sb3_apf.experiments.config import MACHINE_SETTINGS
from sb3_apf.experiments.jobs import Job
from sb3_apf.experiments.plan import PlannedRun, lay_out
from sb3_apf.experiments.resources import PROCESS, Needs, free_memory, require_room
from sb3_apf.experiments.run_folder import holding
from sb3_apf.experiments.study import Study
from sb3_apf.progress import console, progress_bar


def choose_workers(runs: list[PlannedRun], asked: int | None) -> int:
    """As many as were asked for or as the cores allow, and never more than fit in memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count()
    each = max(
        max(r.config.num_threads or 1, r.config.hyperparams["n_envs"] * (r.config.vec_env == "subproc")) for r in runs
    )
    fit = int((free_memory() - PROCESS) // max(run.needs.memory for run in runs))
    if asked and asked > fit > 0:
        console.print(f"Only {fit} of these runs fit in memory at once, so there will be {fit} worker(s).")
    return max(min(asked or cores // each, fit, len(runs)), 1)


def total_needs(runs: list[PlannedRun], at_once: int) -> Needs:
    kept = sum(run.needs.kept for run in runs)
    return Needs(
        at_once * max(run.needs.memory for run in runs), kept + at_once * max(run.needs.disk for run in runs), kept
    )


def sweep(study: Study, runs: list[PlannedRun], root: Path, workers: int | None = None) -> None:
    """Returns when every run has finished or failed. Ctrl-C and SIGTERM save local runs and raise KeyboardInterrupt."""
    to_do = [run for run in runs if not run.finished]
    if to_do and not study.slurm:
        workers = choose_workers(to_do, workers)
        require_room(total_needs(to_do, workers), root)
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {root}: {error.strerror}.") from error
    with holding(root, name=".sweep.lock"):
        lay_out(study, runs, root)
        if not to_do:
            return
        first_users = {path: run for run in reversed(to_do) for path in run.weights if not path.exists()}
        pretraining = [
            _job(run, pretrain_only=True) for run in to_do if any(run is user for user in first_users.values())
        ]
        with progress_bar(
            "Study", sum(run.config.n_timesteps or 0 for run in runs), sum(map(_steps_done, runs))
        ) as update:

            def show(note: str) -> None:
                update(
                    sum(map(_steps_done, runs)),
                    f"{sum(run.finished for run in runs)}/{len(runs)} runs finished, {note}",
                )

            if study.slurm:
                from sb3_apf.experiments.slurm import run_on_slurm

                run_on_slurm(
                    study.slurm, pretraining, list(map(_job, to_do)), root, max(r.needs.memory for r in to_do), show
                )
            else:
                for jobs in (pretraining, list(map(_job, to_do))):
                    _run_locally(jobs, workers or 1, show)


def _job(run: PlannedRun, pretrain_only: bool = False) -> Job:
    assert run.folder is not None
    return Job(run.folder.absolute(), run.config.model_dump(include=set(MACHINE_SETTINGS)), pretrain_only)


def _run_locally(jobs: list[Job], workers: int, show: Callable[[str], None]) -> None:
    waiting, running, failed = deque(jobs), list[BaseProcess](), 0
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                running.append(waiting.popleft().start())
            show(f"{len(running)} {'pretraining' if jobs[0].pretrain_only else 'running'}, {failed} failed")
            wait([process.sentinel for process in running], timeout=1)
            ended = [process for process in running if not process.is_alive()]
            failed += sum(process.exitcode != 0 for process in ended)
            running = [process for process in running if process not in ended]
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.join()
        signal.signal(signal.SIGTERM, previous)


def _steps_done(run: PlannedRun) -> int:
    if run.finished:
        return run.config.n_timesteps or 0
    assert run.folder is not None
    return last_logged_step(run.folder)
