"""A sweep as Slurm job arrays, through submitit."""

import getpass
import math
import signal
import subprocess
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import submitit

from sb3_apf.encoders.cache import digest
from sb3_apf.errors import INTERRUPTED, RunError, UserError
from sb3_apf.experiments.jobs import Job
from sb3_apf.experiments.study import SlurmSettings
from sb3_apf.progress import console

FOLDER = "slurm"
MEMORY_MARGIN = 1.5
LONGEST_ARRAY = 1000  # Slurm's default limit
SECONDS_TO_SAVE = 120  # the warning that a job gets before its time limit, at most half of that limit
SECONDS_BETWEEN_LOOKS = 10


class Requeueable:
    """What submitit runs. It calls `checkpoint` on pre-emption and near the time limit, and then requeues the job."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._process: BaseProcess | None = None

    def __call__(self) -> None:
        # Slurm's warning goes to every process of the job, and would kill the run unsaved. The run inherits this mask.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        self._process = self.job.start(one_of_many=False)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        while self._process.is_alive():  # not join(), which the signal handler may need to call
            time.sleep(0.5)
        if self._process.exitcode in (INTERRUPTED, -signal.SIGTERM):
            time.sleep(SECONDS_TO_SAVE)  # Slurm's SIGTERM reached the run itself: wait to be requeued or cancelled
        if self._process.exitcode != 0:
            raise RunError(f"The run in {self.job.folder} ended with status {self._process.exitcode}.")

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        if self._process is not None:
            self._process.terminate()
            self._process.join()
        return submitit.helpers.DelayedSubmission(Requeueable(self.job))


def run_on_slurm(
    settings: SlurmSettings,
    pretraining: list[Job],
    runs: list[Job],
    root: Path,
    memory: float,
    show: Callable[[str], None],
) -> None:
    """Submit, unless this folder's jobs are still queued, and wait. The jobs carry on if the wait is interrupted."""
    name = f"sb3-apf-{digest({'folder': str(root.resolve())})[:8]}"
    if _queued(name):
        console.print(f"Jobs named {name} are already queued for this folder. Nothing is submitted until they end.")
    else:
        before = _submit(settings, pretraining, root, name, memory, [])
        _submit(settings, runs, root, name, memory, before)
    console.print(f"You can leave with Ctrl-C, and the jobs will carry on. To cancel them: scancel --name {name}")
    while states := _queued(name):
        show(f"{states.count('RUNNING')} job(s) running, {len(states) - states.count('RUNNING')} waiting")
        time.sleep(SECONDS_BETWEEN_LOOKS)


def _submit(
    settings: SlurmSettings, jobs: list[Job], root: Path, name: str, memory: float, after: list[str]
) -> list[str]:
    """Returns the id of each array."""
    executor = submitit.SlurmExecutor(root.absolute() / FOLDER, max_num_timeout=settings.max_requeues)
    options: dict[str, Any] = {
        "job_name": name,
        "partition": settings.partition,
        "time": settings.timeout_min,
        "cpus_per_task": settings.cpus,
        "gres": f"gpu:{settings.gpus}" if settings.gpus else None,
        "mem": f"{math.ceil(1000 * (settings.mem_gb or MEMORY_MARGIN * memory / 1e9))}M",
        "array_parallelism": settings.max_parallel,
        "signal_delay_s": min(SECONDS_TO_SAVE, 30 * settings.timeout_min),
        "dependency": ":".join(["afterany", *after]) if after else None,
        "setup": settings.setup,
        "additional_parameters": {"requeue": True, **settings.sbatch},
    }
    executor.update_parameters(**{key: value for key, value in options.items() if value is not None})
    arrays = []
    for start in range(0, len(jobs), LONGEST_ARRAY):
        try:
            submitted = executor.submit_array([Requeueable(job) for job in jobs[start : start + LONGEST_ARRAY]])
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"Slurm refused the jobs: {str(error).strip()}") from error
        arrays.append(submitted[0].job_id.partition("_")[0])
    return arrays


def _queued(name: str) -> list[str]:
    """The state of each of our jobs that has not ended. It asks squeue, since sacct needs an accounting database."""
    command = ["squeue", "--noheader", "--array", "--format=%T", f"--name={name}", f"--user={getpass.getuser()}"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise RunError(f"squeue failed: {answer.stderr.strip()}. Any jobs carry on, so run this again to watch them.")
    return answer.stdout.split()
