"""A DICOM file as a viewer shows it. Only the fields that describe its pixels are ever parsed."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.extras import required
from robust_tcav.images.array_files import require_size

PIXEL_KINDS = ("Pixel", "FloatPixel", "DoubleFloatPixel")  # the names of their fields start so
HOUNSFIELD_RANGE = (-1024, 3071)
Range = tuple[float, float]


class UnknownRangeError(ValueError):
    pass


def read_dicom(content: bytes, value_range: Range | None, is_only_shown: bool = False) -> Values:
    """Frames × rows × columns × channels, from 0 to 255. It raises ValueError with the cause.

    For a model, no pixel may change the others. A scan that `is_only_shown` may be stretched over its own values.
    """
    scan = _parsed(io.BytesIO(content))
    if not any(f"{kind}Data" in scan for kind in PIXEL_KINDS):
        raise ValueError("it has no image")
    try:
        shape = int(scan.get("NumberOfFrames") or 1), scan.Rows, scan.Columns
        require_size(shape)
        shares = _from_black_to_white(scan, value_range, is_only_shown)
        return np.asarray(255 * shares.clip(0, 1).reshape(*shape, -1), np.float32)
    except UnknownRangeError:
        raise
    except Exception:
        raise ValueError(_why_unread(scan)) from None


def hounsfield_window(path: Path) -> str | None:
    """In words, for a CT. Its values mean the same in every file, and its window is only a viewer's choice."""
    scan = _parsed(path, stop_before_pixels=True)
    if not _is_in_hounsfield_units(scan):
        return None
    if scan.get("VOILUTSequence"):
        return "a lookup table"
    return "the window {:g} / {:g}".format(*window) if (window := _window_of(scan)) else "no window"


def is_free_of_text(path: Path) -> bool:
    """Whether the file says that no name or date is burned into its pixels."""
    return bool(_parsed(path, stop_before_pixels=True).get("BurnedInAnnotation") == "NO")


def _parsed(file: Path | io.BytesIO, stop_before_pixels: bool = False) -> Any:
    pydicom = required("pydicom", "A DICOM file", "dicom")
    # The library's own errors may quote the file, so none is passed on.
    try:
        scan = pydicom.dcmread(file, stop_before_pixels=stop_before_pixels)
        _take_shared_fields(scan)
    except Exception:
        raise ValueError("it is damaged, or lacks the header of a DICOM file") from None
    return scan


def _take_shared_fields(scan: Any) -> None:
    """An enhanced file keeps its rescale and window with its frames."""
    for frames in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for fields in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
            for group in scan.get(frames, [])[:1]:
                for entry in group.get(fields, [])[:1]:
                    scan.update(entry)


def _from_black_to_white(scan: Any, value_range: Range | None, is_only_shown: bool) -> Floats:
    stored = scan.pixel_array
    kind = scan.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        colours = required("pydicom").pixels.apply_color_lut(stored, scan)[..., :3]
        return np.asarray(colours / (255 if colours.max() < 256 else 65535))
    if scan.SamplesPerPixel > 1:
        return np.asarray(stored / (2**scan.BitsStored - 1))
    frames = [
        frame.get("PixelValueTransformationSequence") for frame in scan.get("PerFrameFunctionalGroupsSequence", [])
    ]
    if len(frames) > 1 and all(frames):  # each has a rescale of its own
        values = np.stack(
            [_rescaled(frame_pixels, fields[0]) for frame_pixels, fields in zip(stored, frames, strict=True)]
        )
    else:
        values = _rescaled(stored, scan)
    is_padding = _padding(stored, scan)
    if value_range:
        shares = _between(values, value_range)
    elif tables := scan.get("VOILUTSequence"):
        shares = _looked_up(values, tables[0]) / (2 ** tables[0].LUTDescriptor[2] - 1)
    elif window := _window_of(scan):
        shares = _windowed(values, *window, scan)
    elif is_only_shown:
        inside = values if is_padding.all() else values[~is_padding]
        shares = _between(values, (inside.min(), inside.max()))
    else:
        shares = _between(values, _possible_range(scan))
    return np.where(is_padding, 0, 1 - shares if kind == "MONOCHROME1" else shares)


