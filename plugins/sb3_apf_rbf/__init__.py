"""Visual radial basis functions (Hautot, Teulière and Azzaoui, arXiv 2206.06712)."""

from sb3_apf import EncoderSpec, hookimpl


@hookimpl
def register_encoders() -> list[EncoderSpec]:
    return [EncoderSpec("rbf", "frame", "sb3_apf_rbf.encoder:RBF", False, "Random Gaussian receptive fields")]
