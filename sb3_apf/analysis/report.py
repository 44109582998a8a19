"""`sb3-apf report`: one self-contained page, with its figures and tables also as files."""

import base64
import warnings
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from sb3_apf.analysis import figures, findings
from sb3_apf.analysis.collection import collect
from sb3_apf.analysis.diagnostics import gather_diagnostics
from sb3_apf.analysis.results import Results
from sb3_apf.analysis.style import styled
from sb3_apf.analysis.tables import cell_text, to_latex, write_csv
from sb3_apf.errors import unknown
from sb3_apf.storage import write_text

PAGE, FILES = "report.html", "report"
DPI = 130


@dataclass(frozen=True)
class Report:
    page: Path
    verdicts: list[findings.Verdict]
    notes: list[str]


@styled
def write_report(root: Path, baseline: str | None = None, per_episode: bool = False) -> Report:
    """Write `report.html` into `root`, and the figures and tables into `root/report/`.

    :param baseline: compare every other method with this one, in place of the study's comparisons
    :param per_episode: add the test of APF+ that pools episodes, labelled as invalid
    """
    found = collect(root)
    if baseline is not None:
        methods = list(dict.fromkeys(run.method for run in found.runs))
        if baseline not in methods:
            raise unknown("method", baseline, methods)
        found.comparisons = [(baseline, method) for method in methods if method != baseline]
    results = Results(found)
    verdicts, diagnostics = findings.verdicts(results), gather_diagnostics(results)
    tables = {
        "improvement": findings.verdict_table(verdicts),
        "aggregate": findings.aggregate_table(results),
        "scores": findings.score_table(results),
        "steps_to_baseline": findings.speed_table(results),
        "diagnostics": diagnostics.table,
    }
    tables["period_counts"], tables["period_tests"] = findings.period_tables(results)
    invalid = findings.period_tables(results, per_episode=True) if per_episode else (pd.DataFrame(), pd.DataFrame())
    tables["invalid_per_episode_counts"], tables["invalid_per_episode_tests"] = invalid
    pooled = not tables["aggregate"].empty
    drawn = {
        "curves": figures.learning_curves(results),
        "aggregate": figures.aggregates(results, tables["aggregate"]) if pooled else None,
        "improvement": figures.improvements(results, tables["improvement"]) if verdicts else None,
        "profiles": figures.profiles(results) if pooled else None,
        "diagnostics": figures.shaping_diagnostics(results, diagnostics) if diagnostics.curves else None,
    }
    (folder := root / FILES).mkdir(exist_ok=True)
    for name, table in tables.items():
        _save_table(table, folder / name)
    notes = results.notes + diagnostics.notes
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    page = environment.from_string(files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")).render(
        title=root.resolve().name,
        results=results,
        runs=len(found.runs),
        verdicts=verdicts,
        notes=notes,
        tables=tables,
        images={name: _save_figure(figure, folder / name) for name, figure in drawn.items()},
        cell_text=cell_text,
    )
    write_text(root / PAGE, page)
    return Report(root / PAGE, verdicts, notes)


def _save_table(table: pd.DataFrame, stem: Path) -> None:
    if table.empty:
        return _remove(stem, ".csv", ".tex")
    write_csv(table, stem.with_suffix(".csv"))
    write_text(stem.with_suffix(".tex"), to_latex(table))


def _save_figure(figure: Figure | None, stem: Path) -> str | None:
    """Returns the PNG in base 64."""
    if figure is None:
        _remove(stem, ".png", ".pdf")
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(stem.with_suffix(".png"), dpi=DPI)
        figure.set_layout_engine("none")  # keep the layout just found, which takes as long as drawing
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    return base64.b64encode(stem.with_suffix(".png").read_bytes()).decode()


def _remove(stem: Path, *suffixes: str) -> None:
    """What an earlier report wrote, and this one does not, would pass for current."""
    for suffix in suffixes:
        stem.with_suffix(suffix).unlink(missing_ok=True)
