"""`sb3-apf probe`."""

import math
from pathlib import Path
from typing import Any

from sb3_apf.analysis.tables import write_csv
from sb3_apf.cli.shared import encoder_settings, print_table, use_threads
from sb3_apf.encoders.cache import safe_name
from sb3_apf.errors import DONE, UserError
from sb3_apf.experiments.devices import choose_device
from sb3_apf.experiments.probing import probe_encoders


def run(
    encoder: list[str],
    env: str,
    csv: Path | None = None,
    encoder_kwargs: dict[str, Any] | None = None,
    preset: str | None = None,
    device: str = "auto",
    num_threads: int | None = None,
    **options: Any,
) -> int:
    if csv and (csv.is_dir() or not csv.parent.is_dir()):
        raise UserError(f"Cannot write {csv}: give a file in a folder that exists.")
    use_threads(num_threads)
    names = [name for word in encoder for name in word.split(",")]
    settings = {name: encoder_settings(name, preset, encoder_kwargs) for name in names}
    table = probe_encoders(env, settings, device=str(choose_device(device)), **options).reset_index()
    rows = table.itertuples(index=False)
    print_table(
        list(table), [(name, *("" if math.isnan(f1) else f"{f1:.3f}" for f1 in scores)) for name, *scores in rows]
    )
    csv = csv or Path("logs", "probe", f"{safe_name(env)}.csv")
    csv.parent.mkdir(parents=True, exist_ok=True)
    write_csv(table, csv)
    print(f"Weighted F1 on {env}, also in {csv}. The RAM labels are those of Anand et al. (2019).")
    return DONE
