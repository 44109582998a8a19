"""Registers `identity`, the default encoder, as any plugin would."""

from sb3_apf.encoders.spec import EncoderSpec, hookimpl


@hookimpl
def register_encoders() -> list[EncoderSpec]:
    factory = "sb3_apf.encoders.identity:Identity"
    return [EncoderSpec("identity", "observation", factory, learns=False, description="The observation itself")]
