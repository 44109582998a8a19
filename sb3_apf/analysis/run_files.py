"""The names used in a run folder and a study folder. docs/formats.md describes the files."""

CONFIG = "config.yml"
MONITOR = "0.monitor.csv"
PROGRESS = "progress.csv"
EVALUATIONS = "evaluations.csv"
MODEL = "model.zip"
BEST_MODEL = "best_model.zip"
SHAPING = "shaping.safetensors"
CURVE = "curve.png"
SUMMARY = "summary.json"
LOG = "train.log"
STUDY = "study.json"
STEP = "time/total_timesteps"  # a column of progress.csv

#: The keys of `config.yml` that do not change what a run learns, beyond rounding.
INCIDENTAL = {
    "vec_env",
    "device",
    "num_threads",
    "save_freq",
    "tensorboard_log",
    "gym_packages",
    "versions",
    "method",
    "preset",
}


def method_name(algo: str, encoder: str | None, features: str | None) -> str:
    """Such as `dqn`, `apf-wnet-dqn` or `dqn-on-unet`."""
    agent = f"{algo}-on-{features}" if features else algo
    return agent if encoder == "none" else f"apf-{encoder or 'identity'}-{agent}"


def default_baseline(algo: str, encoder: str | None, features: str | None) -> str | None:
    """The same agent without shaping."""
    return None if encoder == "none" else method_name(algo, "none", features)
