"""Gather the scores of all models and classes into the study's tables, and record what they came from."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.tables import write_table
from robust_tcav.inputs.comparisons import COMPARISON_COLUMNS, comparison_row
from robust_tcav.inputs.selection import Selection
from robust_tcav.report.record import ModelRecord, Origin
from robust_tcav.scores.columns import SCORE_TABLES, Row
from robust_tcav.scores.predictions import class_row
from robust_tcav.scores.significance import with_verdicts
from robust_tcav.store.required_rows import Receipt

COLUMNS = SCORE_TABLES | {
    "photos": ["model", "role", "set", "negative_size", "negative_set", "file", "sha256"],
    "similarity": ["model", "concept", "other", "layer", "cosine", "shared_photos"],
    "comparisons": COMPARISON_COLUMNS,
}
LIBRARIES = ("numpy", "scipy", "scikit-learn", "h5py", "pandas", "matplotlib", "seaborn")


class ModelResults(BaseModel):
    source: str
    gradient: str
    extraction_file: Path
    score_files: dict[str, Path]  # by class
    similarity_file: Path | None  # none with a single concept


def run(output: Path, models: dict[str, ModelResults], permutations: int) -> None:
    rows: list[tuple[str, Row]] = []
    records = {}
    for model, results in models.items():
        receipt = Receipt.model_validate(read_json(results.extraction_file))
        record = ModelRecord(source=results.source, gradient=results.gradient, model=receipt, photos=receipt.selection)
        records[model], similarities = record, read_json(results.similarity_file) if results.similarity_file else []
        rows += (("photos", {"model": model} | row) for row in _photo_rows(receipt.selection))
        rows += (("similarity", {"model": model} | row) for row in similarities)
        for name, file in results.score_files.items():
            rows += class_rows(model, record, name, read_json(file))
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    with staged(output) as folder:
        write_json(folder / "record.json", Origin(permutations=permutations, versions=versions, models=records))
        for name, table in as_tables(rows, COLUMNS).items():
            write_table(table, folder / f"{name}.csv")


def class_rows(model: str, record: ModelRecord, name: str, scored: dict[str, Any]) -> Iterator[tuple[str, Row]]:
    """From what `score_class` gave, each row with the name of its table."""
    keys, selection, resolved = {"model": model, "class": name}, record.photos, record.model
    answers = scored.pop("predictions"), scored.pop("only_answer")
    counts = class_row(*answers, resolved.labels[name], resolved.class_names, resolved.info.head)
    yield (
        "classes",
        keys | counts | {"gradient": record.gradient, "without_pixels": selection.classes[name].without_class},
    )
    shares, asked = scored.pop("shares"), {row["concept"] for row in scored["summary"]}
    for concept in filter(asked.__contains__, selection.concepts):
        yield "comparisons", keys | comparison_row(selection, name, concept, shares.get(concept))
    order = {concept: place for place, concept in enumerate([*selection.concepts, *selection.negatives])}
    for table, rows in scored.items():
        yield from ((table, keys | row) for row in sorted(rows, key=lambda row: order[row["concept"]]))


def as_tables(rows: list[tuple[str, Row]], columns: dict[str, list[str]]) -> dict[str, pd.DataFrame]:
    tables = {name: pd.DataFrame([row for of, row in rows if of == name], columns=own) for name, own in columns.items()}
    return tables | {"summary": with_verdicts(tables["summary"])}


def _photo_rows(selection: Selection) -> Iterator[dict[str, Any]]:
    for role, name, size, index, photos in selection.photo_sets():
        keys = {"role": role, "set": name, "negative_size": size, "negative_set": index}
        for photo, file in sorted(photos.files.items(), key=lambda item: item[1]):
            yield keys | {"file": file, "sha256": photo}
