"""Running ViZDoom's engine, a child process, so that it leaves no files and no process behind."""

import os
import signal
import subprocess
import sys
import tempfile
import weakref
from typing import Any

import psutil

# Waits until its input closes, which happens however its parent ends, then clears up after the engine.
_WATCHDOG = """
import contextlib, os, shutil, signal, sys
if sys.stdin.read() != "stopped":
    for pid in sys.argv[2:]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class Engine:
    """Starts the engine of a configured `DoomGame` in a temporary folder. `stop()` ends it."""

    def __init__(self, game: Any) -> None:
        folder, working_folder = tempfile.mkdtemp(prefix="sb3-apf-doom-"), os.getcwd()
        others = set(psutil.Process().children())
        # The engine inherits this mask. Ctrl-C reaches the whole process group, and it must live until we have saved.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            os.chdir(folder)
            game.init()
            pids = [str(child.pid) for child in set(psutil.Process().children()) - others]
            watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WATCHDOG, folder, *pids],
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
        finally:
            os.chdir(working_folder)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.stop = weakref.finalize(self, _stop, game, watchdog)


def _stop(game: Any, watchdog: subprocess.Popen[bytes]) -> None:
    game.close()
    watchdog.communicate(b"stopped")
