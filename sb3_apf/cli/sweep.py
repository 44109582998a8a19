"""`sb3-apf sweep`."""

import shlex
import shutil
from pathlib import Path

from sb3_apf.analysis.run_files import LOG
from sb3_apf.cli.shared import print_table
from sb3_apf.errors import DONE, FAILED, INTERRUPTED, UserError, require_extra
from sb3_apf.experiments.plan import PlannedRun, plan
from sb3_apf.experiments.resources import size
from sb3_apf.experiments.study import Study, read_study
from sb3_apf.experiments.sweep import choose_workers, sweep, total_needs


def run(study: Path, log_folder: Path | None = None, workers: int | None = None, dry_run: bool = False) -> int:
    read = read_study(study)
    root = log_folder or Path("logs", read.name)
    if read.slurm and workers:
        raise UserError("--workers is for local sweeps. On Slurm, set max_parallel in the study's slurm section.")
    if read.slurm and not dry_run:
        require_extra("submitit", "slurm", "A study with a slurm section")
        if not shutil.which("sbatch"):
            raise UserError(
                "The study has a slurm section, and sbatch is not on the PATH. Remove the section to run here."
            )
    runs = plan(read, root)
    if dry_run:
        _list(read, runs, workers)
        return DONE
    try:
        sweep(read, runs, root, workers)
    except KeyboardInterrupt:
        print(
            f"\nStopped, with {sum(each.finished for each in runs)} of {len(runs)} "
            "runs finished. The same command carries on."
        )
        return INTERRUPTED
    failed = [each for each in runs if not each.finished]
    print(f"{len(runs) - len(failed)} of {len(runs)} runs finished.")
    for each in failed:
        assert each.folder is not None
        log = each.folder / LOG
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines() if log.exists() else []
        print(f"Failed: {each}. See {log}{f', which ends: {lines[-1]}' if lines else ''}")
    print(f"Next: sb3-apf report {shlex.quote(str(root))}")
    return FAILED if failed else DONE


def _list(study: Study, runs: list[PlannedRun], workers: int | None) -> None:
    print_table(
        ["environment", "method", "seed", "steps", "memory", "disk", "state"],
        [
            (
                r.config.env,
                str(r.config.method),
                str(r.config.seed),
                f"{r.config.n_timesteps:,}",
                size(r.needs.memory),
                size(r.needs.disk),
                r.state,
            )
            for r in runs
        ],
    )
    to_do = [each for each in runs if not each.finished]
    encoders = {path for each in to_do for path in each.weights if not path.exists()}
    print(f"{len(runs)} runs, of which {len(to_do)} are unfinished. {len(encoders)} encoder(s) to pretrain.")
    if to_do:
        at_once = min(study.slurm.max_parallel, len(to_do)) if study.slurm else choose_workers(to_do, workers)
        needs = total_needs(to_do, at_once)
        print(f"With {at_once} at once they need about {needs}, of which {size(needs.kept)} stays.")
