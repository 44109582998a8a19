"""`sb3-apf train`, for a clone. It uses the clone's .venv if this Python lacks the package."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    if find_spec("sb3_apf") is None:
        python = Path(__file__).absolute().parents[1] / ".venv" / "bin" / "python"
        if not python.exists():
            sys.exit("sb3-apf is not installed. Run `make install` first.")
        os.execv(python, [python, "-m", "sb3_apf", "train", *sys.argv[1:]])

    from sb3_apf.cli import main

    sys.exit(main(["train", *sys.argv[1:]]))
