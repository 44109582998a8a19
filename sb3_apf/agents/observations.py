"""How a replay buffer keeps observations. Rows are numbered from the first ever added; the latest are kept."""

import numpy as np

from sb3_apf.storage import State

SMALL = 1024  # bytes; for observations up to this size, sharing saves too little to pay for itself


class PlainObservations:
    """Both observations of every transition."""

    def __init__(self, rows: int, n_envs: int, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.shape = shape
        self._pairs = np.zeros((rows, 2, n_envs, *shape), dtype)

    @property
    def nbytes(self) -> int:
        return self._pairs.nbytes

    def add(self, row: int, before: np.ndarray, after: np.ndarray, follows: np.ndarray) -> None:
        slot = self._pairs[row % len(self._pairs)]
        slot[0], slot[1] = before, after

    def before(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        return self._pairs[rows % len(self._pairs), 0, envs]

    def after(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        return self._pairs[rows % len(self._pairs), 1, envs]

    def get_state(self, added: int) -> State:
        return {"pairs": self._pairs[:added]}

    def set_state(self, state: State) -> None:
        self._pairs = refill(self._pairs, state["pairs"])


class SharedFrames:
    """One new frame for each transition, of observations that are `depth` frames joined along their first axis.

    Nothing is assumed: an observation that is not the last one shifted by a frame is kept whole.
    """

    def __init__(self, rows: int, n_envs: int, shape: tuple[int, ...], dtype: np.dtype, depth: int) -> None:
        self.shape, self._depth, self._cut = shape, depth, shape[0] // depth
        ring = rows + depth  # the oldest transition still needs the frames before it
        self._frames = np.zeros((ring, n_envs, self._cut, *shape[1:]), dtype)
        # How many of the frames of a row's first observation are in the ring. The others are in an opening.
        self._ages = np.zeros((ring, n_envs), np.int16)
        self._openings: dict[tuple[int, int], np.ndarray] = {}  # by (row, env), without leading blank frames
        self._irregular: dict[tuple[int, int], np.ndarray] = {}  # second observations that were not a shift

    @property
    def nbytes(self) -> int:
        whole = (*self._openings.values(), *self._irregular.values())
        return self._frames.nbytes + self._ages.nbytes + sum(array.nbytes for array in whole)

    def add(self, row: int, before: np.ndarray, after: np.ndarray, follows: np.ndarray) -> None:
        """`follows` says for each environment whether `before` is the previous row's `after`."""
        ring, cut = len(self._frames), self._cut
        self._frames[row % ring] = after[:, -cut:]
        for env in range(len(before)):
            self._openings.pop((row - ring, env), None)
            self._irregular.pop((row - ring, env), None)
            if follows[env] and (row - 1, env) not in self._irregular:
                self._ages[row % ring, env] = min(self._ages[(row - 1) % ring, env] + 1, self._depth)
            else:
                self._ages[row % ring, env] = 0
                frames = before[env].reshape(self._depth, -1)
                self._openings[row, env] = frames[frames.any(1).argmax() :].astype(self._frames.dtype)
            if not np.array_equal(before[env, cut:], after[env, :-cut]):
                self._irregular[row, env] = after[env].astype(self._frames.dtype)

    def before(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        return self._gather(rows, envs, 0)

    def after(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        observations = self._gather(rows, envs, 1)
        if self._irregular:
            for i, key in enumerate(zip(rows.tolist(), envs.tolist(), strict=True)):
                if key in self._irregular:
                    observations[i] = self._irregular[key]
        return observations

    def get_state(self, added: int) -> State:
        return {
            "frames": self._frames[:added],
            "ages": self._ages,
            "openings": list(self._openings.items()),
            "irregular": list(self._irregular.items()),
        }

    def set_state(self, state: State) -> None:
        self._frames, self._ages = refill(self._frames, state["frames"]), state["ages"]
        self._openings = {(row, env): array for (row, env), array in state["openings"]}
        self._irregular = {(row, env): array for (row, env), array in state["irregular"]}

    def _gather(self, rows: np.ndarray, envs: np.ndarray, shift: int) -> np.ndarray:
        ring, depth = len(self._frames), self._depth
        slots = (rows[:, None] + np.arange(shift - depth, shift)) % ring
        stacks = self._frames[slots, envs[:, None]].reshape(len(rows), depth, -1)
        ages = self._ages[rows % ring, envs]
        for i in np.flatnonzero(ages + shift < depth).tolist():
            missing = depth - shift - int(ages[i])
            known = self._openings[int(rows[i] - ages[i]), int(envs[i])][-missing:]
            stacks[i, : missing - len(known)] = 0
            stacks[i, missing - len(known) : missing] = known
        return stacks.reshape(len(rows), *self.shape)


def refill(empty: np.ndarray, saved: np.ndarray) -> np.ndarray:
    """The array `empty` with its first rows restored. A whole one is adopted, to spare a second copy in memory."""
    if saved.shape == empty.shape:
        return saved
    empty[: len(saved)] = saved
    return empty
