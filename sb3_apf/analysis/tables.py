"""Tables as text, CSV and LaTeX. Names stay text in each."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sb3_apf.storage import replacing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*-"}  # harmless in braces, after \\ or beside each other
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if np.isnan(value):
        return "n/a"
    if np.isinf(value):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" if abs(value) >= 100 else f"{value:.3g}"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = table.map(
        lambda value: f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
    )
    with replacing(path) as partial:
        guarded.to_csv(partial, index=False)


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the booktabs package."""

    def line(cells: Any) -> str:
        return (
            " & ".join(cell.translate(LATEX) if isinstance(cell, str) else cell_text(cell) for cell in cells) + r" \\"
        )

    alignment = "".join("r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes)
    body = [line(table.columns), r"\midrule", *map(line, table.itertuples(index=False))]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *body, r"\bottomrule", r"\end{tabular}", ""])
