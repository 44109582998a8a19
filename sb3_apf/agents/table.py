"""Every algorithm that `--algo` can name. The names are the RL Zoo's."""

from dataclasses import dataclass

from sb3_contrib import QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DDPG, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from sb3_apf.agents.cnn import FastCnnPolicy
from sb3_apf.agents.dqn import ExtendedDQN
from sb3_apf.agents.dueling_quantile import DuelingQRCnnPolicy, DuelingQRMlpPolicy
from sb3_apf.agents.rbqn import RBQN
from sb3_apf.errors import ARS_REASON, HER_REASON, UserError, unknown


@dataclass(frozen=True)
class Algorithm:
    agent: type[BaseAlgorithm]
    #: the default policies for vectors, images and Dict observations
    defaults: tuple[str, str, str] = ("MlpPolicy", "CnnPolicy", "MultiInputPolicy")
    #: names beyond the agent's own, or in their place
    extra_policies: tuple[tuple[str, type[BasePolicy]], ...] = ()
    #: whether its CNN policy is the same network with `FastNatureCNN` as the extractor
    fast_cnn: bool = False
    needs_action_masks: bool = False
    #: whether it collects into SB3's own `RolloutBuffer`
    plain_rollouts: bool = False

    @property
    def policies(self) -> dict[str, type[BasePolicy]]:
        return self.agent.policy_aliases | dict(self.extra_policies)


_FAST = (("CnnPolicy", FastCnnPolicy),)
_DUELING_QR = (("DuelingMlpPolicy", DuelingQRMlpPolicy), ("DuelingCnnPolicy", DuelingQRCnnPolicy))
ALGORITHMS = {
    "a2c": Algorithm(A2C, fast_cnn=True, plain_rollouts=True),
    "crossq": Algorithm(CrossQ),
    "ddpg": Algorithm(DDPG),
    "dqn": Algorithm(ExtendedDQN, ("DuelingMlpPolicy", "DuelingCnnPolicy", "DuelingMultiInputPolicy"), fast_cnn=True),
    "ppo": Algorithm(PPO, extra_policies=_FAST, plain_rollouts=True),
    "ppo_lstm": Algorithm(RecurrentPPO, ("MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy"), fast_cnn=True),
    "ppo_mask": Algorithm(MaskablePPO, fast_cnn=True, needs_action_masks=True),
    "qrdqn": Algorithm(QRDQN, extra_policies=_DUELING_QR, fast_cnn=True),
    "rbqn": Algorithm(RBQN),
    "sac": Algorithm(SAC),
    "td3": Algorithm(TD3),
    "tqc": Algorithm(TQC),
    "trpo": Algorithm(TRPO, plain_rollouts=True),
}
ALIASES = {"recurrentppo": "ppo_lstm", "maskableppo": "ppo_mask"}
REFUSED = {"ars": ARS_REASON, "her": HER_REASON}


def algorithm_name(name: str) -> str:
    """The key in `ALGORITHMS` for a name as users write it, such as `QR-DQN` or `maskable_ppo`."""
    bare = name.lower().replace("-", "").replace("_", "")
    if bare in REFUSED:
        raise UserError(REFUSED[bare])
    known = {key.replace("_", ""): key for key in ALGORITHMS} | ALIASES
    if bare not in known:
        raise unknown("algorithm", name, ALGORITHMS)
    return known[bare]
