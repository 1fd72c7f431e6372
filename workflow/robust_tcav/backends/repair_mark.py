"""The mark that a file of repaired weights carries, since a release check asks more of a repaired model.

It is the list of the repaired layers as JSON, in a place that the frameworks pass over.
"""

import zipfile
from contextlib import suppress
from pathlib import Path

import h5py

MARK = "repaired_by_robust_tcav"  # also an attribute of a model, which so stays known when it is passed on in memory


def add_mark(path: Path, mark: str) -> None:
    """To an HDF5 file or one of torch.save. That of safetensors takes it as it is written."""
    if h5py.is_hdf5(path):
        with h5py.File(path, "r+") as file:
            file.attrs[MARK] = mark
    else:
        with zipfile.ZipFile(path, "a") as archive:
            folder = archive.namelist()[0].partition("/")[0]
            archive.writestr(zipfile.ZipInfo(f"{folder}/{MARK}"), mark)


def mark_in(path: Path) -> str | None:
    """Of a file that a framework has loaded."""
    if not path.is_file():
        return None
    if path.suffix.lower() == ".safetensors":
        from safetensors import safe_open

        with safe_open(path, "numpy") as tensors:
            return (tensors.metadata() or {}).get(MARK)
    if h5py.is_hdf5(path):
        with h5py.File(path, locking=False) as file:
            return str(file.attrs[MARK]) if MARK in file.attrs else None
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return next((archive.read(name).decode() for name in archive.namelist() if Path(name).name == MARK), None)
    return None
