import shutil
import subprocess
import sys
from pathlib import Path

from helpers import ROOT, SHORT_FLAGS, TINY_FLAGS, finish, start


def test_the_built_package_holds_every_file_and_runs_the_main_job_outside_the_checkout():
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "logs", "example")
    shutil.copytree(ROOT, "source", ignore=junk)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", "./source"], check=True)
    homes = {"sb3_apf": "site/sb3_apf", "plugins": "site", "zoo_configs": "site/sb3_apf_zoo_configs"}
    for folder, home in homes.items():
        wanted = [path.relative_to(f"source/{folder}") for path in Path("source", folder).rglob("*.*")]
        assert [path for path in wanted if not Path(home, path).exists()] == []
    command = f"train --algo dqn --encoder wnet --env ALE/Qbert-v5 -n 120 {SHORT_FLAGS} {TINY_FLAGS}"
    assert "5 updates" in finish(start(f"{command} -params learning_starts:100", ["site"]))
