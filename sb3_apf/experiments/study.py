"""A study file: environments × methods × seeds."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from sb3_apf.agents.table import algorithm_name
from sb3_apf.analysis.run_files import default_baseline, method_name
from sb3_apf.encoders.discovery import NO_ENCODER, catalogue
from sb3_apf.errors import UserError, unknown
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.yaml_files import read_yaml
from sb3_apf.experiments.zoo import shipped
from sb3_apf.settings import Settings

MOST_RUNS = 20_000
#: What a method may set, and what the top of the file may set for every method.
RUN_KEYS = (*(key for key in RunConfig.model_fields if key not in ("env", "seed", "method", "versions")), "conf")


class SlurmSettings(Settings):
    partition: str | None = None
    gpus: NonNegativeInt = 0
    timeout_min: PositiveInt = 720  #: a job that runs out of time saves and is requeued
    cpus: PositiveInt = 1
    mem_gb: PositiveFloat | None = None  #: by default, half as much again as the largest run's estimate
    max_parallel: PositiveInt = 256
    max_requeues: NonNegativeInt = 50
    setup: list[str] = Field(default_factory=list)  #: shell lines, such as `module load cuda`
    sbatch: dict[str, str | int] = Field(default_factory=dict)  #: any other options, such as `account`


class StudyKeys(Settings):
    envs: list[str] = Field(min_length=1)
    seeds: list[NonNegativeInt] = Field(min_length=1)
    algos: list[str] = Field(default_factory=list)
    encoders: list[str] = Field(default_factory=list)
    methods: dict[str, dict[str, Any]] = Field(default_factory=dict)
    comparisons: list[tuple[str, str]] | None = None  #: [baseline, method] pairs, in place of the defaults
    slurm: SlurmSettings | None = None

    @field_validator("slurm", mode="before")
    @classmethod
    def _parse_slurm(cls, values: Any) -> SlurmSettings:
        return SlurmSettings.parse(values or {}, "slurm")


@dataclass(frozen=True)
class Method:
    values: dict[str, Any]  #: of a `RunConfig`, but for the environment and the seed
    conf: Path | None


@dataclass(frozen=True)
class Study:
    name: str
    envs: list[str]
    seeds: list[int]
    methods: dict[str, Method]
    comparisons: list[tuple[str, str]]
    slurm: SlurmSettings | None


def read_study(path: Path) -> Study:
    """`path` may also be the bare name of a study that we ship, such as `quick`."""
    if not path.exists() and (ours := shipped(f"studies/{path}").with_suffix(".yml")).exists():
        path = ours
    values = read_yaml(path)
    common = _known(
        values, [key for key in RUN_KEYS if key not in ("algo", "encoder")], [*StudyKeys.model_fields], "study"
    )
    keys = StudyKeys.parse({key: value for key, value in values.items() if key not in common}, "study")
    for name in ("envs", "seeds", "algos", "encoders"):
        if repeated := [item for item, count in Counter(getattr(keys, name)).items() if count > 1]:
            raise UserError(f"{name}: {repeated[0]!r} is listed twice.")
    if bool(keys.algos) != bool(keys.encoders) or not (keys.algos or keys.methods):
        raise UserError(f"{path} needs both algos and encoders (none is the bare agent), or methods.")
    listed = {
        method_name(algo, encoder, common.get("features")): {"algo": algo, "encoder": encoder}
        for algo in map(algorithm_name, keys.algos)
        for encoder in keys.encoders
    }
    if clash := listed.keys() & keys.methods.keys():
        raise UserError(f"methods: {min(clash)!r} is already made by algos and encoders. Give it another name.")
    listed |= keys.methods
    if len(listed) * len(keys.envs) * len(keys.seeds) > MOST_RUNS:
        raise UserError(f"{path} is over the limit of {MOST_RUNS:,} runs in one study.")
    methods = {name: _method(name, own, common, path.parent) for name, own in listed.items()}
    comparisons = _default_comparisons(listed, methods) if keys.comparisons is None else keys.comparisons
    for pair in comparisons:
        for name in pair:
            if name not in methods:
                raise unknown("method", name, methods)
    return Study(path.stem, keys.envs, keys.seeds, methods, comparisons, keys.slurm)


def _known(values: dict[str, Any], wanted: Any, others: list[str], owner: str) -> dict[str, Any]:
    for key in values:
        if key not in (*wanted, *others):
            raise unknown(f"{owner} setting", key, [*wanted, *others])
    return {key: value for key, value in values.items() if key in wanted}


def _method(name: str, own: dict[str, Any], common: dict[str, Any], folder: Path) -> Method:
    own = _known(own, RUN_KEYS, ["baseline"], "method")
    if "algo" not in own:
        raise UserError(f"The method {name!r} needs an algo.")
    shared = dict(common)
    # What the top of the file says about shaping applies only where it can.
    if (encoder := own.get("encoder") or "identity") == NO_ENCODER:
        shared |= {"apf": {}, "encoder_kwargs": {}}
    elif catalogue().find(encoder).learns is False and isinstance(kwargs := shared.get("encoder_kwargs"), dict):
        shared["encoder_kwargs"] = {key: value for key, value in kwargs.items() if key not in ("frames", "updates")}
    merged = {
        key: shared[key] | own[key]
        for key in shared.keys() & own.keys()
        if isinstance(shared[key], dict) and isinstance(own[key], dict)
    }
    values = shared | own | merged | {"method": name, "algo": algorithm_name(str(own["algo"]))}
    conf = values.pop("conf", None)
    return Method(values, folder / str(conf) if conf else None)


def _default_comparisons(listed: dict[str, dict[str, Any]], methods: dict[str, Method]) -> list[tuple[str, str]]:
    """Each method against its `baseline`, or else against the one method that is the same agent without shaping."""
    kinds = {name: (m.values["algo"], m.values.get("encoder"), m.values.get("features")) for name, m in methods.items()}
    pairs = []
    for name, kind in kinds.items():
        bare = [other for other in kinds if method_name(*kinds[other]) == default_baseline(*kind)]
        if "baseline" in listed[name]:
            bare = [str(listed[name]["baseline"])] if listed[name]["baseline"] is not None else []
        elif len(bare) > 1:
            raise UserError(f"The method {name!r} needs a baseline, since it could be any of {', '.join(bare)}.")
        pairs += [(baseline, name) for baseline in bare]
    return pairs
