"""`sb3-apf probe`: several encoders on one game, beside the two floors."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

import pandas as pd
from stable_baselines3.common.utils import get_device

from sb3_apf.encoders.classifiers import FITS
from sb3_apf.encoders.loading import build_encoder, fresh_env, pretrain
from sb3_apf.encoders.probe import CATEGORIES, probe
from sb3_apf.encoders.task import Task
from sb3_apf.errors import UserError, unknown

FLOOR, LABELS = "random-cnn", "ari"  # plugins, reached by name as any others are


def probe_encoders(
    env_id: str,
    encoders: Mapping[str, Mapping[str, Any]],
    steps: int = 50_000,
    seed: int = 0,
    device: str = "auto",
    fit: str = "standardised",
) -> pd.DataFrame:
    """Weighted F1, with a row for each encoder and floor, and a column for each category and their mean.

    :param encoders: the settings of each, by name
    :param fit: `published` fits the classifiers as Anand et al. did, to embeddings that are not standardised
    """
    if fit not in FITS:
        raise unknown("fit", fit, FITS)
    task = Task.of(env_id)
    with closing(fresh_env(env_id)) as venv:
        try:
            labels = build_encoder(LABELS, venv, task, {"labels": "all"}, "cpu")
        except UserError as error:
            raise UserError(
                f"The probe needs an Atari game with RAM labels, and {env_id} is not one. {error}"
            ) from error
        built = [
            build_encoder(name, venv, task, settings, device) for name, settings in {FLOOR: {}, **encoders}.items()
        ]
    for encoder in built:
        if encoder.source == "observation":
            raise UserError(
                f"The probe takes frame and RAM encoders, and {encoder.name!r} reads the agent's observation."
            )
    for encoder in built:
        pretrain(encoder, task)
    scores = probe(task, built, labels.encode, labels.model.labels, steps, seed, get_device(device), fit)
    table = pd.DataFrame.from_dict(scores, orient="index").rename_axis("encoder")
    return table[[column for column in (*CATEGORIES, "mean") if column in table]]
