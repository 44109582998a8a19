"""`sb3-apf plugins`."""

import sys
from collections import Counter

from sb3_apf.cli.shared import print_table
from sb3_apf.encoders.discovery import catalogue
from sb3_apf.errors import DONE

PRETRAINING = {True: "needed", False: "no", None: "not declared"}


def run() -> int:
    found = catalogue()
    print_table(
        ["encoder", "distribution", "source", "pretraining", "description"],
        [
            (e.spec.name, e.distribution, e.spec.source, PRETRAINING[e.learns], e.spec.description)
            for e in found.encoders
        ],
    )
    clashes = [name for name, count in Counter(e.spec.name for e in found.encoders).items() if count > 1]
    for problem in [
        *found.failures,
        *(f"The name {name!r} is claimed twice, so it cannot be used." for name in clashes),
    ]:
        print(problem, file=sys.stderr)
    return DONE
