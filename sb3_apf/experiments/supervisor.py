"""The callback that looks after a run: logs games, shows progress, evaluates, checkpoints and stops."""

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import current_thread, main_thread

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sb3_apf.analysis.run_files import BEST_MODEL
from sb3_apf.experiments.agent import save_agent
from sb3_apf.experiments.checkpoint import restore_generators, save_checkpoint
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.evaluate import evaluate_live
from sb3_apf.experiments.logs import RunLogs
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.storage import State

SECONDS_BETWEEN_SAVES = 300
SECONDS_BETWEEN_REDRAWS = 0.5
RECENT_GAMES = 100


class Stopped(Exception):
    """Leaves `learn()` once a requested stop has been saved."""


class Supervisor(BaseCallback):
    """Goes last in the list of callbacks. `resumed` is the checkpoint's state, if there is one."""

    def __init__(
        self,
        run: Path,
        config: RunConfig,
        pipeline: Pipeline,
        logs: RunLogs,
        show: Callable[[int, str], None],
        resumed: State | None,
    ) -> None:
        super().__init__()
        self._run, self._config, self._pipeline, self._logs, self._show = run, config, pipeline, logs, show
        self._resumed = resumed
        own = resumed["own"] if resumed else {"recent": [], "best": None, "evaluated_at": 0}
        self.recent: deque[float] = deque(own["recent"], maxlen=RECENT_GAMES)
        self.best: float | None = own["best"]
        self._evaluated_at = own["evaluated_at"]
        self._stop_requested, self._requested_at = False, 0.0

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM ask for a save and a stop. A second Ctrl-C stops at once, without saving."""

        def handle(number: int, _: object) -> None:
            now = time.monotonic()
            # One key press can arrive twice, as under make, so only a later one counts as a second.
            if number == signal.SIGINT and self._stop_requested and now - self._requested_at > 1:
                raise KeyboardInterrupt
            self._stop_requested, self._requested_at = True, now

        numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
        previous = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _on_training_start(self) -> None:
        self._saved_at, self._saved_when = self.model.num_timesteps, time.monotonic()
        self._redraw_when = 0.0

    def _on_rollout_start(self) -> None:
        # Here every transition has been stored and learned from, which is not so in `_on_step`.
        if self._resumed:
            restore_generators(self.model, self._resumed)
            self._resumed = None
        if self._crossed(self._config.eval_freq, self._evaluated_at):
            self._evaluate()
        shaper = self._pipeline.shaping.shaper if self._pipeline.shaping else None
        if (self._stop_requested or self._save_is_due()) and not (shaper and shaper.queue):
            stopping = self._stop_requested
            own = {"recent": list(self.recent), "best": self.best, "evaluated_at": self._evaluated_at}
            save_checkpoint(self._run, self.model, self._pipeline, own | {"logs": self._logs.get_state()})
            self._saved_at, self._saved_when = self.model.num_timesteps, time.monotonic()
            if stopping:
                raise Stopped

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "episode" in info:
                self._logs.monitor.append(
                    info["episode"] | {"t": round(self._logs.seconds, 3), "step": self.num_timesteps}
                )
                self.recent.append(info["episode"]["r"])
        if time.monotonic() >= self._redraw_when:
            self._redraw()
        return True

    def _on_training_end(self) -> None:
        if self._crossed(self._config.eval_freq, self._evaluated_at):
            self._evaluate()
        self._redraw()

    def _crossed(self, interval: int, last: int) -> bool:
        return interval > 0 and self.model.num_timesteps // interval > last // interval

    def _save_is_due(self) -> bool:
        if self._config.save_freq is None:
            return time.monotonic() - self._saved_when > SECONDS_BETWEEN_SAVES
        return self._crossed(self._config.save_freq, self._saved_at)

    def _evaluate(self) -> None:
        self._evaluated_at = self.model.num_timesteps
        if not self.recent:
            return  # the task's episodes may never end
        games = evaluate_live(self._config, self.model, self._pipeline)
        for score, length in zip(games.scores, games.lengths, strict=True):
            self._logs.evaluations.append({"step": self._evaluated_at, "score": score, "length": length})
        mean = float(games.scores.mean())
        self.logger.record("eval/mean_reward", mean)
        self.logger.record("eval/mean_ep_length", games.lengths.mean())
        self.logger.dump(self._evaluated_at)
        if self.best is None or mean > self.best:
            self.best = mean
            save_agent(self.model, self._pipeline, self._run / BEST_MODEL)

    def _redraw(self) -> None:
        self._redraw_when = time.monotonic() + SECONDS_BETWEEN_REDRAWS
        notes = [f"score {np.mean(self.recent):,.1f}" if self.recent else "no game has ended"]
        if self._pipeline.shaping and self._pipeline.shaping.shaper:
            notes.append(f"APF: {self._pipeline.shaping.shaper.potential.status()}")
        self._show(self.model.num_timesteps, "saving, then stopping" if self._stop_requested else ", ".join(notes))
