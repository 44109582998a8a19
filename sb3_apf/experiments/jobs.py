"""One piece of a sweep in a process of its own, so that its failure is its own. Local and Slurm sweeps both use it."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import torch

from sb3_apf.analysis.run_files import LOG
from sb3_apf.errors import INTERRUPTED, RunError, UserError
from sb3_apf.experiments.devices import choose_device
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.experiments.run_folder import read_config
from sb3_apf.experiments.train import resume

LOCK_WAIT = 600  # seconds; after a sweep is killed, its runs take a moment to save and let go


@dataclass(frozen=True)
class Job:
    folder: Path
    machine: dict[str, Any]  #: settings such as `device`, which a study may change between attempts
    pretrain_only: bool = False

    def start(self, one_of_many: bool = True) -> BaseProcess:
        """Its output goes to the run's log. SIGTERM makes it save and stop."""
        context: Any = multiprocessing.get_context("forkserver" if one_of_many and sys.platform != "win32" else "spawn")
        context.set_forkserver_preload([__name__])  # torch is then imported once, not for every run
        process = context.Process(target=self._work)
        process.start()
        return process

    def _work(self) -> None:
        with (self.folder / LOG).open("ab") as log:
            for descriptor in (1, 2):
                os.dup2(log.fileno(), descriptor)
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        try:
            if self.pretrain_only:
                config = read_config(self.folder).model_copy(update=self.machine)
                torch.set_num_threads(config.num_threads or 1)
                with closing(Pipeline(config, n_envs=1, vec_env="dummy")) as pipeline:
                    pipeline.pretrain(choose_device(config.device))
            elif not resume(self.folder, self.machine, LOCK_WAIT).finished:
                sys.exit(INTERRUPTED)
        except (UserError, RunError, OSError) as error:
            sys.exit(f"Error: {error}")
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


def _stop_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
