"""The default Φ: a share of the return still to come, learned from ranked games with extra weight on the best.

While every game has had the same score, they are ranked by how unusual their states are, and Φ points to those.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

from sb3_apf.shaping.history import Games, History, state_bytes, states_within
from sb3_apf.shaping.maths import is_good, typical_size
from sb3_apf.shaping.network import Training
from sb3_apf.shaping.potential import SEPARATION_WINDOW, TIED, Potential
from sb3_apf.shaping.refresh import Refresher
from sb3_apf.shaping.settings import DefaultSettings
from sb3_apf.shaping.steps import Steps
from sb3_apf.storage import State

DRIFT = 0.1  # how far the returns' mean and spread, and the damping, move to each round's
NOVELTY_GAMES = 64  # the latest games, among which the most unusual are good
UNSEEN_RETURN = 0.25  # stands in for the size of returns while every reward has been zero
STATES_OF_A_GAME = 32  # that stand for it, in its novelty and its mean P
STEPS_FOR_ROUGHNESS = 256


@dataclass(frozen=True)
class Units:
    """The network's output P stands for a return of `mean` + `spread` · P, and Φ is `scale` · `damping` of that."""

    mean: float = 0.0
    spread: float = 0.0
    scale: float = 0.0
    of_returns: bool = False  #: or of novelty
    damping: float = 1.0


