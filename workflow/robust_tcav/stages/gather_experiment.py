"""Gather an experiment's jobs into its tables, and give each photo its file's name."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from robust_tcav.experiments.experiment import NOTES, Row, load_experiment
from robust_tcav.files import read_json, staged, write_json
from robust_tcav.models.extraction import Extraction
from robust_tcav.tables import write_table


class Part(BaseModel):
    files: list[Path]
    model: str | None = None
    extraction_file: Path | None = None


def run(output: Path, name: str, settings: dict[str, Any], parts: list[Part]) -> None:
    experiment = load_experiment(name, settings)
    rows: dict[str, list[Row]] = defaultdict(list)
    for part in parts:
        selection = part.extraction_file and Extraction.model_validate(read_json(part.extraction_file)).selection
        for file in part.files:
            for table, found in read_json(file).items():
                for row in found:
                    if selection and "sha256" in row:
                        row["file"] = selection.file_name(row["sha256"], row["concept"])
                    rows[table].append(row | {"model": part.model})
    tables = {table: pd.DataFrame(rows[table], columns=columns) for table, columns in experiment.tables.items()}
    with staged(output) as folder:
        write_json(folder / "notes.json", list(dict.fromkeys(row["text"] for row in rows[NOTES])))
        for table, frame in experiment.finish(tables).items():
            write_table(frame, folder / f"{table}.csv")
