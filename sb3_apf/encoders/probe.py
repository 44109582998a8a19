"""The linear probe of Anand et al. (2019): how much of the game's state can be read off an embedding."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import islice

import numpy as np
import torch
from scipy.stats import entropy

from sb3_apf.encoders.classifiers import FITS, Split
from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.encoders.task import Task
from sb3_apf.errors import UserError
from sb3_apf.progress import progress_bar

MIN_ENTROPY = 0.6  # nats; a label that hardly varies tests nothing
PROBE_SEED = 2_000_003  # keeps the probe's games apart from pretraining's
CHUNK = 256
CATEGORIES = ("small object", "agent", "other position", "score, clock, lives", "miscellaneous")
MAJORITY = "majority class"


def category(label: str) -> str:
    if any(part in label for part in ("_x", "_y", "_z", "_column")):
        if "ball" in label or "missile" in label:
            return "small object"
        return "agent" if "agent" in label or "player" in label else "other position"
    if any(part in label for part in ("score", "clock", "lives", "meter", "display")):
        return "score, clock, lives"
    return "miscellaneous"


def weighted_f1(truth: np.ndarray, guess: np.ndarray) -> float:
    """The F1 of each byte value, averaged with the weight of its true count."""
    true, guessed, hits = (np.bincount(values, minlength=256) for values in (truth, guess, truth[truth == guess]))
    return float(np.average(2 * hits / np.maximum(true + guessed, 1), weights=true))


def split_by_game(games: np.ndarray, fingerprints: np.ndarray, rng: np.random.Generator) -> Split:
    """70/10/20 by game. Test frames that also occur in training or validation are dropped."""
    order = rng.permutation(np.unique(games))
    n_test, n_validation = max(round(0.2 * len(order)), 1), max(round(0.1 * len(order)), 1)
    test = np.isin(games, order[:n_test])
    validation = np.isin(games, order[n_test : n_test + n_validation])
    unseen = test & ~np.isin(fingerprints, fingerprints[~test])
    split = Split(*(np.flatnonzero(rows) for rows in (~test & ~validation, validation, unseen)))
    if not (len(split.train) and len(split.validation) and len(split.test)):
        raise UserError(f"{len(games):,} steps gave {len(order)} game(s), too few to split three ways. Raise --steps.")
    return split


def probe(
    task: Task,
    encoders: Sequence[FrozenEncoder],
    read_labels: Callable[[np.ndarray], np.ndarray],
    label_names: Sequence[str],
    steps: int,
    seed: int,
    device: torch.device,
    fit: str,
) -> dict[str, dict[str, float]]:
    """F1 by encoder, then by category and as their `mean`, with the majority class as a floor."""
    embeddings, labels, games, fingerprints = _play_and_encode(task, encoders, read_labels, steps, seed)
    split = split_by_game(games, fingerprints, np.random.default_rng(seed))
    varied = [i for i, label in enumerate(labels.T) if entropy(np.bincount(label)) >= MIN_ENTROPY]
    if not varied:
        raise UserError(f"No label varies enough in {steps:,} steps of random play. Raise --steps.")
    labels, names = labels[:, varied], [label_names[i] for i in varied]
    commonest = [np.bincount(label).argmax() for label in labels[split.train].T]
    guesses = {MAJORITY: np.tile(commonest, (len(split.test), 1))}
    guesses |= {name: FITS[fit](z, labels, split, seed, device) for name, z in embeddings.items()}
    return {
        name: by_category(dict(zip(names, map(weighted_f1, labels[split.test].T, guess.T), strict=True)))
        for name, guess in guesses.items()
    }


def by_category(scores: Mapping[str, float]) -> dict[str, float]:
    groups = {name: [score for label, score in scores.items() if category(label) == name] for name in CATEGORIES}
    means = {name: float(np.mean(group)) for name, group in groups.items() if group}
    return means | {"mean": float(np.mean(list(means.values())))}


def _play_and_encode(
    task: Task,
    encoders: Sequence[FrozenEncoder],
    read_labels: Callable[[np.ndarray], np.ndarray],
    steps: int,
    seed: int,
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
    """Encodes as it plays, since 50,000 frames would take 5 GB."""
    sources = list(dict.fromkeys(["frame", "ram", *(encoder.source for encoder in encoders)]))
    embeddings = {encoder.name: np.zeros((steps, encoder.dim), np.float32) for encoder in encoders}
    labels, games, fingerprints = [], list[int](), []
    with closing(task.play(sources, seed + PROBE_SEED, "probe")) as play, progress_bar("Encoding", steps) as update:
        for start in range(0, steps, CHUNK):
            inputs, chunk_games = zip(*islice(play, min(CHUNK, steps - start)), strict=True)
            batch = dict(zip(sources, map(np.concatenate, zip(*inputs, strict=True)), strict=True))
            for encoder in encoders:
                embeddings[encoder.name][start : start + CHUNK] = encoder.encode(batch[encoder.source])
            labels.append(read_labels(batch["ram"]).astype(np.int64))
            games += chunk_games
            fingerprints += [zlib.crc32(frame) for frame in batch["frame"]]
            update(len(games), "")
    return embeddings, np.concatenate(labels), np.array(games), np.array(fingerprints)
