"""Pieces that frame encoders share: resizing, the training loop, and a grid of pictures."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch

from sb3_apf.encoders.muon import Muon
from sb3_apf.errors import RunError
from sb3_apf.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.figure import Figure, SubFigure

REPORT_EVERY = 20  # updates; reading the loss makes a GPU wait


def resize(frames: np.ndarray, height: int, width: int, grey: bool = False) -> np.ndarray:
    """uint8 (n, H, W, 3) → (n, height, width, 3), or (n, height, width, 1) if `grey`."""
    if grey:
        frames = cv2.cvtColor(frames.reshape(-1, frames.shape[2], 3), cv2.COLOR_RGB2GRAY).reshape(*frames.shape[:3], 1)
    if frames.shape[1:3] == (height, width):
        return frames
    resized = [cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA) for frame in frames]
    return np.stack(resized).reshape(len(frames), height, width, -1)


def median_frame(frames: np.ndarray) -> np.ndarray:
    """Each pixel's median over about 200 of the frames: uint8 (n, ...) → (1, ...)."""
    return np.median(frames[:: max(len(frames) // 200, 1)], axis=0, keepdims=True).astype(np.uint8)


def minimise(
    loss: Callable[[], torch.Tensor],
    module: torch.nn.Module,
    updates: int,
    learning_rate: float,
    *,
    anneal: bool = False,
    eps: float = 1e-8,
    muon_rate: float = 0.0,
    stop_early: Callable[[int], bool] | None = None,
) -> None:
    """Take Adam steps on `module`, with a progress bar. `loss` draws its own batch.

    :param anneal: warm the rate up over the first 5% of updates, then lower it to zero
    :param muon_rate: above 0, weight matrices and kernels take Muon steps at this rate, and only the rest take Adam's
    :param stop_early: asked after each update, with the number done
    """
    matrices = [p for p in module.parameters() if muon_rate and p.dim() > 1]
    others = [p for p in module.parameters() if not (muon_rate and p.dim() > 1)]
    optimisers: list[torch.optim.Optimizer] = [Muon(matrices, muon_rate)] if matrices else []
    if others:
        optimisers.append(torch.optim.Adam(others, learning_rate, eps=eps, fused=True))
    module.train()
    with progress_bar("Pretraining", updates) as update:
        for done in range(1, updates + 1):
            module.zero_grad()
            value = loss()
            value.backward()
            share = min(20 * done / updates, 1, 2 - 2 * (done - 1) / updates) if anneal else 1
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
                optimiser.step()
            if done % REPORT_EVERY == 0 or done == updates:
                if not value.isfinite():
                    raise RunError(f"Pretraining of {type(module).__name__} diverged. Lower its learning rate.")
                update(done, f"loss {value.item():.4g}")
            if stop_early and stop_early(done):
                break
    module.eval()


def draw_rows(figure: "Figure | SubFigure", rows: Mapping[str, Sequence[np.ndarray] | np.ndarray]) -> None:
    """A labelled row of images for each item. Images are uint8, or floats in [0, 1]."""
    columns = max(len(images) for images in rows.values())
    grid = figure.subplots(len(rows), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes, (label, images) in zip(grid, rows.items(), strict=True):
        axes[0].set_ylabel(label)
        for axis, image in zip(axes, images, strict=False):
            axis.imshow(image if image.dtype == np.uint8 else image.clip(0, 1), cmap="gray")
