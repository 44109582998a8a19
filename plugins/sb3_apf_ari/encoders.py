"""The `ari` and `ram` encoders. docs/encoders.md lists where our labels differ from the published ones."""

import json
from importlib.resources import files

import numpy as np

from sb3_apf.plugin import Context, UserError, unknown

GAMES = json.loads(files("sb3_apf_ari").joinpath("labels.json").read_text(encoding="utf-8"))


class WholeRAM:
    dim = 128

    def __init__(self, context: Context) -> None:
        pass

    def encode(self, ram: np.ndarray) -> np.ndarray:
        return ram


class LabelledRAM:
    """`labels` is `paper` (the subset that APF+ used, or all if it used none), `all`, or names."""

    def __init__(self, context: Context, labels: str | list[str] = "paper") -> None:
        if context.game not in GAMES:
            raise UserError(
                f"{context.game} has no RAM labels: try the encoder 'ram'. Labelled games: {', '.join(GAMES)}."
            )
        game = GAMES[context.game]
        addresses = game["addresses"]
        if isinstance(labels, str):
            groups = {"all": list(addresses), "paper": game["paper_subset"] or list(addresses)}
            labels = groups.get(labels) or [name.strip() for name in labels.split(",")]
        if not isinstance(labels, list | tuple) or not labels:
            raise UserError(f"labels must be 'paper', 'all' or a list of names, not {labels!r}.")
        for name in labels:
            if name not in addresses:
                raise unknown(f"{context.game} label", name, addresses)
        self.labels, self.dim = list(labels), len(labels)
        self._addresses = [addresses[name] for name in labels]
        # In Tennis the bytes belong to the ends of the court, and one byte says who is at which.
        swap = game.get("swap", {"when": None, "pairs": []})
        partner = {a: b for pair in swap["pairs"] for a, b in (pair, pair[::-1])}
        self._swap_when, self._swapped = swap["when"], [partner.get(address, address) for address in self._addresses]

    def encode(self, ram: np.ndarray) -> np.ndarray:
        if self._swap_when is None:
            return ram[:, self._addresses]
        return np.where(ram[:, [self._swap_when]] != 0, ram[:, self._swapped], ram[:, self._addresses])
