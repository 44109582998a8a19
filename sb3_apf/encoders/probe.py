"""The linear probe of Anand et al. (2019): how much of the game's state can be read off an embedding."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy.stats import entropy

from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.encoders.task import Task
from sb3_apf.errors import UserError
from sb3_apf.progress import progress_bar

MIN_ENTROPY = 0.6  # nats; a label that hardly varies tests nothing
PROBE_SEED = 2_000_003  # keeps the probe's games apart from pretraining's
CHUNK = 256
EPOCHS, PATIENCE, BATCH_SIZE, LEARNING_RATE = 60, 4, 512, 0.01
FEWEST_BATCHES = 16  # in an epoch
CATEGORIES = ("small object", "agent", "other position", "score, clock, lives", "miscellaneous")
MAJORITY = "majority class"


@dataclass(frozen=True)
class Split:
    """Row numbers."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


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


def predict_linearly(z: np.ndarray, labels: np.ndarray, split: Split, seed: int, device: torch.device) -> np.ndarray:
    """Fit a softmax classifier to each column of `labels` (n, L), and return its guesses (n_test, L).

    Each has an output for every value that occurs in training, and is kept at its best epoch on the validation set.
    """
    mean, spread = z[split.train].mean(0), z[split.train].std(0)
    x = torch.as_tensor(((z - mean) / (spread + 1e-6)).clip(-10, 10), device=device)
    generator = torch.Generator().manual_seed(seed)
    guesses = np.zeros((len(split.test), labels.shape[1]), labels.dtype)
    with progress_bar("Probing", labels.shape[1]) as update:
        for column, label in enumerate(labels.T):
            values = np.unique(label[split.train])
            classes = np.where(np.isin(label, values), np.searchsorted(values, label), -1)
            weights = _fit_softmax(x, torch.as_tensor(classes, device=device), len(values), split, generator)
            guesses[:, column] = values[torch.addmm(weights[-1], x[split.test], weights[:-1]).argmax(1).cpu()]
            update(column + 1, "")
    return guesses


def _fit_softmax(
    x: torch.Tensor, y: torch.Tensor, classes: int, split: Split, generator: torch.Generator
) -> torch.Tensor:
    """Returns (dim + 1, classes): the weights, then the bias."""
    weights = torch.zeros(x.shape[1] + 1, classes, device=x.device, requires_grad=True)
    optimiser = torch.optim.Adam([weights], LEARNING_RATE * min(1, (256 / x.shape[1]) ** 0.5), fused=True)
    rows, x_validation, y_validation = torch.as_tensor(split.train), x[split.validation], y[split.validation]
    batch_size = min(BATCH_SIZE, len(rows) // FEWEST_BATCHES + 1)
    best, best_accuracy, stale = weights.detach().clone(), -1.0, 0
    for _ in range(EPOCHS):
        for batch in rows[torch.randperm(len(rows), generator=generator)].to(x.device).split(batch_size):
            optimiser.zero_grad()
            logits = torch.addmm(weights[-1], x.index_select(0, batch), weights[:-1])
            torch.nn.functional.cross_entropy(logits, y[batch]).backward()
            optimiser.step()
        with torch.no_grad():
            accuracy = (
                (torch.addmm(weights[-1], x_validation, weights[:-1]).argmax(1) == y_validation).float().mean().item()
            )
        if accuracy > best_accuracy:
            best, best_accuracy, stale = weights.detach().clone(), accuracy, 0
        elif (stale := stale + 1) == PATIENCE:
            break
        else:
            optimiser.param_groups[0]["lr"] *= 0.5
    return best


def probe(
    task: Task,
    encoders: Sequence[FrozenEncoder],
    read_labels: Callable[[np.ndarray], np.ndarray],
    label_names: Sequence[str],
    steps: int,
    seed: int,
    device: torch.device,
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
    guesses |= {name: predict_linearly(z, labels, split, seed, device) for name, z in embeddings.items()}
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
