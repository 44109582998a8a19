"""The RBF Q-network of Hautot, Teulière and Azzaoui (arXiv 2206.06712)."""

from typing import Any

from torch import Tensor

from sb3_apf.agents.cnn import with_fused_adam
from sb3_apf.agents.dqn import ExtendedDQN


class RBQN(ExtendedDQN):
    """A linear Q-function with a squared loss and no target network, on features: see `FeatureWrapper`."""

    def __init__(
        self,
        policy: Any,
        env: Any,
        learning_rate: Any = 0.01,
        *,
        batch_size: int = 256,
        policy_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        policy_kwargs = with_fused_adam({"net_arch": [], **(policy_kwargs or {})})
        super().__init__(policy, env, learning_rate, batch_size=batch_size, policy_kwargs=policy_kwargs, **kwargs)

    def _next_values(self, next_observations: Any) -> Tensor:
        return self.q_net(next_observations).amax(1, keepdim=True)

    def _losses(self, values: Tensor, targets: Tensor) -> Tensor:
        # DQN's Huber loss assumes clipped rewards. It would treat a rare reward of 100 as an outlier, and ignore it.
        return (values - targets).square()
