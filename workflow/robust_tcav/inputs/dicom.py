"""A DICOM file as a viewer shows it. Only the fields that describe its pixels are ever parsed."""

import io
from typing import Any

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.extras import required
from robust_tcav.inputs.array_files import require_size

PIXEL_FIELDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def read_dicom(content: bytes, value_range: tuple[float, float] | None) -> Values:
    """Frames × rows × columns × channels, from 0 to 255. It raises ValueError with the cause."""
    pydicom = required("pydicom", "A DICOM file", "dicom")
    # The library's own errors may quote the file, so none is passed on.
    try:
        scan = pydicom.dcmread(io.BytesIO(content))
    except Exception:
        raise ValueError("it is damaged, or lacks the header of a DICOM file") from None
    if not any(field in scan for field in PIXEL_FIELDS):
        raise ValueError("it has no image")
    try:
        shape = int(scan.get("NumberOfFrames") or 1), scan.Rows, scan.Columns
        require_size(shape)
        shares = _from_black_to_white(pydicom.pixels, scan, value_range)
        return np.asarray(255 * shares.clip(0, 1).reshape(*shape, -1), np.float32)
    except Exception:
        raise ValueError(_why_unread(scan)) from None


def _from_black_to_white(pixels: Any, scan: Any, value_range: tuple[float, float] | None) -> Floats:
    stored, kind = scan.pixel_array, scan.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        colours = pixels.apply_color_lut(stored, scan)[..., :3]
        return np.asarray(colours / (255 if colours.max() < 256 else 65535))
    if scan.SamplesPerPixel > 1:
        return np.asarray(stored / (2**scan.BitsStored - 1))
    _take_shared_fields(scan)
    frames = [each.get("PixelValueTransformationSequence") for each in scan.get("PerFrameFunctionalGroupsSequence", [])]
    if len(frames) > 1 and all(frames):  # each has a rescale of its own
        values = np.stack(
            [pixels.apply_modality_lut(own, fields[0]) for own, fields in zip(stored, frames, strict=True)]
        )
    else:
        values = pixels.apply_modality_lut(stored, scan)
    if value_range:
        low, high = value_range
    elif scan.get("VOILUTSequence"):
        values = pixels.apply_voi_lut(values.round().astype(np.int64), scan)
        low, high = 0, 2 ** scan.VOILUTSequence[0].LUTDescriptor[2] - 1
    elif scan.get("WindowCenter") is not None and scan.get("WindowWidth"):
        with np.errstate(over="ignore"):
            values, (low, high) = (pixels.apply_voi_lut(each, scan) for each in (values, np.array([-1e30, 1e30])))
    else:
        low, high = float(values.min()), float(values.max())
    shares: Floats = (values.astype(np.float64) - low) / (high - low or 1)
    return 1 - shares if kind == "MONOCHROME1" else shares


def _take_shared_fields(scan: Any) -> None:
    """An enhanced file keeps its rescale and window with its frames."""
    for frames in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for fields in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
            for group in scan.get(frames, [])[:1]:
                for own in group.get(fields, [])[:1]:
                    scan.update(own)


def _why_unread(scan: Any) -> str:
    syntax = scan.file_meta.get("TransferSyntaxUID")
    if syntax and syntax.is_transfer_syntax and syntax.is_compressed:
        return f"its pixels ({syntax.name}) are damaged, or need a decoder: pip install pylibjpeg[all]"
    return "its pixels are damaged, too many, or not described in full"
