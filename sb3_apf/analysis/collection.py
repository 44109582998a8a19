"""Finding the runs in a folder, and telling which method each belongs to."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from sb3_apf.analysis.run_files import CONFIG, INCIDENTAL, STUDY, SUMMARY, default_baseline, method_name
from sb3_apf.analysis.runs import ATARI_FRAMES_PER_STEP, Games, read_games
from sb3_apf.encoders.discovery import NO_ENCODER
from sb3_apf.errors import UserError
from sb3_apf.storage import check_format


@dataclass(frozen=True)
class Run:
    folder: Path
    method: str
    games: Games
    length: float  #: steps done
    finished: bool
    seed: int | None = None
    baseline: str | None = None
    settings: str = ""  #: runs of one method must agree on this

    @property
    def env(self) -> str:
        return self.games.env


@dataclass
class Collection:
    runs: list[Run] = field(default_factory=list)
    comparisons: list[tuple[str, str]] = field(default_factory=list)  #: (baseline, method)
    notes: list[str] = field(default_factory=list)  #: what a reader must know: runs that are missing, and the like


def collect(root: Path) -> Collection:
    """The runs that `study.json` lists if there is one, and otherwise every folder with a monitor file."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder.")
    folders = sorted({path.parent for path in root.rglob("*monitor.csv")})
    found = _from_study(root, folders) if (root / STUDY).exists() else _from_folders(root, folders)
    if not found.runs:
        raise UserError(" ".join([f"{root} has no run with a finished game in a *monitor.csv file.", *found.notes[:3]]))
    if any(run.games.from_frames for run in found.runs):
        found.notes.append(
            f"Atari logs from plain SB3 or the Zoo count frames. Steps are taken as frames / {ATARI_FRAMES_PER_STEP}."
        )
    return found


def _from_study(root: Path, folders: list[Path]) -> Collection:
    study = json.loads((root / STUDY).read_text(encoding="utf-8"))
    check_format(study["format_version"], root / STUDY)
    found = Collection(comparisons=[(baseline, method) for baseline, method in study["comparisons"]])
    for planned in study["runs"]:
        try:
            found.runs.append(replace(_read_run(root / planned["folder"], root), method=planned["method"]))
        except UserError as error:
            found.notes.append(f"Missing: {planned['method']} on {planned['env']}, seed {planned['seed']}: {error}.")
    if others := set(folders) - {root / planned["folder"] for planned in study["runs"]}:
        found.notes.append(
            f"{len(others)} other run(s) in this folder are left out, as the study no longer has their settings."
        )
    return found


def _from_folders(root: Path, folders: list[Path]) -> Collection:
    found, variants, seen = Collection(), defaultdict[tuple[str, str], list[str]](list), set()
    runs = []
    for folder in folders:
        try:
            runs.append(_read_run(folder, root))
        except UserError as error:
            found.notes.append(f"Left out: {folder.relative_to(root)}: {error}.")
    for run in sorted(
        runs, key=lambda run: (not run.finished, -run.length)
    ):  # of two with one seed, the fuller is kept
        known = variants[run.env, run.method]
        if run.settings not in known:
            known.append(run.settings)
        if number := known.index(run.settings):
            run = replace(run, method=f"{run.method} #{number + 1}")
            found.notes.append(
                f"{run.folder.relative_to(root)} has other settings, so it is shown apart, as {run.method}."
            )
        if run.seed is not None and (run.env, run.method, run.seed) in seen:
            found.notes.append(
                f"Left out: {run.folder.relative_to(root)} repeats seed {run.seed}, so it is no new evidence."
            )
            continue
        seen.add((run.env, run.method, run.seed))
        found.runs.append(run)
    found.runs.sort(key=lambda run: (run.env, run.baseline is not None, run.method, run.folder))
    methods = {run.method for run in found.runs}
    found.comparisons = sorted(
        {(run.baseline, run.method) for run in found.runs if run.baseline and run.baseline in methods}
    )
    return found


def _read_run(folder: Path, root: Path) -> Run:
    games = read_games(folder)
    if not len(games.steps):
        raise UserError("no game has ended")
    config = _read_config(folder / CONFIG)
    if config is None:
        return _foreign_run(folder, root, games)
    summary = folder / SUMMARY
    length = json.loads(summary.read_text(encoding="utf-8"))["steps"] if summary.exists() else games.steps[-1]
    names = config["algo"], config["encoder"], config["features"]
    return Run(
        folder,
        config["method"] or method_name(*names),
        games,
        min(length, config["n_timesteps"]),
        summary.exists(),
        config["seed"],
        default_baseline(*names),
        json.dumps(
            {
                key: value
                for key, value in config.items()
                if key not in {*INCIDENTAL, "seed", "eval_freq", "eval_episodes"}
            },
            sort_keys=True,
        ),
    )


def _read_config(path: Path) -> dict[str, Any] | None:
    try:
        config = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (FileNotFoundError, yaml.YAMLError):
        return None
    if not isinstance(config, dict) or "format_version" not in config:
        return None
    check_format(config["format_version"], path)
    return config


def _foreign_run(folder: Path, root: Path, games: Games) -> Run:
    """The method is the path to the run's parent folder, or else the run's own name without its number."""
    parents = folder.relative_to(root).parent.parts
    method = "/".join(part for part in parents if part != games.env.replace("/", "-"))
    zoo_config = next(folder.glob("*/config.yml"), None)
    if zoo_config is None:
        name = re.sub(r"[_-]?(seed|run)?[_-]?\d+$", "", folder.resolve().name.replace(games.env.replace("/", "-"), ""))
        return Run(
            folder,
            "/".join(filter(None, [method, name.strip("_-")])) or root.resolve().name,
            games,
            games.steps[-1],
            True,
        )
    # The Zoo's files hold Python tags, so they are searched and compared as text, never loaded.
    settings, arguments = (
        path.read_text(encoding="utf-8") if path.exists() else ""
        for path in (zoo_config, zoo_config.with_name("args.yml"))
    )
    seed, encoder = re.search(r"- - seed\s+- (\d+)", arguments), re.search(r"\bencoder: (\S+)", settings)
    algo = folder.resolve().parent.name
    name = (encoder[1] if encoder else "identity") if "APFCallback" in settings else NO_ENCODER
    finished = zoo_config.parent.with_name(f"{zoo_config.parent.name}.zip").exists()
    return Run(
        folder,
        method_name(algo, name, None),
        games,
        games.steps[-1],
        finished,
        int(seed[1]) if seed else None,
        default_baseline(algo, name, None),
        settings,
    )
