"""The probe's two ways to fit linear classifiers.

A classifier has an output for every value that occurs in training, and is kept at its best epoch on the validation set.
"""

from dataclasses import dataclass

import numpy as np
import torch

from sb3_apf.progress import progress_bar

EPOCHS, PATIENCE, BATCH_SIZE, LEARNING_RATE = 60, 4, 512, 0.01
FEWEST_BATCHES = 16  # in an epoch
PUBLISHED_EPOCHS, PUBLISHED_BATCH_SIZE, PUBLISHED_LEARNING_RATE = 100, 64, 3e-4


@dataclass(frozen=True)
class Split:
    """Row numbers."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def predict_standardised(
    z: np.ndarray, labels: np.ndarray, split: Split, seed: int, device: torch.device
) -> np.ndarray:
    """Fit a softmax classifier to each column of `labels` (n, L), and return its guesses (n_test, L).

    It standardises z first, as Φ does, so the size of an encoder's numbers makes no difference.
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


def predict_as_published(
    z: np.ndarray, labels: np.ndarray, split: Split, seed: int, device: torch.device
) -> np.ndarray:
    """The same, with the settings of Anand et al. and z as it is. A z that varies little is underfitted."""
    values = [np.unique(label) for label in labels[split.train].T]
    sizes = [len(each) for each in values]
    x = torch.as_tensor(np.column_stack([z, np.ones(len(z), np.float32)]), device=device)
    y = torch.as_tensor(np.stack(list(map(np.searchsorted, values, labels.T)), 1), device=device)
    weights = torch.zeros(x.shape[1], sum(sizes), device=device)  # every label's classifier, side by side
    optimiser = torch.optim.Adam([weights], PUBLISHED_LEARNING_RATE, eps=1e-5, fused=True)
    generator, rows = torch.Generator().manual_seed(seed), torch.as_tensor(split.train)
    columns = y + torch.as_tensor(np.cumsum([0, *sizes[:-1]]), device=device)

    def guess(rows: np.ndarray) -> np.ndarray:
        parts = (x[rows] @ weights).cpu().split(sizes, 1)
        return np.stack([each[logits.argmax(1).numpy()] for each, logits in zip(values, parts, strict=True)], 1)

    guesses, best = guess(split.test), np.zeros(len(sizes))
    with progress_bar("Probing", PUBLISHED_EPOCHS) as update:
        for epoch in range(1, PUBLISHED_EPOCHS + 1):
            for batch in rows[torch.randperm(len(rows), generator=generator)].to(device).split(PUBLISHED_BATCH_SIZE):
                inputs = x[batch]
                chances = torch.cat([logits.softmax(1) for logits in (inputs @ weights).split(sizes, 1)], 1)
                errors = chances.scatter_(1, columns[batch], -1.0, reduce="add")  # cross-entropy's gradient
                weights.grad = (inputs.T / len(batch)) @ errors
                optimiser.step()
            accuracy = (guess(split.validation) == labels[split.validation]).mean(0)
            guesses, best = np.where(accuracy > best, guess(split.test), guesses), np.maximum(accuracy, best)
            update(epoch, "")
    return guesses


FITS = {"standardised": predict_standardised, "published": predict_as_published}
