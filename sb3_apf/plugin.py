"""The public API for an encoder's own module. Its entry point needs only `sb3_apf.hookimpl` and `EncoderSpec`."""

from sb3_apf.encoders.contract import Context, Encoder, Experience, LearningEncoder
from sb3_apf.encoders.toolkit import draw_rows, median_frame, minimise, resize
from sb3_apf.errors import UserError, unknown

__all__ = [
    "Context",
    "Encoder",
    "Experience",
    "LearningEncoder",
    "UserError",
    "draw_rows",
    "median_frame",
    "minimise",
    "resize",
    "unknown",
]
