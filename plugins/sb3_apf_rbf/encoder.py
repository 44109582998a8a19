"""Random neurons, each tuned to one intensity within one Gaussian window.

    G_i(x, y) = exp(−(x/w − μx)² / 2σx² − (y/h − μy)² / 2σy²)
    h_i       = exp(−Σ_pixels ((S − μz) · G_i)² / 2σz²)

Expanding the square leaves Σ S²G², Σ S G² and Σ G², which `WindowSums` computes for all neurons at once.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from sb3_apf.plugin import Context, resize
from sb3_apf_rbf.windows import WindowSums

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GREY_NEURONS, COLOUR_NEURONS = 2001, 667
WINDOW_SIGMAS = (0.02, 0.2)
WIDTH_GROUPS = (0.033, 0.06)  # by the smaller σ
FRAMES_AT_ONCE = 4  # keeps the products in the processor's cache


class RBF:
    """Frames of any size are first resized to `height` × `width`, since the sum over pixels sets the sparsity."""

    def __init__(
        self,
        context: Context,
        colour: bool = False,
        neurons: PositiveInt | None = None,
        height: PositiveInt = 120,
        width: PositiveInt = 160,
        intensity_sigma: PositiveFloat = 1.0,
    ) -> None:
        self.dim = neurons or (COLOUR_NEURONS if colour else GREY_NEURONS)
        self.colour, self.height, self.width, self.intensity_sigma = colour, height, width, intensity_sigma
        self.device = context.device
        rng = np.random.default_rng(context.seed)
        self.centres = rng.uniform(size=(self.dim, 2))  # x, y
        self.sigmas = rng.uniform(*WINDOW_SIGMAS, size=(self.dim, 2))
        self.intensities = rng.uniform(size=(self.dim, 3 if colour else 1))
        columns, rows = self.profiles(0) ** 2, self.profiles(1) ** 2
        self._window_sums = WindowSums(rows, columns, np.digitize(self.sigmas.min(1), WIDTH_GROUPS), self.device)
        self._areas = self._tensor(columns.sum(1) * rows.sum(1))
        self._intensities = self._tensor(self.intensities.T)

    def profiles(self, axis: int) -> np.ndarray:
        """Each window along x (axis 0) or y (axis 1): (neurons, pixels)."""
        pixels = (self.width, self.height)[axis]
        return np.exp(
            -((np.arange(pixels) / pixels - self.centres[:, [axis]]) ** 2) / (2 * self.sigmas[:, [axis]] ** 2)
        )

    def encode(self, frames: np.ndarray) -> Tensor:
        pixels = torch.tensor(resize(frames, self.height, self.width, grey=not self.colour), device=self.device)
        return torch.cat([self._activations(part) for part in pixels.permute(0, 3, 1, 2).split(FRAMES_AT_ONCE)])

    def draw(self, figure: "Figure", frames: np.ndarray) -> None:
        from sb3_apf_rbf.picture import draw

        draw(self, figure, frames)

    def _activations(self, pixels: Tensor) -> Tensor:
        s = pixels.to(torch.float32, memory_format=torch.contiguous_format).mul_(1 / 255)  # (n, channels, h, w)
        # Measuring from the frame's mean keeps the three sums small, so that little is lost when they cancel.
        mean = s.mean((2, 3), keepdim=True)
        s -= mean
        centres = self._intensities - mean[..., 0]  # (n, channels, neurons)
        images = torch.cat([s, s.square().sum(1, keepdim=True)], 1)
        sums = self._window_sums(images.flatten(0, 1)).unflatten(0, images.shape[:2])
        distance = sums[:, -1] + (centres * (centres * self._areas - 2 * sums[:, :-1])).sum(1)
        # The bound keeps activations, and gradients taken through them, clear of slow denormal floats.
        return torch.exp(-(distance / (2 * self.intensity_sigma**2)).clamp_(0, 25))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32, device=self.device)
