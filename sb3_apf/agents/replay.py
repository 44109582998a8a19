"""`FrameReplayBuffer`: SB3's replay buffer in an eighth of the memory, with n-step returns and priorities."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.preprocessing import get_obs_shape, is_image_space
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from sb3_apf.agents.observations import SMALL, PlainObservations, SharedFrames
from sb3_apf.agents.priorities import Priorities
from sb3_apf.allocator import keep_freed_memory
from sb3_apf.batches import Batch
from sb3_apf.errors import UserError
from sb3_apf.infos import DEFERRED_SHAPING
from sb3_apf.returns import returns_ahead
from sb3_apf.storage import State

MOST_OWED = 128  # transitions whose shaping may be outstanding
COLUMNS = ("actions", "rewards", "dones", "timeouts")
WHOLE = ""  # the key of an observation that is not a Dict


class FrameReplayBuffer(ReplayBuffer):
    """Stores each frame once and, with the same seed, samples exactly what SB3's buffers would. It takes any space.

    It also lets APF put off encoding until a batch has built up or a transition is sampled.

    :param frame_stack: the frames in an observation. By default that is an image's channels, or a third of them
        if they divide by three. A wrong value costs memory, and never changes a sample.
    :param n_steps: the length of returns. SB3 does not pass its own `n_steps` or `gamma` to a custom buffer.
    :param priority_alpha: above 0, `draw` favours large errors. Only `ExtendedDQN` reports them.
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        device: torch.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        frame_stack: int | None = None,
        n_steps: int = 1,
        gamma: float | None = None,
        priority_alpha: float = 0.0,
    ) -> None:
        if n_steps < 1 or (n_steps > 1 and gamma is None):
            raise UserError("n_steps must be at least 1, and above 1 the replay buffer needs the agent's gamma too.")
        # ReplayBuffer's own constructor would allocate the arrays that this class exists to avoid.
        BaseBuffer.__init__(self, max(buffer_size // n_envs, 1), observation_space, action_space, device, n_envs)
        self.optimize_memory_usage, self.handle_timeout_termination = False, handle_timeout_termination
        self.n_steps, self.gamma = n_steps, gamma
        self._frame_stack, self._priority_alpha = frame_stack, priority_alpha
        keep_freed_memory()
        self.reset()

    def reset(self) -> None:
        super().reset()
        size, space = (self.buffer_size, self.n_envs), self.observation_space
        self._spaces = space.spaces if isinstance(space, spaces.Dict) else {WHOLE: space}
        self._stores = {key: _store_for(part, *size, self._frame_stack) for key, part in self._spaces.items()}
        self.actions = np.zeros((*size, self.action_dim), self._maybe_cast_dtype(self.action_space.dtype))
        self.rewards, self.dones, self.timeouts = (np.zeros(size, np.float32) for _ in range(3))
        self.priorities = Priorities(self.rewards.size, self._priority_alpha) if self._priority_alpha else None
        self._added = 0
        self._previous: dict[str, np.ndarray] = {}
        self._owed: deque[tuple[int, Callable[[], np.ndarray]]] = deque()

    @property
    def nbytes(self) -> int:
        return sum(store.nbytes for store in self._stores.values()) + sum(getattr(self, c).nbytes for c in COLUMNS)

    def add(
        self,
        obs: Batch,
        next_obs: Batch,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        self._settle(self._added - min(MOST_OWED // self.n_envs, self.buffer_size))
        before, after = self._parts(obs), self._parts(next_obs)
        follows = np.full(self.n_envs, bool(self._previous))
        for key, previous in self._previous.items():
            follows &= (before[key] == previous).reshape(self.n_envs, -1).all(1)
        if self._added and not follows.all():
            # After a reset from outside, as by a second learn(), an n-step return must not run on into the new episode.
            cut = ~follows & (self.dones[self.pos - 1] == 0)
            self.dones[self.pos - 1, cut] = self.timeouts[self.pos - 1, cut] = 1
        for key, store in self._stores.items():
            store.add(self._added, before[key], after[key], follows)
        self._previous = after
        self.actions[self.pos] = action.reshape(self.n_envs, self.action_dim)
        self.rewards[self.pos], self.dones[self.pos] = reward, done
        self.timeouts[self.pos] = [
            self.handle_timeout_termination and i.get("TimeLimit.truncated", False) for i in infos
        ]
        if infos and DEFERRED_SHAPING in infos[0]:
            self._owed.append((self._added, infos[0][DEFERRED_SHAPING]))
        if self.priorities:
            self.priorities.insert(self.pos * self.n_envs + np.arange(self.n_envs))
        self._count(self._added + 1)

    def add_deferred_shaping(self) -> None:
        self._settle(self._added)

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> Any:
        if self.priorities:
            raise UserError("This agent cannot update priorities. Use ExtendedDQN(prioritized_replay=True).")
        return self.transitions(self.draw(batch_size)[0], env)

    def draw(self, batch_size: int, beta: float = 1.0) -> tuple[np.ndarray, np.ndarray | None]:
        """Slots (position × n_envs + env), and their importance weights if sampling is prioritised."""
        if self.priorities:
            return self.priorities.sample(batch_size, beta)
        positions = np.random.randint(0, self.size(), size=batch_size)
        return positions * self.n_envs + np.random.randint(0, self.n_envs, size=batch_size), None

    def transitions(self, slots: np.ndarray, env: VecNormalize | None = None) -> Any:
        positions, envs = np.divmod(slots, self.n_envs)
        first = last = self._added - 1 - (self._added - 1 - positions) % self.buffer_size
        self._settle(first.max() + self.n_steps - 1)
        discounts = None
        if self.n_steps == 1:
            rewards = self._normalize_reward(self.rewards[positions, envs][:, None], env)
        else:
            last, rewards, discounts = self._n_step_returns(first, envs, env)
            positions = last % self.buffer_size
        before = self._batch({key: store.before(first, envs) for key, store in self._stores.items()}, env)
        after = self._batch({key: store.after(last, envs) for key, store in self._stores.items()}, env)
        terminal = self.dones[positions, envs] * (1 - self.timeouts[positions, envs])
        kind = DictReplayBufferSamples if isinstance(before, dict) else ReplayBufferSamples
        return kind(
            before,
            self._tensor(self.actions[first % self.buffer_size, envs]),
            after,
            self._tensor(terminal[:, None]),
            self._tensor(rewards),
            None if discounts is None else self._tensor(discounts),
        )

    def get_state(self) -> State:
        self.add_deferred_shaping()
        return {column: getattr(self, column) for column in COLUMNS} | {
            "added": self._added,
            "previous": self._previous,
            "observations": {key: store.get_state(self._added) for key, store in self._stores.items()},
            "priorities": self.priorities.get_state() if self.priorities else None,
        }

    def set_state(self, state: State) -> None:
        for column in COLUMNS:
            setattr(self, column, state[column])
        for key, store in self._stores.items():
            store.set_state(state["observations"][key])
        if self.priorities:
            self.priorities.set_state(state["priorities"])
        self._previous = state["previous"]
        self._count(state["added"])

    def __getstate__(self) -> dict[str, Any]:
        self.add_deferred_shaping()  # for SB3's save_replay_buffer
        return vars(self)

    def _settle(self, last_row: int) -> None:
        """Add the terms up to that row and no further, so that the frames after it can go on waiting for a batch."""
        while self._owed and self._owed[0][0] <= last_row:
            row, term = self._owed.popleft()
            self.rewards[row % self.buffer_size] += term()

    def _count(self, added: int) -> None:
        self._added, self.pos, self.full = added, added % self.buffer_size, added >= self.buffer_size

    def _n_step_returns(self, first: np.ndarray, envs: np.ndarray, env: VecNormalize | None) -> tuple[np.ndarray, ...]:
        """The last row of each return, its discounted sum (n, 1), and the discount of what follows it (n, 1)."""
        rows = first[:, None] + np.arange(self.n_steps)
        cells = rows % self.buffer_size, envs[:, None]
        stops = (self.dones[cells] > 0) | (rows >= self._added - 1)
        assert self.gamma is not None
        returns, lengths = returns_ahead(self._normalize_reward(self.rewards[cells], env), stops, self.gamma)
        return first + lengths - 1, *np.array([returns, self.gamma**lengths], np.float32)[..., None]

    def _parts(self, batch: Batch) -> dict[str, np.ndarray]:
        """Contiguous copies, by key."""
        parts = batch if isinstance(batch, dict) else {WHOLE: batch}
        return {
            key: np.array(parts[key], order="C").reshape(self.n_envs, *store.shape)
            for key, store in self._stores.items()
        }

    def _batch(self, parts: dict[str, np.ndarray], env: VecNormalize | None) -> Batch:
        batch = self._normalize_obs(parts.get(WHOLE, parts), env)
        return (
            {key: self._tensor(part) for key, part in batch.items()} if isinstance(batch, dict) else self._tensor(batch)
        )

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)


def _store_for(space: spaces.Space, rows: int, n_envs: int, depth: int | None) -> PlainObservations | SharedFrames:
    shape, dtype = get_obs_shape(space), np.dtype(space.dtype)
    assert isinstance(shape, tuple)
    if np.prod(shape) * dtype.itemsize <= SMALL:
        return PlainObservations(rows, n_envs, shape, dtype)
    if is_image_space(space):
        depth = depth or (shape[0] // 3 if shape[0] % 3 == 0 else shape[0])
    elif len(shape) > 1:  # SB3 stacks these along their last axis
        depth = 1
    return SharedFrames(rows, n_envs, shape, dtype, depth if depth and shape[0] % depth == 0 else 1)
