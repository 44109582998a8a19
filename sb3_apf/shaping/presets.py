"""The potential that each preset names."""

from typing import Any

from sb3_apf.shaping.default import DefaultPotential
from sb3_apf.shaping.paper import PaperPotential

#: Each takes its own preset's kind of settings.
POTENTIALS: dict[str, Any] = {"default": DefaultPotential, "paper": PaperPotential}
