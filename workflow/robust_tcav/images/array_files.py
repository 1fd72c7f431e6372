"""Reading .npy, NIfTI and DICOM files."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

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


def is_scan(path: Path) -> bool:
    return path.name.lower().endswith(NIFTI_SUFFIXES) or is_dicom(path)


def is_dicom(path: Path) -> bool:
    """A scanner gives its files no ending, or a number."""
    if path.suffix[1:].isdecimal() or (not path.suffix and path.name != "DICOMDIR"):
        with suppress(OSError), path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    return path.suffix.lower() in DICOM_SUFFIXES


def read_array(content: bytes, name: str, orientation: str | None = None) -> NDArray[Any]:
    """It raises ValueError with the cause."""
    values = _nifti(content, name, orientation) if name.lower().endswith(NIFTI_SUFFIXES) else _npy(content)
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


def orientation_of(path: Path) -> str | None:
    """Where a NIfTI volume's axes point, such as RAS. None if its file does not say."""
    with path.open("rb") as file, _opened_nifti(file, path.name) as (nibabel, image):
        return "".join(nibabel.aff2axcodes(image.affine)) if _has_orientation(image) else None


def _nifti(content: bytes, name: str, orientation: str | None) -> NDArray[Any]:
    """With its slope and intercept applied. Without an orientation, its axes stay as they are stored."""
    with _opened_nifti(io.BytesIO(content), name) as (nibabel, image):
        require_size(image.shape)
        is_bytes = image.get_data_dtype() == np.uint8 and (image.dataobj.slope, image.dataobj.inter) == (1, 0)
        values = np.asarray(image.dataobj if is_bytes else image.get_fdata(dtype=np.float32))
        if not (orientation and _has_orientation(image)):
            return values
        axes = nibabel.orientations
        turn = axes.ornt_transform(axes.io_orientation(image.affine), axes.axcodes2ornt(orientation))
        return np.asarray(axes.apply_orientation(np.atleast_3d(values), turn))


def _has_orientation(image: Any) -> bool:
    return bool(image.header["sform_code"] or image.header["qform_code"])


@contextmanager
def _opened_nifti(stream: BinaryIO, name: str) -> Iterator[tuple[Any, Any]]:
    """The library, and the image."""
    nibabel = required("nibabel", "A NIfTI file", "nifti")
    file = gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
    unreadable = (nibabel.spatialimages.HeaderDataError, nibabel.wrapstruct.WrapStructError, TypeError, zlib.error)
    try:
        is_second = nibabel.Nifti2Header.may_contain_header(file.read(540))
        file.seek(0)
        yield nibabel, (nibabel.Nifti2Image if is_second else nibabel.Nifti1Image).from_stream(file)
    except unreadable:
        raise ValueError("it is not a NIfTI file of numbers") from None
