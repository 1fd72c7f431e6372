"""Gather an experiment's jobs into its tables, with each photo's name and the pictures that they refer to."""

import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.tables import Row, write_table
from robust_tcav.images.components import Component
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.image import ImageCollection
from robust_tcav.images.private_scans import stand_in, stand_in_for_picture
from robust_tcav.images.selection import Selection
from robust_tcav.steps.base import NOTES, Rows
from robust_tcav.steps.pictures import PictureFolder, packed
from robust_tcav.store.required_rows import Manifest
from robust_tcav.study.steps import settings_class


class Part(BaseModel):
    files: list[Path]
    model: str | None = None
    extraction_file: Path | None = None


def run(
    output: Path,
    name: str,
    settings: dict[str, Any],
    parts: list[Part],
    shows_scans: bool,
    copies: dict[str, Path] | None = None,
) -> None:
    """`copies` are further files for the report, by their path within it."""
    experiment = settings_class(name).model_validate(settings)
    rows: dict[str, list[Row]] = defaultdict(list)
    with staged(output) as folder:
        pictures = PictureFolder(folder, name)
        for copy, file in (copies or {}).items():
            (folder / copy).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, folder / copy)
        for part in parts:
            for table, row in _rows(part, name, pictures, shows_scans):
                rows[table].append(_with_saved_component(row, folder))
        tables = {table: pd.DataFrame(rows[table], columns=columns) for table, columns in experiment.tables.items()}
        write_json(folder / "notes.json", list(dict.fromkeys(row["text"] for row in rows[NOTES])))
        for table, frame in experiment.finish(tables).items():
            write_table(frame, folder / f"{table}.csv")


def _rows(part: Part, experiment: str, pictures: PictureFolder, shows_scans: bool) -> Rows:
    extraction = Manifest.model_validate(read_json(part.extraction_file)) if part.extraction_file else None
    images = extraction.selection.images() if extraction else ImageCollection()
    for file in part.files:
        for table, found in read_json(file).items():
            for row in found:
                if extraction and (photo := row.get("sha256")):
                    row["file"] = extraction.selection.file_name(photo, _own_set(extraction.selection, experiment, row))
                    if not row.get("photo"):
                        row["photo"] = None
                    if not shows_scans and images[photo].may_show_text:
                        row |= _stand_ins(row, pictures)
                    elif row["photo"]:
                        row["photo"] = pictures.add_photo(photo, images[photo], extraction.info.framing)
                if row.get("picture"):
                    row["picture"] = pictures.add(*row["picture"])
                yield table, row | {"model": part.model}


def _stand_ins(row: Row, pictures: PictureFolder) -> Row:
    """For a scan and all that is made from it."""
    replaced: Row = {"photo": pictures.add(*packed(stand_in()))} if row["photo"] else {}
    if row.get("picture"):
        replaced["picture"] = packed(stand_in_for_picture(is_map=row["picture"][0] == "npy"))
    return replaced


def _own_set(selection: Selection, experiment: str, row: Row) -> ImageSet | None:
    if row.get("kind") == "real":
        return selection.classes[row["class"]]
    if "set" in row and row.get("role") != "concept":
        return selection.shown.get(experiment, selection.classes).get(row["set"])
    return selection.concepts.get(row["concept"]) if "concept" in row else selection.classes.get(row.get("class", ""))


def _with_saved_component(row: Row, folder: Path) -> Row:
    if "concept_file" not in row:
        return row
    write_json(folder / (component := Component.model_validate(row["concept_file"])).file, component)
    return row | {"concept_file": component.file}
