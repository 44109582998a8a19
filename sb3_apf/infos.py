"""The keys that the shaping puts into `info`, and what our replay buffer promises in return."""

from typing import Protocol, runtime_checkable

UNSHAPED_REWARD = "unshaped_reward"
SHAPING = "shaping"
#: In the first environment's info, in place of the two above: a function that returns every environment's term.
DEFERRED_SHAPING = "deferred_shaping"


@runtime_checkable
class AddsDeferredShaping(Protocol):
    """A replay buffer that adds each deferred term to its reward before the transition is sampled."""

    def add_deferred_shaping(self) -> None:
        """Add all the terms that are still owed."""
