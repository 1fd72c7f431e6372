"""Reading .npy, NIfTI and DICOM files."""

import gzip
import io
import math
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.extras import required

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".avif", ".ppm", ".pgm")
NIFTI_SUFFIXES = (".nii", ".nii.gz")
ARRAY_SUFFIXES = (".npy", *NIFTI_SUFFIXES)
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
MOST_VALUES = 2**28


def is_array_file(path: Path) -> bool:
    """Or a scan."""
    return path.name.lower().endswith(ARRAY_SUFFIXES) or is_dicom(path)


def is_dicom(path: Path) -> bool:
    """A scanner gives its files no ending, or a number."""
    if path.suffix[1:].isdecimal() or (not path.suffix and path.name != "DICOMDIR"):
        with suppress(OSError), path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    return path.suffix.lower() in DICOM_SUFFIXES


def read_array(content: bytes, name: str) -> NDArray[Any]:
    """It raises ValueError with the cause."""
    values = _nifti(content, name) if name.lower().endswith(NIFTI_SUFFIXES) else _npy(content)
    if values.dtype.kind not in "buif" or not (values.size and values.ndim):
        raise ValueError(f"it holds {values.dtype} of the shape {values.shape}, not an array of numbers")
    if not np.isfinite(values).all():
        raise ValueError("it has NaN or infinite values")
    return values


def require_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MOST_VALUES:
        raise ValueError(f"it has more than {MOST_VALUES // 10**6} million values")


def _npy(content: bytes) -> NDArray[Any]:
    try:
        values: NDArray[Any] = np.lib.format.read_array(io.BytesIO(content))
    except (ValueError, MemoryError):
        raise ValueError("it is not a whole array of numbers from numpy.save") from None
    require_size(values.shape)
    return values


def _nifti(content: bytes, name: str) -> NDArray[Any]:
    """With its slope and intercept applied, and its axes as they are stored."""
    nibabel, stream = required("nibabel", "A NIfTI file", "nifti"), io.BytesIO(content)
    file = gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
    try:
        is_second = nibabel.Nifti2Header.may_contain_header(file.read(540))
        file.seek(0)
        image = (nibabel.Nifti2Image if is_second else nibabel.Nifti1Image).from_stream(file)
        require_size(image.shape)
        return np.asarray(image.get_fdata(dtype=np.float32))
    except (nibabel.spatialimages.HeaderDataError, nibabel.wrapstruct.WrapStructError, TypeError, zlib.error):
        raise ValueError("it is not a NIfTI file of numbers") from None
