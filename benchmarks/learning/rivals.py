"""What the default has to beat besides the bare agent. Each is named under `callback` in a study file."""

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import unwrap_vec_wrapper

from sb3_apf import APFWrapper
from sb3_apf.shaping.settings import OFF_POLICY


class ConstantPotential(BaseCallback):
    """The control: Φ keeps the default's mean, and is the same in every state."""

    def _on_training_start(self):
        potential = unwrap_vec_wrapper(self.training_env, APFWrapper).shaper.potential
        height = potential._height
        potential._height = lambda p: height(np.zeros_like(p))

    def _on_step(self):
        return True


class OwnValuePotential(BaseCallback):
    """For a bare DQN: Φ is its own max Q when a transition is sampled, at the default's scale."""

    def _on_training_start(self):
        buffer, gamma, scale = self.model.replay_buffer, self.model.gamma, OFF_POLICY["scale"]
        sample = buffer.sample

        @torch.no_grad()
        def shaped(*args, **kwargs):
            batch = sample(*args, **kwargs)
            before, after = (self.model.q_net(x).amax(1, True) for x in (batch.observations, batch.next_observations))
            return batch._replace(rewards=batch.rewards + scale * (gamma * (1 - batch.dones) * after - before))

        buffer.sample = shaped

    def _on_step(self):
        return True
