"""Gather the layer tests and pixel tests of all models into the study's tables."""

from pathlib import Path

from pydantic import BaseModel

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.tables import Row, write_table
from robust_tcav.reliance.columns import EXAMPLES, PART_KINDS
from robust_tcav.reliance.tables import examples_in, reliance_tables, with_keys


class PartFile(BaseModel):
    """What one part of a model's tests is about."""

    kind: str  # one of PART_KINDS
    name: str  # of the class
    concept: str
    file: str


class ModelResults(BaseModel):
    test_file: Path
    parts: list[PartFile]


def run(output: Path, models: dict[str, ModelResults], tables: list[str]) -> None:
    rows: dict[str, list[Row]] = {kind: [] for kind in PART_KINDS}
    for model, results in models.items():
        by_file = read_json(results.test_file)
        for part in results.parts:
            rows[part.kind] += with_keys(by_file[part.file], model, part.name, part.concept)
    with staged(output) as folder:
        write_json(folder / EXAMPLES, examples_in(rows))
        for name, table in reliance_tables(rows).items():
            if name in tables:
                write_table(table, folder / f"{name}.csv")
