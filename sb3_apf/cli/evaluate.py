"""`sb3-apf evaluate`."""

from pathlib import Path
from typing import Any

from sb3_apf.analysis.statistics import mean_interval
from sb3_apf.cli.shared import use_threads
from sb3_apf.errors import DONE
from sb3_apf.experiments.evaluate import LONGEST_GAME, evaluate_run
from sb3_apf.experiments.video import film


def run(
    folder: Path, episodes: int = 20, video: Path | bool = False, num_threads: int | None = None, **options: Any
) -> int:
    use_threads(num_threads)
    if video:  # first, since it has more ways to be refused
        path = video if isinstance(video, Path) else folder / "video.mp4"
        print(f"Filmed a game that scored {film(folder, path, **options):,.1f}: {path}")
    games = evaluate_run(folder, episodes, **options)
    score = mean_interval(games.scores)
    interval = f", 95% interval {score.low:,.1f} to {score.high:,.1f}" if episodes > 1 else ""
    print(f"Mean score {score.value:,.1f}{interval}, over {episodes} whole game(s) of this one agent.")
    print(
        f"Lowest {games.scores.min():,.1f}, highest {games.scores.max():,.1f}, "
        f"mean length {games.lengths.mean():,.0f} steps."
    )
    if cut := int((games.lengths == LONGEST_GAME).sum()):
        print(f"{cut} game(s) did not end, and were cut at {LONGEST_GAME:,} steps.")
    return DONE
