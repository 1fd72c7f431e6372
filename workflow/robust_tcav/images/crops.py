"""A concept that is given as small crops of a cue. Stretched to the model's size, they would no longer show it."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import PHOTO_SUFFIXES
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.images.stamps import Crops, Stamp

LONGEST_SIDE = 112  # pixels: a larger image may be a whole one that is only smaller than the class's
LARGEST_SHARE = 0.5  # of the sides of the class's images, and of the negatives'
MEASURED = 8  # images of each set


def as_crops(concept: ImageCollection, others: Iterable[ImageCollection], seed: int) -> Crops | None:
    """Each keeps its scale on an image of the usual width. None unless they are much smaller than all the `others`."""
    sides = _usual_size(concept)
    if not sides or max(sides) > LONGEST_SIDE:
        return None
    sizes = [size for images in others if (size := _usual_size(images))]
    if not sizes or any(max(np.divide(sides, size)) > LARGEST_SHARE for size in sizes):
        return None
    width, height = np.median(sizes, axis=0)
    stamps = []
    for image in concept.values():
        across, down = image.size
        share = min(across / width, LARGEST_SHARE, LARGEST_SHARE * across / down * height / width)
        picture = None if image.file else image.picture().convert("RGBA")
        file = image.file or Path(f"crop {image.name}")
        stamps.append(Stamp(file=file, digest=image.digest, size=share, place=None, seed=seed, picture=picture))
    return Crops(stamps=stamps, side=max(sides))


def _usual_size(images: ImageCollection) -> tuple[float, float] | None:
    """None for arrays and scans. A damaged file is named when it is decoded."""
    some = list(islice(images.values(), MEASURED))
    with suppress(OSError, SyntaxError, ValueError, StudyError, Image.DecompressionBombError):
        if all(map(_is_picture, some)):
            width, height = np.median([image.size for image in some], axis=0)
            return width, height
    return None


def _is_picture(image: InputImage) -> bool:
    if image.file:
        return image.file.name.lower().endswith(PHOTO_SUFFIXES)
    pixels = image.array
    return bool(pixels.dtype == np.uint8 and pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
