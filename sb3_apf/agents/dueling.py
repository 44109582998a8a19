"""Dueling policies (Wang et al., 2016), for SB3's own `DQN` and for ours."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.torch_layers import CombinedExtractor, create_mlp
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from sb3_apf.agents.cnn import PassesBytes, with_fast_cnn, with_fused_adam


class DuelingHead(nn.Module):
    """Q = V + A − mean(A). (n, features) → (n, quantiles × actions), where a plain DQN has one quantile."""

    def __init__(
        self, features: int, actions: int, stream_arch: Sequence[int], activation: type[nn.Module], quantiles: int = 1
    ) -> None:
        super().__init__()
        self.quantiles = quantiles
        self.value = nn.Sequential(*create_mlp(features, quantiles, list(stream_arch), activation))
        self.advantage = nn.Sequential(*create_mlp(features, quantiles * actions, list(stream_arch), activation))

    def forward(self, features: Tensor) -> Tensor:
        advantage = self.advantage(features).view(len(features), self.quantiles, -1)
        return (advantage + (self.value(features).unsqueeze(2) - advantage.mean(2, keepdim=True))).flatten(1)


class DuelingQNetwork(PassesBytes, QNetwork):
    """`net_arch` is shared by the two streams, and each then has the hidden layers `stream_arch`."""

    def __init__(self, *args: Any, stream_arch: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stream_arch = stream_arch
        features = [self.features_dim, *self.net_arch][-1]
        self.q_net[-1] = DuelingHead(features, int(self.action_space.n), stream_arch, self.activation_fn)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"stream_arch": self.stream_arch}


class DuelingMlpPolicy(DQNPolicy):
    """Takes `DQNPolicy`'s arguments, and `stream_arch`: the hidden layers of each stream (by default none)."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        stream_arch: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        self.stream_arch = stream_arch
        super().__init__(observation_space, action_space, lr_schedule, **with_fused_adam(self._with_defaults(kwargs)))

    def make_q_net(self) -> QNetwork:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        return DuelingQNetwork(**arguments, stream_arch=self.stream_arch).to(self.device)

    @staticmethod
    def _with_defaults(policy_kwargs: dict[str, Any]) -> dict[str, Any]:
        return policy_kwargs

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"stream_arch": self.stream_arch}


class DuelingCnnPolicy(DuelingMlpPolicy):
    """The two streams on the Nature CNN. It trains in bfloat16 on processors that have it: see docs/speed.md."""

    @staticmethod
    def _with_defaults(policy_kwargs: dict[str, Any]) -> dict[str, Any]:
        return with_fast_cnn(policy_kwargs, precision="auto")


class DuelingMultiInputPolicy(DuelingMlpPolicy):
    """For Dict observations."""

    @staticmethod
    def _with_defaults(policy_kwargs: dict[str, Any]) -> dict[str, Any]:
        return {"features_extractor_class": CombinedExtractor, **policy_kwargs}
