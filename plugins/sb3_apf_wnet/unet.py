"""A U-Net without skip connections: a 3×208×160 image ↔ a 1×13×10 code.

Images are held as a 26×20 grid of 8×8 patches, so that no layer runs at full resolution.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

HEIGHT, WIDTH, PATCH = 208, 160, 8
PATCH_VALUES = PATCH * PATCH * 3
GRID = (HEIGHT // PATCH, WIDTH // PATCH)
CODE = (13, 10)
CELLS, CELL_VALUES = CODE[0] * CODE[1], 8


def to_patches(frames: Tensor) -> Tensor:
    """uint8 (n, 208, 160, 3) → uint8 (n, 192, 26, 20), channels last in memory."""
    words = frames.reshape(-1, GRID[0], PATCH, GRID[1], PATCH * 3).view(torch.int64)  # moves 8 bytes at a time
    patches = words.transpose(2, 3).contiguous().view(torch.uint8).view(-1, *GRID, PATCH_VALUES)
    return patches.permute(0, 3, 1, 2)


def embed_changes(nets: Sequence["UNet"], patches: Tensor, median: Tensor, gain: float) -> tuple[Tensor, ...]:
    """Each net's `embed(gain · (patches − median))`. Most patches equal the median's, and cost nothing."""
    rows, usual = (x.permute(0, 2, 3, 1).flatten(1, 2) for x in (patches, median))  # (n or 1, 520, 192)
    differs = (rows.view(torch.int64) ^ usual.byte().view(torch.int64)).any(2)
    where = differs.flatten().nonzero()[:, 0]
    changes = rows.flatten(0, 1).index_select(0, where).float().sub_(usual[0].index_select(0, where % usual.shape[1]))
    embedded = []
    for net in nets:
        assert net.embed.bias is not None
        values = torch.addmm(net.embed.bias, changes, net.embed.weight.flatten(1).T, alpha=gain)
        everywhere = net.embed.bias.repeat(differs.numel(), 1).index_copy_(0, where, values)
        embedded.append(everywhere.view(len(patches), *GRID, -1).permute(0, 3, 1, 2))
    return tuple(embedded)


def to_images(patches: Tensor) -> Tensor:
    """(n, 192, 26, 20) → (n, 208, 160, 3)."""
    rows = patches.permute(0, 2, 3, 1).reshape(-1, *GRID, PATCH, PATCH * 3)
    return rows.transpose(2, 3).reshape(-1, HEIGHT, WIDTH, 3)


class Place(nn.Module):
    """A learned bias for each cell: what a code means depends on where on the screen it is."""

    def __init__(self, channels: int, size: tuple[int, int]) -> None:
        super().__init__()
        self.bias = nn.Parameter(0.1 * torch.randn(1, channels, *size))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bias


class Gather(nn.Module):
    """(n, 8, 13, 10) → (n, 1, 13, 10): each cell's own value, plus a linear mix of the whole screen.

    Without the mix, a busy cell has one number for all that is in it, while the numbers of empty cells go unused.
    """

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(CELL_VALUES * CELLS, CELLS)

    def forward(self, x: Tensor) -> Tensor:
        return x[:, :1] + self.mix(x.flatten(1)).view(-1, 1, *CODE)


class Scatter(nn.Module):
    """The mirror image of `Gather`."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(CELLS, CELL_VALUES * CELLS)

    def forward(self, code: Tensor) -> Tensor:
        x = code + self.mix(code.flatten(1)).view(-1, CELL_VALUES, *CODE)
        return x.contiguous(memory_format=torch.channels_last)


class UNet(nn.Module):
    def __init__(self, fine: int = 32, coarse: int = 64) -> None:
        super().__init__()
        self.embed = nn.Conv2d(PATCH_VALUES, fine, 1)
        self.down = nn.Sequential(
            nn.ReLU(inplace=True),
            nn.Conv2d(fine, coarse, 4, stride=2, padding=1),
            Place(coarse, CODE),
            nn.ReLU(inplace=True),
            nn.Conv2d(coarse, coarse, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(coarse, CELL_VALUES, 1),
            Gather(),
        )
        self.up = nn.Sequential(
            Scatter(),
            nn.Conv2d(CELL_VALUES, coarse, 3, padding=1),
            Place(coarse, CODE),
            nn.ReLU(inplace=True),
            nn.Conv2d(coarse, coarse, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(coarse, fine, 2, stride=2),
            Place(fine, GRID),
            nn.ReLU(inplace=True),
        )
        self.paint = nn.Conv2d(fine, PATCH_VALUES, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and CELL_VALUES not in (layer.in_channels, layer.out_channels):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
        nn.init.zeros_(self.paint.weight)

    def forward(self, patches: Tensor) -> Tensor:
        return self.paint(self.up(self.down(self.embed(patches))))

    def embed_output(self, other: "UNet", other_code: Tensor) -> Tensor:
        """`embed`, less its bias, of the image that `other` paints. Both steps are linear, so the image is skipped."""
        assert other.paint.bias is not None
        embedding = self.embed.weight.flatten(1)
        through = (embedding @ other.paint.weight.flatten(1))[..., None, None]
        return functional.conv2d(other.up(other_code), through, embedding @ other.paint.bias)
