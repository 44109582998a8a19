"""Dueling policies for sb3-contrib's `QRDQN`."""

from typing import Any

from sb3_contrib.qrdqn.policies import QRDQNPolicy, QuantileNetwork

from sb3_apf.agents.cnn import with_fast_cnn
from sb3_apf.agents.dueling import DuelingHead


class DuelingQuantileNetwork(QuantileNetwork):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        features = [self.features_dim, *self.net_arch][-1]
        self.quantile_net[-1] = DuelingHead(
            features, int(self.action_space.n), (), self.activation_fn, self.n_quantiles
        )


class DuelingQRMlpPolicy(QRDQNPolicy):
    """Each quantile is split into a value and advantages."""

    def make_quantile_net(self) -> QuantileNetwork:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        return DuelingQuantileNetwork(**arguments).to(self.device)


class DuelingQRCnnPolicy(DuelingQRMlpPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **with_fast_cnn(kwargs))
