"""Every command's flags. One that is left out is absent from the result, so that each default is written once."""

import argparse
import difflib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from sb3_apf.experiments.expressions import flag_value


class Parser(argparse.ArgumentParser):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, **kwargs)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        parsed, extra = super().parse_known_args(args, namespace)
        if extra:
            flags = [flag for action in self._actions for flag in action.option_strings]
            nearest = difflib.get_close_matches(extra[0].partition("=")[0], flags, n=1)
            self.error(f"no argument {extra[0]!r}" + (f". Did you mean {nearest[0]}?" if nearest else ""))
        return parsed, extra

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}\nSee {self.prog} --help.\n")


class Pairs(argparse.Action):
    """KEY:VALUE words as a dict."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: Any = None
    ) -> None:
        pairs = vars(namespace).setdefault(self.dest, {})
        for word in values:
            key, colon, value = word.partition(":")
            if not (key and colon and value):
                parser.error(f"{flag} takes KEY:VALUE with no spaces, not {word!r}")
            pairs[key] = flag_value(value)


def whole(least: int | None = None) -> Callable[[str], int]:
    """A whole number, which may be written 1e6 or 1_000_000."""

    def number(text: str) -> int:
        value = float(text)
        if not value.is_integer() or (least is not None and value < least):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number{f' of at least {least}' if least is not None else ''}"
            )
        return int(value)

    return number


def build_parser() -> Parser:
    parser = Parser(prog="sb3-apf", description="Learned reward shaping for Stable-Baselines3 agents.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add, summary in {
        _train: "Train an agent, or resume a run",
        _pretrain: "Fit an encoder, cache it and draw what it learned",
        _plugins: "List the installed encoders",
        _probe: "Measure how much of a game's state encoders keep",
        _evaluate: "Score a saved agent, and film it",
        _sweep: "Run a study: environments × methods × seeds",
        _report: "Write curves, tables and tests for many runs",
    }.items():
        add(commands.add_parser(add.__name__.lstrip("_"), help=summary, description=f"{summary}."))
    return parser


def _pairs(parser: Any, *flags: str, help: str) -> None:
    parser.add_argument(*flags, action=Pairs, nargs="+", metavar="KEY:VALUE", help=help)


def _machine(parser: Any) -> None:
    parser.add_argument("--device", help="auto (the default), cpu, cuda or cuda:N")
    parser.add_argument("--num-threads", type=whole(), metavar="N", help="torch's threads (default: chosen to suit)")


def _encoder_settings(parser: Any) -> None:
    _pairs(parser, "--encoder-kwargs", help="the encoder's settings, such as seed, frames and updates")
    parser.add_argument("--preset", choices=["paper"], help="use the paper's method and settings")


def _environment_settings(parser: Any) -> None:
    _pairs(parser, "--env-kwargs", help="arguments of gymnasium.make")
    parser.add_argument("--gym-packages", nargs="+", metavar="MODULE", help="modules that register your environments")


def _train(parser: Parser) -> None:
    what = parser.add_argument_group("what to train")
    what.add_argument(
        "--algo", help="a2c, crossq, ddpg, dqn, ppo, ppo_lstm, ppo_mask, qrdqn, rbqn, sac, td3, tqc or trpo"
    )
    what.add_argument("--env", help="a Gymnasium id, such as ALE/Qbert-v5")
    what.add_argument("--encoder", help="what Φ sees (default: identity); none trains the bare agent")
    what.add_argument("--features", metavar="ENCODER", help="give the agent this encoder's output as its observation")
    what.add_argument("-n", "--n-timesteps", type=whole(), metavar="N", help="steps in all (default: the Zoo file's)")
    what.add_argument("--seed", type=whole(), help="default: drawn at random, and recorded")
    what.add_argument("--resume", type=Path, metavar="RUN", help="carry this run folder on to its original total")
    settings = parser.add_argument_group("settings")
    settings.add_argument(
        "-conf", "--conf-file", type=Path, metavar="FILE", help="an RL Zoo YAML file to use in place of ours"
    )
    _pairs(settings, "-params", "--hyperparams", help="override keys of the Zoo file")
    _pairs(settings, "--apf", help="the shaping's settings, such as scale:0.3 or preset:paper")
    _encoder_settings(settings)
    _pairs(settings, "--features-kwargs", help="the feature encoder's settings")
    _environment_settings(settings)
    output = parser.add_argument_group("output")
    output.add_argument("-f", "--log-folder", type=Path, metavar="FOLDER", help="where run folders go (default: logs)")
    output.add_argument("-tb", "--tensorboard-log", metavar="FOLDER", help="also log to TensorBoard")
    output.add_argument(
        "--eval-freq", type=whole(), metavar="N", help="steps between evaluations (default: 25000; -1: never)"
    )
    output.add_argument("--eval-episodes", type=whole(1), metavar="N", help="games in each evaluation (default: 5)")
    output.add_argument(
        "--save-freq",
        type=whole(),
        metavar="N",
        help="steps between checkpoints (default: every 5 minutes; -1: only when stopped)",
    )
    output.add_argument("-P", "--progress", action="store_true", help="show progress, which is always on")
    machine = parser.add_argument_group("machine")
    _machine(machine)
    machine.add_argument(
        "--vec-env", choices=["dummy", "subproc"], help="environments in this process (the default) or in workers"
    )


def _pretrain(parser: Parser) -> None:
    parser.add_argument("--encoder", required=True)
    parser.add_argument("--env", required=True)
    _encoder_settings(parser)
    _environment_settings(parser)
    _machine(parser)


def _plugins(parser: Parser) -> None:
    pass


def _probe(parser: Parser) -> None:
    parser.add_argument("--encoder", required=True, nargs="+", action="extend", help="one or more")
    parser.add_argument("--env", required=True, help="one of the 24 Atari games with RAM labels")
    parser.add_argument("--steps", type=whole(1), metavar="N", help="steps of random play (default: 50000)")
    parser.add_argument("--seed", type=whole(0), help="of that play and of the probe (default: 0)")
    parser.add_argument(
        "--fit",
        choices=["standardised", "published"],
        help="of the classifiers: on standardised embeddings (the default), or as Anand et al. did",
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="default: logs/probe/ENV.csv")
    _encoder_settings(parser)
    _machine(parser)


def _evaluate(parser: Parser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("--episodes", "--eval-episodes", type=whole(1), metavar="N", help="whole games (default: 20)")
    parser.add_argument("--best", action="store_true", help="take the model that evaluated best, not the last")
    parser.add_argument(
        "--video", nargs="?", const=True, type=Path, metavar="FILE", help="film a game (default: RUN/video.mp4)"
    )
    parser.add_argument("--seed", type=whole(0), help="default: fixed for each run, and apart from training's")
    _machine(parser)


def _sweep(parser: Parser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.yml", help="a study file, or the name of one that we ship")
    parser.add_argument("-f", "--log-folder", type=Path, metavar="FOLDER", help="default: logs/STUDY")
    parser.add_argument(
        "--workers", type=whole(1), metavar="N", help="runs at once (default: as many as cores and memory allow)"
    )
    parser.add_argument("--dry-run", action="store_true", help="check the study and list its runs")


def _report(parser: Parser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="holds runs from sb3-apf, plain SB3 or the RL Zoo")
    parser.add_argument("--baseline", metavar="METHOD", help="compare every other method with this one")
    parser.add_argument(
        "--per-episode", action="store_true", help="add the paper's test over episodes, which is not valid"
    )
