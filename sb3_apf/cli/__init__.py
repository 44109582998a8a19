"""The command line: argument parsing and printing only. Nothing heavy is imported until the arguments are good."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from sb3_apf.cli.parser import build_parser
from sb3_apf.errors import FAILED, INTERRUPTED, MISTAKE, RunError, UserError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(build_parser().parse_args(argv))
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # as `python -m` would, so that --gym-packages finds a module in this folder
    try:
        return import_module(f"sb3_apf.cli.{arguments.pop('command')}").run(**arguments)
    except (UserError, RunError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return MISTAKE if isinstance(error, UserError) else FAILED
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return INTERRUPTED