def _first_number(fields: Any, name: str) -> float | None:
    """A field may be missing, be empty, or hold several."""
    value = fields.get(name)
    return None if value in (None, "") else float(np.ravel(value)[0])


def _rescaled(stored: Any, fields: Any) -> Floats:
    if tables := fields.get("ModalityLUTSequence"):
        return _looked_up(stored, tables[0])
    slope = _first_number(fields, "RescaleSlope")
    intercept = _first_number(fields, "RescaleIntercept")
    return np.asarray(stored.astype(np.float64) * (slope or 1) + (intercept or 0))


def _looked_up(values: Any, table: Any) -> Floats:
    """pydicom's own lookup counts the entries in the type of the result, which overflows for 8 bits."""
    count, first, _ = table.LUTDescriptor
    entries = table.LUTData
    if isinstance(entries, bytes):
        entries = np.frombuffer(entries, "<u2" if len(entries) >= 2 * (count or 2**16) else "u1")
    entries = np.array(entries, np.float64).ravel()[: count or 2**16]
    return np.asarray(entries[(np.round(values).astype(np.int64) - first).clip(0, len(entries) - 1)])


def _padding(stored: Any, scan: Any) -> Any:
    """Where there is no image, as outside a CT's circle."""
    given = [_first_number(scan, f"{kind}Padding{end}") for kind in PIXEL_KINDS for end in ("Value", "RangeLimit")]
    ends = np.array([end for end in given if end is not None])
    if not ends.size:
        return np.zeros(stored.shape, bool)
    if stored.dtype.kind == "i":  # some scanners write a negative value as unsigned
        ends = np.where(ends >= 2**15, ends - 2**16, ends)
    return (ends.min() <= stored) & (stored <= ends.max())


def _window_of(scan: Any) -> Range | None:
    """Its centre and width."""
    centre = _first_number(scan, "WindowCenter")
    width = _first_number(scan, "WindowWidth")
    return (centre, width) if centre is not None and width else None


def _windowed(values: Floats, centre: float, width: float, scan: Any) -> Floats:
    function = scan.get("VOILUTFunction") or "LINEAR"
    if function == "SIGMOID":
        return np.asarray(0.5 + 0.5 * np.tanh(2 * (values - centre) / width))
    # The usual function counts whole levels, so its upper end is one lower.
    is_in_levels = function == "LINEAR" and "PixelData" in scan and width >= 1
    return _between(values, (centre - width / 2, centre + width / 2 - is_in_levels))


def _possible_range(scan: Any) -> Range:
    if _is_in_hounsfield_units(scan):
        return HOUNSFIELD_RANGE
    if "PixelData" not in scan:
        raise UnknownRangeError(
            "its pixels are floats without a window, so the model needs value_range: [black, white]"
        )
    lowest = -(2 ** (scan.BitsStored - 1)) if scan.PixelRepresentation else 0
    values = _rescaled(np.linspace(lowest, lowest + 2**scan.BitsStored - 1, 2**16), scan)
    return values.min(), values.max()


def _is_in_hounsfield_units(scan: Any) -> bool:
    if scan.get("SamplesPerPixel", 1) > 1:
        return False
    says_so = scan.get("Modality") == "CT" or scan.get("RescaleType") == "HU"
    return bool(says_so or _first_number(scan, "RescaleIntercept") in (-1000, -1024))


def _between(values: Floats, ends: Range) -> Floats:
    return (values - ends[0]) / (ends[1] - ends[0] or 1)


def _why_unread(scan: Any) -> str:
    syntax = scan.file_meta.get("TransferSyntaxUID")
    if syntax and syntax.is_transfer_syntax and syntax.is_compressed:
        return f"its pixels ({syntax.name}) are damaged, or need a decoder: pip install pylibjpeg[all]"
    return "its pixels are damaged, too many, or not described in full"
