"""The `--device` flag."""

import torch

from sb3_apf.errors import UserError


def choose_device(name: str) -> torch.device:
    """Unlike SB3, this refuses a GPU that is not there, and does not quietly take the CPU."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    except RuntimeError:
        raise UserError(f"No device {name!r}. Use auto, cpu, cuda or cuda:N.") from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UserError(f"The device {name!r} is not available: torch finds {torch.cuda.device_count()} GPU(s).")
    return device
