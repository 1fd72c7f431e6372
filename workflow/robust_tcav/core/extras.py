"""Packages that are installed only for those who need them."""

import importlib
from typing import Any

from robust_tcav.core.messages import StudyError


def required(package: str, needed_by: str = "this model", extra: str = "torch") -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        missing = (error.name or package).partition(".")[0]
        other = f", or install robust-tcav[{extra}]" if missing in ("torch", "pydicom", "nibabel", "pyarrow") else ""
        raise StudyError(
            f"{needed_by} needs {missing}, which is not installed. Run pip install {missing}{other}."
        ) from None


def cure_for_import(error: ImportError) -> str:
    """For one that a model's own code or library raised."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"Install the package that has the module {error.name.partition('.')[0]}."
    return "Install or upgrade the package that it names."
