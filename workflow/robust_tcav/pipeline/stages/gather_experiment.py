"""Gather an experiment's jobs into its tables, with each image's name and the pictures that they refer to."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from robust_tcav.core.files import read_json, staged, write_json
from robust_tcav.core.tables import Row, write_table
from robust_tcav.images.components import Component
from robust_tcav.images.image import ImageCollection
from robust_tcav.images.private_scans import stand_in, stand_in_for_picture
from robust_tcav.images.word_regions import WordRegions
from robust_tcav.steps.cards import CONTRASTS, contrasts_among
from robust_tcav.steps.gathering import gathered, with_origin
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
    copies: dict[str, tuple[Path, str]],
) -> None:
    """`copies` are further files for the report, by their path within it. Each is a folder and a name in that."""
    experiment = settings_class(name).model_validate(settings)
    with staged(output) as folder:
        pictures = PictureFolder(folder, name)
        rows = [named for part in parts for named in _rows(part, name, pictures, shows_scans)]
        tables, notes = gathered(experiment, ((table, _with_saved_concept(row, folder)) for table, row in rows))
        write_json(folder / "notes.json", notes)
        write_json(folder / f"{CONTRASTS}.json", contrasts_among(rows))
        for copy in copies.keys() & experiment.files_kept(tables):
            source, file_name = copies[copy]
            (folder / copy).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / file_name, folder / copy)
        for table, frame in tables.items():
            write_table(frame, folder / f"{table}.csv")


def _rows(part: Part, experiment: str, pictures: PictureFolder, shows_scans: bool) -> Iterator[tuple[str, Row]]:
    manifest = Manifest.model_validate(read_json(part.extraction_file)) if part.extraction_file else None
    images = manifest.selection.images() if manifest else ImageCollection()
    for file in part.files:
        for table, found in read_json(file).items():
            for row in found:
                if manifest:  # a simulation has no model
                    row = with_origin(row, part.model, manifest.selection, experiment)
                row["photo"] = row.get("photo") or None  # True asks for the image, and becomes its path
                if manifest and (photo := row.get("sha256")):
                    if not shows_scans and images[photo].may_show_text:
                        row |= _stand_ins(row, pictures)
                    elif row["photo"]:
                        row["photo"] = pictures.add_photo(photo, images[photo], manifest.info.framing)
                if row.get("picture"):
                    row["picture"] = pictures.add(*row["picture"])
                yield table, row


def _stand_ins(row: Row, pictures: PictureFolder) -> Row:
    """For a scan and all that is made from it."""
    replaced: Row = {"photo": pictures.add(*packed(stand_in()))} if row["photo"] else {}
    if row.get("picture"):
        replaced["picture"] = packed(stand_in_for_picture(is_map=row["picture"][0] == "npy"))
    return replaced


def _with_saved_concept(row: Row, folder: Path) -> Row:
    if "concept_file" not in row:
        return row
    kind = WordRegions if "words" in row else Component
    concept = kind.model_validate(row["concept_file"])
    write_json(folder / concept.file, concept)
    return row | {"concept_file": concept.file}
