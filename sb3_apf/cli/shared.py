"""What several commands print or apply in the same way."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def use_threads(count: int | None) -> None:
    if count and count > 0:
        import torch

        torch.set_num_threads(count)


def encoder_settings(name: str, preset: str | None, given: dict[str, Any] | None) -> dict[str, Any]:
    from sb3_apf.encoders.discovery import catalogue

    return catalogue().preset_of(name, preset) | (given or {})
