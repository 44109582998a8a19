"""The keys that the shaping puts into `info`, and what our buffers promise in return."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

UNSHAPED_REWARD = "unshaped_reward"
SHAPING = "shaping"
#: In the first environment's info, in place of the two above: a function that returns every environment's term.
DEFERRED_SHAPING = "deferred_shaping"


@runtime_checkable
class AddsDeferredShaping(Protocol):
    """A replay buffer that adds each deferred term to its reward before the transition is sampled."""

    def add_deferred_shaping(self) -> None:
        """Add all the terms that are still owed."""


@runtime_checkable
class ExpectsDeferredShaping(Protocol):
    """A rollout buffer that adds each deferred term before it computes advantages. It never sees `info` itself."""

    def expect_shaping(self, term: Callable[[], Any]) -> None:
        """`term()` belongs to the step that is added next."""