class DefaultPotential(Potential):
    settings: DefaultSettings
    zero_at_termination = True
    counts_episodes = False

    def __init__(
        self, n_envs: int, dim: int, settings: DefaultSettings, seed: int | None, device: torch.device
    ) -> None:
        training = Training(optimism=settings.optimism, smoothing=settings.smoothing)
        super().__init__(dim, settings, training, seed, device)
        self.history = History(n_envs, dim, settings.memory_mb * 1e6, settings.capacity)
        self.units = Units()
        self._refresher = Refresher(self.history)
        self._replay: ReplayBuffer | None = None
        self._observed = self._judged = 0  # the states and the games that the last round knew
        self._stale_rounds = 0

    @staticmethod
    def bytes_after(steps: int, n_envs: int, dim: int, settings: DefaultSettings) -> float:
        return state_bytes(dim) * min(steps, states_within(settings.memory_mb * 1e6, dim, n_envs))

    @property
    def active(self) -> bool:
        return self.units.spread > 0

    def status(self) -> str:
        if self.active:
            return "active" if self.units.of_returns else "active: scores tie, so by novelty"
        scores = self.history.games().scores
        return self._too_few(self.history.finished) or ("about to train" if len(set(scores)) > 1 else TIED)

    def begin(self, z: np.ndarray) -> None:
        self.history.begin(z)

    def record(self, steps: Steps) -> None:
        self.history.record(steps)

    def train(self, gamma: float) -> None:
        if self._too_few(self.history.finished):
            return
        paced = self.settings.for_agent(on_policy=self._replay is None)
        scale, recent, step_limit = paced.scale, paced.recent, paced.step_limit
        assert scale is not None
        assert recent is not None
        assert step_limit is not None
        games = self.history.games()
        kept = np.count_nonzero(games.ends > (1 - recent) * self.history.rows)
        games = games[-max(int(kept), self.settings.min_episodes) :]
        if len(games) == 0:
            return
        good = self._good(games.scores)
        self._judge_new(games, good)
        # Scores that differed and now tie are those of a solved task, or of lost successes. Φ then stays as it is.
        if good.any():
            self._learn_returns(games, good, gamma, scale, step_limit)
        elif self.settings.novelty and not self.units.of_returns:
            self._learn_novelty(games[-NOVELTY_GAMES:], gamma, scale)

    def serve(self, replay: ReplayBuffer | None) -> None:
        self._replay = replay
        if replay is not None:
            self._refresher.follow(replay)

    def refresh(self, gamma: float) -> None:
        if self._replay is not None:
            transitions = self._stale_rounds * self.settings.train_every * self.settings.refresh
            self._refresher.refresh(self._replay, self, gamma, -(-transitions // self._replay.n_envs))
        self._stale_rounds = 0

    def get_state(self) -> State:
        return super().get_state() | {
            "history": self.history.get_state(),
            "units": astuple(self.units),
            "refresher": self._refresher.get_state(),
            "counts": [self._observed, self._judged, self._stale_rounds],
        }

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.units = Units(*state["units"])
        if self.history.fits(state["history"]):  # with another number of environments, only Φ carries over
            self.history.set_state(state["history"])
            self._refresher.set_state(state["refresher"])
            self._observed, self._judged, self._stale_rounds = state["counts"]

    def _height(self, p: np.ndarray) -> np.ndarray:
        scale = self.units.scale if self.settings.scale is None else self.settings.scale  # it may differ from a save's
        return scale * self.units.damping * (self.units.mean + self.units.spread * p)

    def _good(self, scores: np.ndarray) -> np.ndarray:
        return is_good(scores, self.settings.good_fraction, worst_can_be_good=False)

    def _learn_returns(self, games: Games, good: np.ndarray, gamma: float, scale: float, step_limit: float) -> None:
        self._observe()
        rows, envs, _ = self._draw(games, good, self.settings.good_share)
        typical = typical_size(self.history.read("reward", rows, envs))
        # A rare, large penalty is mostly the price of exploring. In Φ, its noise would drown the ordinary rewards.
        floor = -self.settings.penalty_limit * typical or -np.inf
        returns, reached, discounts = self.history.look_ahead(rows, envs, self.settings.horizon, gamma, floor)
        old = self.units
        if old.of_returns:
            targets = returns + discounts * (old.mean + old.spread * self.network(reached, latest=True))
            mean = old.mean + DRIFT * (targets.mean() - old.mean)
            spread = old.spread + DRIFT * (targets.std() - old.spread)
            self.network.rescale(old.spread / spread, (old.mean - mean) / spread)  # so that Φ does not move with them
        else:  # every state is first given the one value that agrees with itself
            targets = returns + discounts * returns.mean() / max(1 - discounts.mean(), 0.01)
            mean, spread = targets.mean(), targets.std()
        if spread > 0:
            self.units = Units(float(mean), float(spread), scale, of_returns=True, damping=old.damping)
            self._fit(rows, envs, (targets - mean) / spread)
            limit = step_limit * typical * self._rewarded_share(rows, envs)
            self._damp(rows[:STEPS_FOR_ROUGHNESS], envs[:STEPS_FOR_ROUGHNESS], limit)

    def _rewarded_share(self, rows: np.ndarray, envs: np.ndarray) -> float:
        """How many of these steps have a reward, terminations aside.

        It is at least one in a horizon: where rewards are rarer than that, Φ is all that the agent has to go by.
        """
        rewarded = self.history.read("reward", rows, envs)[~self.history.read("terminal", rows, envs)] != 0
        return max(float(rewarded.mean()) if len(rewarded) else 1.0, 1 / self.settings.horizon)

    def _damp(self, rows: np.ndarray, envs: np.ndarray, limit: float) -> None:
        """Shrink Φ while the return that it estimates changes by more than `limit` in the mean step. 0 is no limit."""
        wanted = 1.0
        if limit:
            before, after = (self.history.z(self.history.read(side, rows, envs)) for side in ("before", "after"))
            changes = np.abs(self.network(after) - self.network(before)) * ~self.history.read("terminal", rows, envs)
            wanted = limit / max(self.units.spread * float(changes.mean()), limit)
        self.units = replace(self.units, damping=self.units.damping + DRIFT * (wanted - self.units.damping))

    def _learn_novelty(self, games: Games, gamma: float, scale: float) -> None:
        self._observe()
        good = self._good(self.network.surprise(self.history.z_before(*games.spread(STATES_OF_A_GAME))).mean(1))
        if good.any():
            rows, envs, of_good = self._draw(games, good, 0.5)
            size = np.abs(self.history.look_ahead(rows, envs, self.settings.horizon, gamma)[0]).mean()
            self.units = Units(0.0, float(self.settings.novelty * (size or UNSEEN_RETURN)), scale)
            self._fit(rows, envs, np.where(of_good, 1.0, -1.0))

    def _observe(self) -> None:
        if self._observed < self.history.states:
            for z in self.history.z_since(self._observed):
                self.network.observe(z)
            self.network.settle()
        self._observed = self.history.states

    def _draw(self, games: Games, good: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows and environments of a round's steps, and which of them are from good games."""
        of_good = self._rng.random(self.settings.gradient_steps * self.settings.batch_size) < share
        rows, envs = np.zeros((2, len(of_good)), int)
        for side, chosen in ((good, of_good), (~good, ~of_good)):
            rows[chosen], envs[chosen] = games[side].draw(int(chosen.sum()), self._rng)
        return rows, envs, of_good

    def _fit(self, rows: np.ndarray, envs: np.ndarray, targets: np.ndarray) -> None:
        shape = self.settings.gradient_steps, self.settings.batch_size
        self.loss = self.network.fit(self.history.z_before(rows, envs).reshape(*shape, -1), targets.reshape(shape))
        self._stale_rounds += 1

    def _judge_new(self, games: Games, good: np.ndarray) -> None:
        """For `separation`."""
        new = min(self.history.finished - self._judged, len(games), SEPARATION_WINDOW)
        self._judged = self.history.finished
        if new and self.units.of_returns:
            z = self.history.z_before(*games[-new:].spread(STATES_OF_A_GAME))
            mean_p = self.network(z.reshape(-1, z.shape[2])).reshape(new, -1).mean(1)
            self._unseen.extend(zip(good[-new:].tolist(), mean_p.tolist(), strict=True))
