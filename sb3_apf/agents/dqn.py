"""SB3's DQN with double Q-learning, n-step returns and prioritised replay, and a leaner update."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor
from torch.nn import functional

from sb3_apf.agents.cnn import FastNatureCNN
from sb3_apf.agents.cuda_graph import Graphed
from sb3_apf.agents.dueling import DuelingCnnPolicy, DuelingMlpPolicy, DuelingMultiInputPolicy
from sb3_apf.agents.replay import FrameReplayBuffer
from sb3_apf.errors import UserError


class ExtendedDQN(DQN):
    """Takes every argument of `DQN`. With its own options off it makes the same update, and `DQN.load` opens its zip.

    Its default replay buffer is `FrameReplayBuffer`.

    :param double_q: the online network picks the next action, and the target network values it
    :param prioritized_replay: sample in proportion to |TD error| ** `priority_alpha`
    :param priority_beta: the exponent of the importance weights at the start; it rises to 1 by the end
    """

    _loss: Tensor | None
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = DQN.policy_aliases | {
        "DuelingMlpPolicy": DuelingMlpPolicy,
        "DuelingCnnPolicy": DuelingCnnPolicy,
        "DuelingMultiInputPolicy": DuelingMultiInputPolicy,
    }

    def __init__(
        self,
        policy: Any,
        env: Any,
        *args: Any,
        double_q: bool = False,
        prioritized_replay: bool = False,
        priority_alpha: float = 0.6,
        priority_beta: float = 0.4,
        **kwargs: Any,
    ) -> None:
        self.double_q, self.prioritized_replay = double_q, prioritized_replay
        self.priority_alpha, self.priority_beta = priority_alpha, priority_beta
        super().__init__(policy, env, *args, **kwargs)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        buffer, losses = self.replay_buffer, []
        assert buffer is not None
        for _ in range(gradient_steps):
            weights = None
            if self.prioritized_replay:
                assert isinstance(buffer, FrameReplayBuffer)
                beta = 1 - (1 - self.priority_beta) * max(self._current_progress_remaining, 0)
                slots, importance = buffer.draw(batch_size, beta)
                batch, weights = (
                    buffer.transitions(slots, self._vec_normalize_env),
                    torch.as_tensor(importance, device=self.device),
                )
            else:
                batch = buffer.sample(batch_size, env=self._vec_normalize_env)
            loss, errors, gradients = self._run(self._gradients, *batch, weights)
            for parameter, gradient in zip(self._parameters, gradients, strict=True):
                parameter.grad = gradient
            self.policy.optimizer.step()
            if isinstance(buffer, FrameReplayBuffer) and buffer.priorities:
                buffer.priorities.update(slots, errors.cpu().numpy())
            losses.append(loss.clone())
        self._n_updates += gradient_steps
        self._loss = losses[0] if len(losses) == 1 else torch.stack(losses).mean()
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        if self._loss.is_cpu:
            self._record_loss()

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        if not (isinstance(observation, np.ndarray) and observation.shape[1:] == self.observation_space.shape != ()):
            return super().predict(observation, state, episode_start, deterministic)
        # A batch of the right shape needs none of SB3's checks, which take as long as a small network does.
        if not deterministic and np.random.rand() < self.exploration_rate:
            return np.array([self.action_space.sample() for _ in observation]), state
        self._set_training_mode(False)
        inputs = torch.from_numpy(np.require(observation, requirements=["C", "W"])).to(self.device, non_blocking=True)
        with torch.no_grad():
            return self._run(self.policy._predict, inputs).cpu().numpy(), state

    def dump_logs(self) -> None:
        self._record_loss()
        super().dump_logs()

    def _setup_model(self) -> None:
        self.replay_buffer_class = self.replay_buffer_class or FrameReplayBuffer
        ours = issubclass(self.replay_buffer_class, FrameReplayBuffer)
        if ours:
            alpha = self.priority_alpha if self.prioritized_replay else 0.0
            self.n_steps = max(self.n_steps, self.replay_buffer_kwargs.get("n_steps", 1))
            own = {"n_steps": self.n_steps, "gamma": self.gamma, "priority_alpha": alpha}
            self.replay_buffer_kwargs = self.replay_buffer_kwargs | own
        elif self.prioritized_replay or self.n_steps > 1:
            raise UserError("prioritized_replay and n_steps need FrameReplayBuffer. Leave replay_buffer_class out.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*n_steps=.* is ignored")  # we have just passed it on
            super()._setup_model()
        self._parameters = [parameter for parameter in self.q_net.parameters() if parameter.requires_grad]
        self._graphs: dict[tuple[str, torch.Size], Graphed] = {}
        self._loss = None

    def _next_values(self, next_observations: Any) -> Tensor:
        values = self.q_net_target(next_observations)
        if self.double_q:
            return values.gather(1, self.q_net(next_observations).argmax(1, keepdim=True))
        return values.amax(1, keepdim=True)

    def _losses(self, values: Tensor, targets: Tensor) -> Tensor:
        return functional.smooth_l1_loss(values, targets, reduction="none")

    def _gradients(
        self,
        observations: Any,
        actions: Tensor,
        next_observations: Any,
        dones: Tensor,
        rewards: Tensor,
        discounts: Tensor | None,
        weights: Tensor | None,
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The loss, the TD errors (n,), and the gradients clipped to `max_grad_norm`."""
        with torch.no_grad():
            discount = self.gamma if discounts is None else discounts
            targets = rewards + (1 - dones) * discount * self._next_values(next_observations)
        values = self.q_net(observations).gather(1, actions.long())
        losses = self._losses(values, targets).squeeze(1)
        loss = (losses if weights is None else losses * weights).mean()
        # A fused optimiser reads a gradient as if it were laid out like its parameter.
        gradients = [g.contiguous() for g in torch.autograd.grad(loss, self._parameters, materialize_grads=True)]
        norm = torch.stack([g.view(-1).dot(g.view(-1)) for g in gradients]).sum().sqrt()
        shrink = (self.max_grad_norm / (norm + 1e-6)).clamp(max=1)
        if not shrink.is_cpu or shrink < 1:
            torch._foreach_mul_(gradients, shrink)
        return loss.detach(), (targets - values.detach()).squeeze(1), gradients

    def _run(self, function: Callable[..., Any], *inputs: Any) -> Any:
        """Call `function`: on a GPU as a graph, if the network is ours and so known to allow that."""
        if self.device.type != "cuda" or not isinstance(self.q_net.features_extractor, FastNatureCNN):
            return function(*inputs)
        key = function.__name__, inputs[0].shape
        with torch.cuda.device(self.device):
            if key not in self._graphs:
                self._graphs[key] = Graphed(function, *inputs)
            return self._graphs[key](*inputs)

    def _set_training_mode(self, mode: bool) -> None:
        if self.policy.training != mode:  # the switch visits every layer
            self.policy.set_training_mode(mode)

    def _record_loss(self) -> None:
        """On a GPU this waits for the update, so there it is done only when logs are written."""
        if self._loss is not None:
            self.logger.record("train/loss", self._loss.item())
            self._loss = None

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_parameters", "_graphs", "_loss"]
