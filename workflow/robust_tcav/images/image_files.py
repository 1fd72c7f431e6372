"""An image's file as a viewer shows it: upright, and in 8 bits."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

Tag, Turn = ExifTags.Base, Image.Transpose
TURNS = {2: Turn.FLIP_LEFT_RIGHT, 3: Turn.ROTATE_180, 4: Turn.FLIP_TOP_BOTTOM}
TURNS |= {5: Turn.TRANSPOSE, 6: Turn.ROTATE_270, 7: Turn.TRANSVERSE, 8: Turn.ROTATE_90}
SIDEWAYS = (5, 6, 7, 8)
WHITE_IS_ZERO, SIGNED = 0, 2  # values of TIFF's tags


def upright(image: Image.Image) -> Image.Image:
    """The image that is given stays as it is."""
    low, high = _black_and_white(image) or (0, 0)
    image.load()  # which turns a TIFF
    orientation = _orientation(image)
    if low != high:
        levels = np.asarray(image).view(np.int8) if image.mode == "L" else np.asarray(image)
        image = Image.fromarray(((levels - float(low)) * 255 / (high - low)).round().clip(0, 255).astype(np.uint8))
    if orientation in TURNS:
        # ImageOps.exif_transpose writes the other tags anew, and fails on any that a camera has mistyped.
        image = image.transpose(TURNS[orientation])
        image.info = {key: value for key, value in image.info.items() if key == "transparency"}
    return image


def deep_levels(image: Image.Image) -> NDArray[Any] | None:
    """Upright and unscaled, if it is grey with more than 8 bits."""
    if image.mode[0] not in "IF":
        return None
    image.load()
    return np.asarray(image.transpose(TURNS[turn]) if (turn := _orientation(image)) in TURNS else image)


def upright_size(path: Path) -> tuple[int, int]:
    """The width and height of an image that has been decoded before, from its header."""
    with Image.open(path) as image:
        is_turned = _orientation(image) in SIDEWAYS and image.format != "TIFF"  # Pillow turns a TIFF's size
        return image.size[::-1] if is_turned else image.size


def has_unusual_levels(path: Path) -> bool:
    """Whether it is a TIFF whose black and white are not the ends of 8 or 16 unsigned bits."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    with suppress(OSError, ValueError), Image.open(path) as image:
        return _black_and_white(image) not in (None, (0, 2**16 - 1))
    return False


def _orientation(image: Image.Image) -> int:
    with suppress(ValueError, TypeError, SyntaxError, OSError):  # a viewer passes over damaged tags too
        return int(image.getexif().get(Tag.Orientation, 1))
    return 1


def _black_and_white(image: Image.Image) -> tuple[int, int] | None:
    """None where Pillow gives 0 and 255 for them."""
    tags: Any = getattr(image, "tag_v2", {})
    bits = tags.get(Tag.BitsPerSample, [32 if image.mode == "I" and image.format != "PPM" else 16])[0]
    if image.mode == "F" or (image.mode == "I" and bits > 16):
        raise ValueError("its pixels have 32 bits, so their range is unknown")
    if tags.get(Tag.SampleFormat, [1])[0] == SIGNED and image.mode in ("I", "L"):
        ends = (Tag.SMinSampleValue, -(2 ** (bits - 1))), (Tag.SMaxSampleValue, 2 ** (bits - 1) - 1)
        low, high = (int(np.ravel(tags.get(tag, default))[0]) for tag, default in ends)
        return low, high
    if not image.mode.startswith("I"):
        return None
    return (2**bits - 1, 0) if tags.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO else (0, 2**bits - 1)
