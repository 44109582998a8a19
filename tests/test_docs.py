"""The Python examples of the README and the docs, run as they are written but for their budgets."""

import re

import pytest
from helpers import ROOT, TINY, train
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_apf.encoders.frozen import Budget

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S) for page in PAGES}


@pytest.mark.filterwarnings("ignore::sb3_apf.shaping.callback.NeverShapedWarning")
@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page, monkeypatch):
    setup, parse = BaseAlgorithm._setup_learn, Budget.parse
    monkeypatch.setattr(BaseAlgorithm, "_setup_learn", lambda self, steps, *args: setup(self, min(steps, 300), *args))
    monkeypatch.setattr(Budget, "parse", lambda values, owner: parse({**values, **TINY}, owner))
    if "logs/" in "".join(EXAMPLES[page]):
        train("--algo dqn --env CartPole-v1 -n 100")
    names = {"__name__": __name__}
    for block in EXAMPLES[page]:  # a later example may use an earlier one's names
        exec(compile(block, page, "exec"), names)  # noqa: S102
    assert all(value.num_timesteps > 0 for value in names.values() if isinstance(value, BaseAlgorithm))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
