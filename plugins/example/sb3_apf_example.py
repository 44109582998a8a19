"""An encoder plugin to copy: the frame as a small grey thumbnail."""

from typing import TYPE_CHECKING

import numpy as np

from sb3_apf import EncoderSpec, hookimpl

if TYPE_CHECKING:  # importing this loads torch, which `sb3-apf plugins` should not wait for
    from sb3_apf.plugin import Context


class Thumbnail:
    def __init__(self, context: "Context", side: int = 12) -> None:
        """`side` is a setting: `--encoder-kwargs side:16`."""
        self.side = side
        self.dim = side * side

    def encode(self, frames: np.ndarray) -> np.ndarray:
        """uint8 (n, H, W, 3) → (n, dim). The core standardises the result."""
        from sb3_apf.plugin import resize

        return resize(frames, self.side, self.side, grey=True).reshape(len(frames), self.dim)


@hookimpl
def register_encoders() -> list[EncoderSpec]:
    return [EncoderSpec("thumbnail", "frame", Thumbnail, description="The frame, small and grey")]
