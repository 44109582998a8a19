"""`sb3-apf train`."""

import shlex
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sb3_apf.analysis.run_files import CURVE, MODEL
from sb3_apf.errors import DONE, INTERRUPTED, UserError

if TYPE_CHECKING:
    from sb3_apf.experiments.train import Summary

NEGATIVE_MEANS_DEFAULT = ("seed", "n_timesteps", "num_threads")  # as in the Zoo


def run(resume: Path | None = None, progress: bool = True, **flags: Any) -> int:
    flags = {key: value for key, value in flags.items() if not (key in NEGATIVE_MEANS_DEFAULT and value < 0)}
    if not resume and not flags.keys() >= {"algo", "env"}:
        raise UserError("Give --algo and --env, as in `--algo dqn --env CartPole-v1`, or --resume RUN.")
    from sb3_apf.experiments import train
    from sb3_apf.experiments.config import MACHINE_SETTINGS, RunConfig
    from sb3_apf.experiments.resolve import resolve

    if resume:
        if fixed := flags.keys() - MACHINE_SETTINGS:
            raise UserError(f"A resumed run keeps its settings, so --{min(fixed).replace('_', '-')} cannot be given.")
        folder, summary = resume, train.resume(resume, flags)
    else:
        root, conf = flags.pop("log_folder", Path("logs")), flags.pop("conf_file", None)
        folder, summary = train.train(resolve(RunConfig.parse(flags, "train"), conf), root)
    print(describe(folder, summary))
    return DONE if summary.finished else INTERRUPTED


def describe(folder: Path, summary: "Summary") -> str:
    score = (
        "no game ended"
        if summary.score is None
        else f"{summary.score:,.1f} (true score, mean of the last {min(summary.games, 100)} games)"
    )
    rows = {
        "Score": score,
        "Evaluation": None if summary.best_evaluation is None else f"{summary.best_evaluation:,.1f} at best",
        "Agent": f"{summary.agent_updates:,} updates"
        if summary.agent_updates
        else "no updates: the run ended before learning started",
        "Shaping": summary.apf and _describe_shaping(summary.apf),
        "Model": folder / MODEL,
        "Curve": folder / CURVE,
        "Encoder": ", ".join(map(str, sorted(folder.glob("encoder-*.png")))),
        "Resume": None if summary.finished else f"sb3-apf train --resume {shlex.quote(str(folder))}",
    }
    outcome = "Finished" if summary.finished else "Stopped and saved at"
    heading = f"{outcome} {summary.steps:,} steps in {timedelta(seconds=round(summary.seconds))}."
    return "\n".join([heading, *(f"  {name:<11} {value}" for name, value in rows.items() if value)])


def _describe_shaping(apf: dict[str, Any]) -> str:
    if not apf["active"]:
        return f"never active, so this was the bare agent: {apf['status']}"
    parts = [f"active, {apf['updates']:,} updates of the potential"]
    if "separation" in apf:
        parts.append(f"separation {apf['separation']:.2f} on unseen games (0.5 is chance)")
    if "shaping_to_reward" in apf:
        parts.append(f"term {apf['shaping_to_reward']:.2g} times the reward")
    return "; ".join(parts)
