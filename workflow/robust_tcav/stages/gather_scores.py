"""Gather the scores of all models and classes into the study's tables, and record what they came from."""

import platform
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from robust_tcav.files import read_json, staged, write_json
from robust_tcav.images.selection import Selection
from robust_tcav.models.extraction import Extraction
from robust_tcav.report.record import ModelRecord, Origin
from robust_tcav.scores.columns import SCORE_TABLES
from robust_tcav.scores.comparisons import COMPARISON_COLUMNS, comparison_row
from robust_tcav.scores.predictions import class_row
from robust_tcav.scores.verdicts import with_verdicts
from robust_tcav.tables import write_table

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
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    records = {}
    for model, results in models.items():
        extraction = Extraction.model_validate(read_json(results.extraction_file))
        selection = extraction.selection
        records[model] = ModelRecord(
            source=results.source, gradient=results.gradient, model=extraction, photos=selection
        )
        rows["photos"] += ({"model": model} | row for row in _photo_rows(selection))
        if results.similarity_file:
            rows["similarity"] += ({"model": model} | row for row in read_json(results.similarity_file))
        for name, file in results.score_files.items():
            keys, scored = {"model": model, "class": name}, read_json(file)
            answers, label = scored.pop("predictions"), extraction.labels[name]
            counts = class_row(answers, label, extraction.class_names, extraction.card.head)
            rows["classes"].append(keys | counts | {"gradient": results.gradient})
            concepts = {concept: place for place, concept in enumerate([*selection.concepts, *selection.negatives])}
            shares, asked = scored.pop("shares"), {row["concept"] for row in scored["summary"]}
            for concept in filter(asked.__contains__, selection.concepts):
                rows["comparisons"].append(keys | comparison_row(selection, name, concept, shares.get(concept)))
            for table, scored_rows in scored.items():
                rows[table] += (keys | row for row in sorted(scored_rows, key=lambda row: concepts[row["concept"]]))
    tables = {name: pd.DataFrame(rows[name], columns=columns) for name, columns in COLUMNS.items()}
    tables["summary"] = with_verdicts(tables["summary"])
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    record = Origin(permutations=permutations, versions=versions, models=records)
    with staged(output) as folder:
        write_json(folder / "record.json", record)
        for name, table in tables.items():
            write_table(table, folder / f"{name}.csv")


def _photo_rows(selection: Selection) -> Iterator[dict[str, Any]]:
    for role, name, size, index, photos in selection.photo_sets():
        keys = {"role": role, "set": name, "negative_size": size, "negative_set": index}
        for photo, file in sorted(photos.files.items(), key=lambda item: item[1]):
            yield keys | {"file": file, "sha256": photo}
