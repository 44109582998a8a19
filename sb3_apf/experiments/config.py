"""A run's settings: what the user asks for, and the complete form that `config.yml` holds."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from sb3_apf.analysis.run_files import INCIDENTAL
from sb3_apf.encoders.cache import digest
from sb3_apf.encoders.discovery import NO_ENCODER
from sb3_apf.errors import UserError
from sb3_apf.experiments.yaml_files import read_yaml, to_yaml
from sb3_apf.settings import Settings
from sb3_apf.storage import FORMAT_VERSION, check_format, write_text

#: These belong to the machine, so a resumed run may change them.
MACHINE_SETTINGS = ("device", "num_threads", "save_freq", "tensorboard_log", "vec_env")


class RunConfig(Settings):
    """In a request, None and missing keys mean "the default". `resolve` fills them all in."""

    algo: str
    env: str
    encoder: str | None = None
    features: str | None = None
    preset: Literal["paper"] | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    n_timesteps: PositiveInt | None = None
    hyperparams: dict[str, Any] = Field(default_factory=dict)  #: the Zoo entry
    apf: dict[str, Any] = Field(default_factory=dict)
    encoder_kwargs: dict[str, Any] = Field(default_factory=dict)
    features_kwargs: dict[str, Any] = Field(default_factory=dict)
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    gym_packages: list[str] = Field(default_factory=list)
    vec_env: Literal["dummy", "subproc"] = "dummy"
    device: str = "auto"
    num_threads: PositiveInt | None = None
    eval_freq: int = 25_000  #: steps; not positive for never
    eval_episodes: PositiveInt = 5
    save_freq: int | None = None  #: steps; not positive for only when stopped; None for every few minutes
    tensorboard_log: str | None = None
    method: str | None = None  #: its name in a study
    versions: dict[str, str] = Field(default_factory=dict)

    @property
    def shaped(self) -> bool:
        return self.encoder != NO_ENCODER

    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json", exclude=INCIDENTAL))

    def write(self, path: Path) -> None:
        write_text(path, to_yaml({"format_version": FORMAT_VERSION, **self.model_dump(mode="json")}))

    @classmethod
    def read(cls, path: Path) -> "RunConfig":
        values = read_yaml(path)
        if "format_version" not in values:
            raise UserError(f"{path} was not written by sb3-apf.")
        check_format(values.pop("format_version"), path)
        return cls.parse(values, "run")
