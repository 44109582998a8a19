"""Spatiotemporal DeepInfomax (Anand, Racah, Ozair, Bengio, Côté and Hjelm, 2019)."""

from sb3_apf import EncoderSpec, hookimpl

PAPER = {
    "frames": 100_000,
    "updates": 125_000,  # 100 epochs
    "batch_size": 64,
    "learning_rate": 3e-4,
    "muon_rate": 0.0,
    "centre": False,
    "patience": 15,
}


@hookimpl
def register_encoders() -> list[EncoderSpec]:
    description = "A CNN trained to tell which frame came next"
    return [
        EncoderSpec("stdim", "frame", "sb3_apf_stdim.encoder:STDIM", True, description, {"paper": PAPER}, version=1),
        EncoderSpec("random-cnn", "frame", "sb3_apf_stdim.network:RandomCNN", False, "ST-DIM's network, untrained"),
    ]
