"""Σ image · window, for thousands of separable Gaussian windows at once.

A window is a row profile times a column profile, and smooth profiles lie close to a small basis. Wide windows need
fewer basis vectors than narrow ones, so windows are grouped by width.
"""

import numpy as np
import torch
from torch import Tensor

TOLERANCE = 3e-6  # singular values below this share of the largest are dropped


class WindowSums:
    """`rows` is (windows, height), `columns` is (windows, width), and `groups` has a label for each window."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, groups: np.ndarray, device: torch.device) -> None:
        members = [np.flatnonzero(groups == label) for label in np.unique(groups)]
        self._groups = [(*_factorise(rows[each], device), *_factorise(columns[each], device)) for each in members]
        self._order = torch.as_tensor(np.concatenate(members).argsort(), device=device)

    def __call__(self, images: Tensor) -> Tensor:
        """(n, height, width) → (n, windows)."""
        sums = []
        for row_basis, row_weights, column_basis, column_weights in self._groups:
            reduced = row_basis.T @ (images @ column_basis)
            by_row = reduced.flatten(0, 1) @ column_weights
            sums.append(by_row.view(len(images), *row_weights.shape).mul_(row_weights).sum(1))
        return torch.cat(sums, 1).index_select(1, self._order)


def _factorise(profiles: np.ndarray, device: torch.device) -> tuple[Tensor, Tensor]:
    """(windows, pixels) → a basis (pixels, rank) and weights (rank, windows), whose product is the transpose."""
    basis, values, _ = np.linalg.svd(profiles.T, full_matrices=False)
    basis = basis[:, values > TOLERANCE * values[0]]
    basis_tensor, weights = (
        torch.tensor(part.astype(np.float32, order="C"), device=device) for part in (basis, basis.T @ profiles.T)
    )
    return basis_tensor, weights
