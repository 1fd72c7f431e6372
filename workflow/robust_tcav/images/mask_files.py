"""Reading a folder of masks, as annotation tools and segmentation data sets save them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.core.messages import StudyError, listed
from robust_tcav.images.file_names import NOT_TAKEN, images_named
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.image import InputImage
from robust_tcav.images.image_files import deep_levels
from robust_tcav.images.masks import Mask

LOSSY_SUFFIXES = (".jpg", ".jpeg", ".webp")


def read_masks(masks: ImageSource, sources: Sequence[ImageSource], cache: Path) -> Iterator[tuple[str, str, Mask]]:
    """Each one's name, the digest of its image, and its pixels."""
    files = masks.digests_by_name(cache)
    photos = images_named(files, sources, masks.place, cache)
    if strays := [name for name in files if name not in photos]:
        raise StudyError(
            f"{masks.place}: {listed([source.place for source in sources], 3, 'or')} has no image for "
            f"{listed(sorted(strays))}. A mask goes by its image's file name. Rename or remove these, or give their "
            "images as found_in."
        )
    images = masks.input_images(cache)
    for name, photo in sorted(photos.items()):
        if photo != NOT_TAKEN:
            yield name, photo, marked_pixels(images[files[name]])


def marked_pixels(image: InputImage) -> Mask:
    """All that is not 0, or all that is not transparent."""
    values = np.atleast_3d(_values_of(image))
    if values.shape[2] == 4:
        values = values[..., 3:] if not values[..., 3].all() else values[..., :3]
    levels = values.max(axis=2)
    is_lossy = str(image.name).lower().endswith(LOSSY_SUFFIXES)  # its black is only nearly 0
    marked: Mask = levels > (levels.max() / 2 if is_lossy else 0)
    return marked


def _values_of(image: InputImage) -> NDArray[Any]:
    """As they were saved: a label of 1 in 16 bits is not scaled down to 0, and a palette gives its indices."""
    if not image.file:
        return image.array if image.levels is None else image.levels
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(image.file) as opened:
        if (levels := deep_levels(opened)) is not None:
            return levels
    picture = image.picture()  # it says why a file cannot be read
    is_plain = picture.mode == "P" or not picture.has_transparency_data
    return np.asarray(picture if is_plain else picture.convert("RGBA"))
