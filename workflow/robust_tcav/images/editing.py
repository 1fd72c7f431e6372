"""Pasting a stamp on an image, and covering a part of it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError
from robust_tcav.images.components import Cover
from robust_tcav.images.decoding import opaque, read_image
from robust_tcav.images.framing import Framing
from robust_tcav.images.stamps import Stamp

FEATHER = 0.04  # of a cover's shorter side: a hard seam would be a cue of its own


@lru_cache(maxsize=8)
def _read_picture(file: Path, digest: str) -> Image.Image:
    return read_image(file, digest, "stamp").convert("RGBA")


def stamped(photo: Image.Image, digest: str, name: str, stamp: Stamp) -> Image.Image:
    """Before the photo is resized or cropped, as a real watermark is."""
    picture = stamp.picture or _read_picture(stamp.file, stamp.digest)
    width = max(1, round(stamp.size * photo.width))
    size = width, max(1, round(width * picture.height / picture.width))
    if size[0] > photo.width or size[1] > photo.height:
        most = min(1, photo.height * picture.width / picture.height / photo.width)
        raise StudyError(
            f"The stamp {stamp.file.name} is larger than the photo {name}: at size {stamp.size:g} it takes "
            f"{size[0]} × {size[1]} pixels of {photo.width} × {photo.height}. Give a size below {most:.2g}, as a share "
            "of the photo's width."
        )
    if not picture.getchannel("A").getbbox():
        raise StudyError(f"The stamp {stamp.file.name} is wholly transparent. Give a picture of the cue.")
    photo = opaque(photo).convert("RGB")
    picture = picture.resize(size, Image.Resampling.LANCZOS)
    photo.paste(picture, stamp.position_on(digest, photo.size, size), picture)
    return photo


def covered(photo: Image.Image, cover: Cover) -> Image.Image:
    photo, (shift, mask) = opaque(photo).convert("RGB"), _patch(cover, photo.size)
    return Image.composite(ImageChops.offset(photo, *shift), photo, mask)


def edited(values: NDArray[Any], digest: str, name: str, edit: Cover | Stamp, framing: Framing) -> Pixels:
    """An array with its channels last, covered or stamped without a loss of precision."""
    if framing.rank != 2 or not (isinstance(edit, Cover) or (framing.is_picture and framing.has_scaling)):
        raise StudyError(f"{name} is not a picture from 0 to 255, so it takes no stamp or cover. Give pairs instead.")
    size = values.shape[1], values.shape[0]
    if isinstance(edit, Cover):
        shift, mask = _patch(edit, size)
        share = np.asarray(mask, np.float32)[..., None] / 255
        return np.asarray(values + (np.roll(values, shift, (1, 0)) - values) * share)
    mode = "L" if framing.channels == 1 else "RGB"
    on_black, on_white = (
        np.asarray(stamped(Image.new("RGB", size, colour), digest, name, edit).convert(mode), np.float32)
        for colour in ("black", "white")
    )
    return np.asarray(np.atleast_3d(on_black) + values * np.atleast_3d(on_white - on_black) / 255)


def _patch(cover: Cover, size: tuple[int, int]) -> tuple[tuple[int, int], Image.Image]:
    """How far the photo is shifted, and where that shows."""
    mask = Image.new("L", size)
    (start, end, source) = (np.array([*cover.box, cover.source]) * size).round().astype(int)
    mask.paste(255, (*start, *end))
    right, down = start - source
    return (right, down), mask.filter(ImageFilter.BoxBlur(float(FEATHER * (end - start).min())))
