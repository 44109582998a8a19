"""From environment steps to shaping terms: encode, apply Φ, and record the games.

Steps queue up until someone asks for a term. The wrapper may ask at once, or one of our buffers much later, and both
get the same number, because the queue is always emptied before Φ changes.
"""

from dataclasses import dataclass, field

import numpy as np

from sb3_apf.batches import Batch, concatenate
from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.envs.finite import require_finite
from sb3_apf.shaping.maths import shaping_term
from sb3_apf.shaping.potential import Potential
from sb3_apf.shaping.steps import Steps
from sb3_apf.storage import State

QUEUE_ROWS = 64  # frames that wait to be encoded together; four times as many of any smaller input
SIZE_WINDOW = 5_000  # transitions, roughly, over which the sizes of the term and the reward are averaged


@dataclass(slots=True)
class Step:
    """One step of all the environments."""

    reached: Batch  #: the encoder's input now: where an episode ended, the first state of the next one
    rewards: np.ndarray
    dones: np.ndarray
    final: Batch | None = None  #: the last state of each episode that ended
    terminal: np.ndarray | None = None  #: for each of those, false if it was only a time limit
    scores: dict[int, float] = field(default_factory=dict)  #: by environment, for each whole game that ended
    term: np.ndarray | None = None


class Shaper:
    def __init__(self, encoder: FrozenEncoder, potential: Potential, n_envs: int, gamma: float) -> None:
        self.encoder, self.potential, self.gamma = encoder, potential, gamma
        self.queue: list[Step] = []
        self.episodes = 0
        self._n_envs, self._most_queued = n_envs, QUEUE_ROWS * (1 if encoder.source == "frame" else 4)
        self._z = np.zeros((n_envs, encoder.dim), np.float32)
        self._owed = 0  # steps or episodes since the last round of training
        self._sizes = np.zeros(3)  # decaying sums of |term|, |reward| and 1

    def begin(self, inputs: Batch) -> None:
        """Start from these states, and forget the unfinished games."""
        self.flush()
        self._z = self.encoder.encode(inputs)
        self.potential.begin(self._z)

    def push(self, step: Step) -> None:
        self.queue.append(step)
        self.episodes += len(step.scores)
        self._owed += len(step.scores) if self.potential.counts_episodes else self._n_envs
        if len(self.queue) * self._n_envs >= self._most_queued:
            self.flush()

    def term_of(self, step: Step) -> np.ndarray:
        if step.term is None:
            self.flush()
        assert step.term is not None
        return step.term

    def current_potential(self) -> np.ndarray:
        """Φ of the state that each environment is in."""
        self.flush()
        return self.potential(self._z)

    def train_if_due(self) -> bool:
        due = self._owed >= self.potential.settings.train_every
        while self._owed >= self.potential.settings.train_every:
            self._owed -= self.potential.settings.train_every
            self.flush()
            self.potential.train(self.gamma)
        return due

    def flush(self) -> None:
        """Give every queued step its term."""
        if not self.queue:
            return
        steps, self.queue = self.queue, []
        rewards, dones = np.array([step.rewards for step in steps]), np.array([step.dones for step in steps])
        require_finite(rewards, "reward")
        endings = [step for step in steps if step.final is not None]
        inputs = concatenate([step.reached for step in steps] + [step.final for step in endings])
        z = np.concatenate([self._z, self.encoder.encode(inputs)])
        size, phi = rewards.size, self.potential(z)
        after, terminal = np.arange(self._n_envs, self._n_envs + size).reshape(dones.shape), np.zeros_like(dones)
        if endings:
            after[dones] = np.arange(self._n_envs + size, len(z))
            terminal[dones] = np.concatenate([step.terminal for step in endings])
        zeroed = terminal & self.potential.zero_at_termination
        terms = shaping_term(phi[:size].reshape(dones.shape), phi[after], zeroed, self.gamma)
        for step, term in zip(steps, terms, strict=True):
            step.term = term
        self.potential.record(Steps(z, after, rewards, terms, dones, terminal, [step.scores for step in steps]))
        self._z = z[size : size + self._n_envs]
        self._sizes = self._sizes * (1 - 1 / SIZE_WINDOW) ** size + (np.abs(terms).sum(), np.abs(rewards).sum(), size)

    def diagnostics(self) -> dict[str, float | str]:
        """What is logged under `apf/`. Figures that do not exist yet are left out."""
        potential, (term, reward, count) = self.potential, self._sizes.tolist()
        values: dict[str, float | str | None] = {
            "status": potential.status(),
            "active": int(potential.active),
            "episodes": self.episodes,
            "updates": potential.network.updates,
            "loss": potential.loss,
            "separation": potential.separation(),
            "mean_abs_shaping": term / count if count else None,
            "mean_abs_reward": reward / count if count else None,
            "shaping_to_reward": term / reward if reward else None,
        }
        return {key: value for key, value in values.items() if value is not None}

    def get_state(self) -> State:
        self.flush()
        return {
            "settings": self.potential.settings.model_dump(mode="json"),
            "gamma": self.gamma,
            "encoder": self.encoder.get_state(),
            "potential": self.potential.get_state(),
            "z": self._z,
            "episodes": self.episodes,
            "owed": self._owed,
            "sizes": self._sizes,
        }

    def set_state(self, state: State) -> None:
        """The encoder's state is restored apart, since the shaper is built around it."""
        self.potential.set_state(state["potential"])
        self._z, self._sizes = state["z"], state["sizes"]
        self.episodes, self._owed = state["episodes"], state["owed"]
