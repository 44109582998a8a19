"""What the RBF layer looks like: its windows, its sparsity, and the neurons that one frame excites most."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

if TYPE_CHECKING:
    from sb3_apf_rbf.encoder import RBF

WINDOWS_SHOWN, MOST_ACTIVE, ACTIVE_ABOVE = 25, 15, 0.01


def draw(rbf: "RBF", figure: Figure, frames: np.ndarray) -> None:
    activations = rbf.encode(frames).cpu().numpy()
    figure.set_size_inches(12, 3.8)
    windows, histogram, example = figure.subplots(1, 3)

    fields = rbf.profiles(1)[:WINDOWS_SHOWN, :, None] * rbf.profiles(0)[:WINDOWS_SHOWN, None, :]
    windows.imshow(fields.max(0), cmap="magma")
    windows.set(title=f"{len(fields)} of {rbf.dim:,} windows", xticks=[], yticks=[])

    histogram.hist(activations.ravel(), bins=50, range=(0, 1), log=True)
    active = (activations > ACTIVE_ABOVE).mean()
    histogram.set(title=f"{active:.0%} of activations exceed {ACTIVE_ABOVE}", xlabel="activation", ylabel="count")

    shown = len(frames) // 2
    example.imshow(frames[shown], extent=(0, 1, 1, 0), aspect=frames.shape[1] / frames.shape[2])
    for neuron in activations[shown].argsort()[-MOST_ACTIVE:]:
        example.add_patch(Ellipse(tuple(rbf.centres[neuron]), *2 * rbf.sigmas[neuron], fill=False, color="cyan"))
    example.set(title=f"The {MOST_ACTIVE} most active neurons (±σ)", xticks=[], yticks=[], xlim=(0, 1), ylim=(1, 0))
