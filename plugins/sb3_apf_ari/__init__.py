"""Encoders that read Atari's RAM.

The labels in `labels.json` are the work of Anand, Racah, Ozair, Bengio, Côté and Hjelm (2019), from
github.com/mila-iqia/atari-representation-learning (MIT licence).
"""

from sb3_apf import EncoderSpec, hookimpl


@hookimpl
def register_encoders() -> list[EncoderSpec]:
    return [
        EncoderSpec("ari", "ram", "sb3_apf_ari.encoders:LabelledRAM", False, "The labelled RAM bytes of 24 games"),
        EncoderSpec("ram", "ram", "sb3_apf_ari.encoders:WholeRAM", False, "All 128 bytes of Atari's RAM"),
    ]
