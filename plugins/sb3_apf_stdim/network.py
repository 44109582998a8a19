"""ST-DIM's convolutional network."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from sb3_apf.plugin import Context, draw_rows, resize

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEIGHT, WIDTH, LOCAL_CHANNELS = 210, 160, 128
QUERIES, NEIGHBOURS = 6, 3
TOO_CLOSE = 10  # frames this near in time are trivially alike, so the picture passes over them


class RandomCNN(nn.Module):
    dim = 256

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.device = context.device
        self.to_local = nn.Sequential(
            nn.Conv2d(1, 32, 8, stride=4),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 4, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(64, LOCAL_CHANNELS, 4, stride=2),
            nn.ReLU(inplace=True),
        )
        self.to_global = nn.Sequential(
            nn.Conv2d(LOCAL_CHANNELS, 64, 3), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(64 * 9 * 6, self.dim)
        )
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
        self.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def local_map(self, frames: np.ndarray) -> Tensor:
        """uint8 (n, H, W, 3) → (n, 128, 11, 8)."""
        return self.to_local(self.pixels(frames))

    def pixels(self, frames: np.ndarray) -> Tensor:
        """uint8 (n, H, W, 3) → (n, 1, 210, 160), from 0 to 1."""
        grey = torch.as_tensor(resize(frames, HEIGHT, WIDTH, grey=True), device=self.device)
        return grey.permute(0, 3, 1, 2).float().mul_(1 / 255)

    def encode(self, frames: np.ndarray) -> Tensor:
        return self.to_global(self.local_map(frames))

    def draw(self, figure: "Figure", frames: np.ndarray) -> None:
        z = torch.cat([self.encode(part) for part in np.array_split(frames, max(len(frames) // 64, 1))]).cpu()
        queries = np.linspace(len(frames) // 10, len(frames) - 1, QUERIES, dtype=int)
        distances = torch.cdist(z[queries], z).numpy()
        distances[np.abs(queries[:, None] - np.arange(len(frames))) <= TOO_CLOSE] = np.inf
        nearest = distances.argsort(1)[:, :NEIGHBOURS].T
        figure.set_size_inches(1.55 * QUERIES, 2 * (NEIGHBOURS + 1))
        draw_rows(figure, {"frame": frames[queries]} | {f"neighbour {i + 1}": frames[n] for i, n in enumerate(nearest)})
