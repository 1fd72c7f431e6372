"""A folder with a subfolder for each class, in place of a mapping of classes."""

from pathlib import Path
from typing import Any

from pydantic import BeforeValidator, ValidationInfo

from robust_tcav.core.settings import beside_study
from robust_tcav.images.file_lists import subfolders_of


def class_folders(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise ValueError(
            f"there is no folder at {folder}. Give a folder with a subfolder for each class, or a mapping."
        )
    if not (subfolders := subfolders_of(folder)):
        raise ValueError(f"{folder} has no subfolders. For a single class, give its name too, as in {{zebra: FOLDER}}.")
    return {subfolder.name: subfolder for subfolder in subfolders}


def _expanded(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, str):
        return given
    return {name: str(folder) for name, folder in class_folders(beside_study(given, info)).items()}


OR_A_FOLDER = BeforeValidator(_expanded)
