"""Filming one game, with Φ and the shaping term drawn beside it."""

from collections import deque
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sb3_apf.analysis.run_files import SHAPING
from sb3_apf.envs.sources import SourceReader
from sb3_apf.errors import UserError, require_extra
from sb3_apf.experiments.evaluate import evaluation_seed, load_run, play, saved_file
from sb3_apf.experiments.run_folder import read_config
from sb3_apf.infos import SHAPING as TERM
from sb3_apf.storage import replacing

HEIGHT, PANEL_WIDTH, MARGIN, STEPS_SHOWN, FPS = 432, 480, 14, 200, 15
INK, COLOURS = (40, 40, 40), ((0, 114, 178), (213, 94, 0))


def film(run: Path, path: Path, *, best: bool = False, seed: int | None = None, device: str = "auto") -> float:
    """Write an MP4 file, and return the game's score. The agent acts without Φ, which is only drawn."""
    require_extra("imageio_ffmpeg", "video", "--video")
    import imageio_ffmpeg

    if path.suffix != ".mp4" or not path.parent.is_dir():
        raise UserError(f"Cannot write the video to {path}: it must end in .mp4, in a folder that exists.")
    config = read_config(run)
    model, pipeline = load_run(run, best=best, seed=seed, device=device, with_shaping=True)
    with closing(pipeline), replacing(path) as partial:
        try:
            screen = SourceReader(pipeline.base, "frame", "video")
        except UserError:
            raise UserError(
                f"{config.env} cannot be filmed: it has no image observations and no rgb_array rendering."
            ) from None
        traces: dict[str, deque[float]] = {}
        if shaping := pipeline.shaping:
            shaping.load_shaping(saved_file(run, SHAPING))
            shaping.attach(model.gamma)  # type: ignore[attr-defined]
            traces = {name: deque(maxlen=STEPS_SHOWN) for name in ("potential", "shaping term")}
        rows, columns = screen.shape()[:2]
        width = round(HEIGHT * columns / rows / 16) * 16
        writer = imageio_ffmpeg.write_frames(partial, (width + PANEL_WIDTH * bool(traces), HEIGHT), fps=FPS, quality=7)
        writer.send(None)

        def each_step(step: dict[str, Any], _: object) -> None:
            frame = screen.final([0], step["infos"]) if step["done"] else screen.current(None)
            picture = cv2.resize(frame[0], (width, HEIGHT), interpolation=cv2.INTER_NEAREST)
            if shaping and shaping.shaper:
                if not traces["potential"] or not step["done"]:
                    traces["potential"].append(float(shaping.shaper.current_potential()[0]))
                else:  # the shaper has moved on to the next episode
                    traces["potential"].append(traces["potential"][-1])
                traces["shaping term"].append(step["info"][TERM])
                picture = np.hstack([picture, draw_panel(traces)])
            writer.send(np.ascontiguousarray(picture))

        with closing(writer):
            return float(play(config, model, pipeline, 1, evaluation_seed(config, seed), each_step).scores[0])


def draw_panel(traces: dict[str, deque[float]]) -> np.ndarray:
    """A chart of the recent values of each trace, one above the other."""
    panel = np.full((HEIGHT, PANEL_WIDTH, 3), 255, np.uint8)
    for chart, (name, trace), colour in zip(np.split(panel, len(traces)), traces.items(), COLOURS, strict=True):
        values, top, bottom = np.array(trace), 44, len(chart) - 26
        low, high = values.min(), values.max()
        y = bottom - (values - low) / (high - low or 1) * (bottom - top)
        x = MARGIN + np.arange(len(values)) * (PANEL_WIDTH - 2 * MARGIN) / STEPS_SHOWN
        cv2.rectangle(chart, (MARGIN, top - 4), (PANEL_WIDTH - MARGIN, bottom + 4), (210, 210, 210))
        cv2.polylines(chart, [np.column_stack([x, y]).round().astype(np.int32)], False, colour, 2, cv2.LINE_AA)
        cv2.putText(
            chart, f"{name}  {values[-1]:+.4f}", (MARGIN, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA
        )
        caption = f"last {len(values)} steps, from {low:+.4f} to {high:+.4f}"
        cv2.putText(chart, caption, (MARGIN, bottom + 20), cv2.FONT_HERSHEY_SIMPLEX, 0.4, INK, 1, cv2.LINE_AA)
    return panel
