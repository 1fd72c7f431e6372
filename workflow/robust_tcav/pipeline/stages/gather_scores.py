"""Gather the scores of all models and classes into the study's tables, and record what they came from."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.messages import printable
from robust_tcav.core.tables import NamedRow, write_table
from robust_tcav.images.comparisons import COMPARISON_COLUMNS
from robust_tcav.images.selection import Selection
from robust_tcav.report.record import Origin
from robust_tcav.steps.record import ModelRecord
from robust_tcav.store.required_rows import Manifest
from robust_tcav.tcav.columns import SCORE_TABLES
from robust_tcav.tcav.tables import as_tables, class_rows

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
    rows: list[NamedRow] = []
    records = {}
    for model, results in models.items():
        manifest = Manifest.model_validate(read_json(results.extraction_file))
        record = ModelRecord(
            source=results.source, gradient=results.gradient, model=manifest, photos=manifest.selection
        )
        records[model] = record
        similarities = read_json(results.similarity_file) if results.similarity_file else []
        rows += (("photos", {"model": model} | row) for row in _photo_rows(manifest.selection))
        rows += (("similarity", {"model": model} | row) for row in similarities)
        for name, file in results.score_files.items():
            rows += class_rows(model, record, name, read_json(file))
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    with staged(output) as folder:
        write_json(folder / "record.json", Origin(permutations=permutations, versions=versions, models=records))
        for words in (words for record in records.values() for words in record.photos.words.values()):
            write_json(folder / words.regions.file, words.regions)
        for name, table in as_tables(rows, COLUMNS).items():
            write_table(table, folder / f"{name}.csv")


def _photo_rows(selection: Selection) -> Iterator[dict[str, Any]]:
    for role, name, size, index, photos in selection.photo_sets():
        keys = {"role": role, "set": name, "negative_size": size, "negative_set": index}
        for photo, file in sorted(photos.files.items(), key=lambda item: item[1]):
            yield keys | {"file": printable(file), "sha256": photo}
