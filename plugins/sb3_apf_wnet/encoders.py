"""The `wnet` and `unet` encoders."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from sb3_apf.plugin import Context, Experience, draw_rows, median_frame, minimise, resize
from sb3_apf_wnet.unet import CELLS, GRID, HEIGHT, PATCH_VALUES, WIDTH, UNet, embed_changes, to_images, to_patches

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAIN = 4.0  # differences from the typical frame are sparse and small, so the U-Nets see them magnified
SCENERY_GAP = 40  # steps
PICTURE_COLUMNS = 6


class SingleUNet(nn.Module):
    """One U-Net, which works on the difference between a frame and the median frame."""

    dim = CELLS
    frames, updates = 10_000, 3_500
    median: Tensor
    nets: Any  # a ModuleList of UNets

    def __init__(self, context: Context, batch_size: PositiveInt = 16, learning_rate: PositiveFloat = 2e-3) -> None:
        super().__init__()
        self.batch_size, self.learning_rate = batch_size, learning_rate
        self.register_buffer("median", torch.zeros(1, PATCH_VALUES, *GRID))
        self.nets = nn.ModuleList(UNet() for _ in range(self.dim // SingleUNet.dim))
        self.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def encode(self, frames: np.ndarray) -> Tensor:
        return self.nets[0].down(*self._embedded(frames)).flatten(1)

    def fit(self, experience: Experience, updates: int) -> None:
        frames = experience.inputs
        self.median.copy_(self._patches(median_frame(frames)))

        def loss() -> Tensor:
            return self._loss(frames, np.random.randint(len(frames), size=self.batch_size))

        minimise(loss, self, updates, self.learning_rate, anneal=True)

    def reconstruct(self, frames: np.ndarray) -> dict[str, np.ndarray]:
        """The stages of the reconstruction by name, each (n, 208, 160, 3) on a scale of 0 to 1."""
        stages = {"input": self._patches(frames) / 255}
        stages["out-u1"] = self.median / 255 + self.nets[0](self._changes(frames)) / GAIN
        if len(self.nets) == 2:
            stages["residual"] = stages["input"] - stages["out-u1"]
            stages["out-u2"] = self.nets[1](stages["residual"] * GAIN) / GAIN
        return {name: to_images(patches).detach().cpu().numpy() for name, patches in stages.items()}

    def draw(self, figure: "Figure", frames: np.ndarray) -> None:
        # The busiest frame of each stretch: random play is full of pauses in which there is nothing to see.
        stretches = np.array_split(frames, PICTURE_COLUMNS)
        stages = self.reconstruct(
            np.stack([part[int(self._changes(part).abs().sum((1, 2, 3)).argmax())] for part in stretches])
        )
        figure.set_size_inches(1.55 * PICTURE_COLUMNS, 2 * len(stages))
        draw_rows(figure, {name: np.abs(images) for name, images in stages.items()})

    def _loss(self, frames: np.ndarray, times: np.ndarray) -> Tensor:
        changes = self._changes(frames[times])
        return functional.mse_loss(self.nets[0](changes), changes)

    def _patches(self, frames: np.ndarray) -> Tensor:
        if frames.shape[1:3] == (HEIGHT + 2, WIDTH):  # Atari: a crop keeps the sprites sharp
            frames = frames[:, 1:-1]
        return to_patches(
            torch.as_tensor(np.require(resize(frames, HEIGHT, WIDTH), requirements="W"), device=self.median.device)
        )

    def _changes(self, frames: np.ndarray) -> Tensor:
        return self._patches(frames).float().sub_(self.median).mul_(GAIN / 255)

    def _embedded(self, frames: np.ndarray) -> tuple[Tensor, ...]:
        return embed_changes(self.nets, self._patches(frames), self.median, GAIN / 255)


class WNet(SingleUNet):
    """The first U-Net reconstructs the frame, and the second what the first one missed."""

    dim = 2 * SingleUNet.dim

    def encode(self, frames: np.ndarray) -> Tensor:
        (first, second), (whole, residual) = self.nets, self._embedded(frames)
        code = first.down(whole)
        return torch.cat([code, second.down(residual.sub_(second.embed_output(first, code)))], 1).flatten(1)

    def _loss(self, frames: np.ndarray, times: np.ndarray) -> Tensor:
        # The first net's target is each pixel's median over three moments: it keeps what lasts and loses what moves.
        # With the frame itself as its target it learns the sprites too, and leaves the second net only noise.
        earlier, now, later = (frames[(times + gap) % len(frames)] for gap in (-SCENERY_GAP, 0, SCENERY_GAP))
        scenery = np.maximum(np.minimum(earlier, later), np.minimum(np.maximum(earlier, later), now))
        changes = self._changes(now)
        first = self.nets[0](changes)
        residual = changes - first.detach()
        return functional.mse_loss(first, self._changes(scenery)) + functional.mse_loss(
            self.nets[1](residual), residual
        )
