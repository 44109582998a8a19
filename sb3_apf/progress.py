"""Progress bars and notes, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, emoji=False)
SECONDS_BETWEEN_LINES = 30
SECONDS_OF_SPEED = 1800  # that the time left is estimated from: a study hears from its runs only in bursts


@contextmanager
def progress_bar(title: str, total: int, start: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Yield `update(done, note)`. It draws a bar in a terminal, and writes an occasional line to a log file."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=None),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        refresh_per_second=2,
        speed_estimate_period=SECONDS_OF_SPEED,
        disable=not console.is_terminal,
    )
    task = bar.add_task(title, total=total, completed=start, note="")
    next_line = time.monotonic()

    def update(done: int, note: str) -> None:
        nonlocal next_line
        bar.update(task, completed=min(done, total), note=note)
        if bar.disable and time.monotonic() >= next_line:
            next_line = time.monotonic() + SECONDS_BETWEEN_LINES
            left = bar.tasks[0].time_remaining
            remaining = f", {timedelta(seconds=left)} left" if left else ""
            console.print(f"{title}: {done:,}/{total:,}{remaining}  {note}".rstrip())

    with bar:
        yield update
