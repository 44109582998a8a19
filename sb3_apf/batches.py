"""Batches of observations, which are arrays or, for a Dict space, dicts of arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Batch = Any


def map_arrays(function: Callable[..., Any], *batches: Batch) -> Batch:
    """Apply `function` to the corresponding arrays of `batches`."""
    if isinstance(batches[0], dict):
        return {key: function(*(batch[key] for batch in batches)) for key in batches[0]}
    return function(*batches)


def arrays_of(batch: Batch) -> list[np.ndarray]:
    return list(batch.values()) if isinstance(batch, dict) else [batch]


def concatenate(batches: Sequence[Batch]) -> Batch:
    return batches[0] if len(batches) == 1 else map_arrays(lambda *parts: np.concatenate(parts), *batches)


def stack(items: Sequence[Batch]) -> Batch:
    return map_arrays(lambda *rows: np.stack(rows), *items)


def is_finite(batch: Batch) -> bool:
    return all(array.dtype.kind != "f" or np.isfinite(array).all() for array in arrays_of(batch))
