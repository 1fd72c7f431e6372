"""What a repaired model's file says of its input, so that a study can take that file without further keys."""

import zipfile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from robust_tcav.core.messages import StudyError
from robust_tcav.images.framing import Framing

MEMBER = "robust-tcav.json"  # of the file's zip archive, which the frameworks pass over


class InputRecord(BaseModel):
    """Users keep these files, so a new field needs a default that suits the older ones, or a new format version."""

    format_version: Literal[1] = 1
    framing: Framing
    colours: list[list[float]] | None  # what black, red, green and blue are scaled to; None if that does not say all
    head: Literal["softmax", "sigmoid"]
    output: str | None
    class_names: list[str] | None
    layers: list[str]  # the original's default ones
    repaired_layers: list[str] = []  # whose later layers were tuned to ignore some of their directions


def read_record(source: str | None) -> InputRecord | None:
    if not (source and source.lower().endswith((".keras", ".pt2")) and zipfile.is_zipfile(source)):
        return None
    try:
        with zipfile.ZipFile(source) as archive:
            names = [name for name in archive.namelist() if Path(name).name == MEMBER]
            return InputRecord.model_validate_json(archive.read(names[0])) if names else None
    except (ValidationError, zipfile.BadZipFile):
        raise StudyError(
            f"{source} is damaged, or comes from a newer Robust TCAV. Copy it again, or upgrade."
        ) from None
