"""`sb3-apf report`."""

from pathlib import Path
from typing import Any

from sb3_apf.analysis.report import write_report
from sb3_apf.errors import DONE

MOST_NOTES = 10


def run(folder: Path, **options: Any) -> int:
    report = write_report(folder, **options)
    for verdict in report.verdicts:
        print(verdict)
    for note in report.notes[:MOST_NOTES]:
        print(f"Note: {note}")
    if len(report.notes) > MOST_NOTES:
        print(f"The page has {len(report.notes) - MOST_NOTES} more notes.")
    print(f"Report: {report.page}")
    return DONE
