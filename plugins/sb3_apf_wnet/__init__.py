"""W-Net (Chen and Schomaker, arXiv 2503.13557), and that paper's single U-Net baseline."""

from sb3_apf import EncoderSpec, hookimpl

PAPER = {"frames": 30_000, "updates": 46_875, "batch_size": 64}  # 100 epochs


@hookimpl
def register_encoders() -> list[EncoderSpec]:
    return [
        EncoderSpec(name, "frame", f"sb3_apf_wnet.encoders:{factory}", True, description, {"paper": PAPER}, version=1)
        for name, factory, description in [
            ("wnet", "WNet", "Two U-Nets: one for the background, one for the sprites"),
            ("unet", "SingleUNet", "One U-Net auto-encoder, W-Net's baseline"),
        ]
    ]
