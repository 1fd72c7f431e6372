"""Adding a cue to an image: a stamp, one of some crops, or a filter. An image can also be cut down to a crop."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError
from robust_tcav.images.decoding import as_image, opaque, read_image
from robust_tcav.images.filters import Filter
from robust_tcav.images.framing import Framing
from robust_tcav.images.stamps import Crops, Stamp
from robust_tcav.images.word_regions import BoxCrop

Addition = Stamp | Crops | Filter


def picture_of(stamp: Stamp) -> Image.Image:
    """In RGBA."""
    return stamp.picture or _read_picture(stamp.file, stamp.digest)


@lru_cache(maxsize=64)
def _read_picture(file: Path, digest: str) -> Image.Image:
    return read_image(file, digest, "stamp").convert("RGBA")


def added_to_picture(photo: Image.Image, digest: str, name: str, addition: Addition | BoxCrop) -> Image.Image:
    if isinstance(addition, BoxCrop):
        return addition.of(photo, photo.size)
    if isinstance(addition, Filter):
        return addition.on_picture(opaque(photo).convert("RGB"), name)
    return stamped(photo, digest, name, addition.stamp_for(digest) if isinstance(addition, Crops) else addition)


def added_to_values(
    values: NDArray[Any], digest: str, name: str, addition: Addition | BoxCrop, framing: Framing
) -> Pixels:
    """To an array with its channels last. A stamp costs it no precision."""
    if isinstance(addition, BoxCrop):
        return addition.of_values(values)
    mode = "L" if framing.channels == 1 else "RGB"

    def added_to(picture: Image.Image) -> Pixels:
        return np.atleast_3d(np.asarray(added_to_picture(picture, digest, name, addition).convert(mode), np.float32))

    if isinstance(addition, Filter):
        return added_to(as_image(values.round().clip(0, 255).astype(np.uint8)))
    on_black, on_white = (added_to(Image.new("RGB", values.shape[1::-1], colour)) for colour in ("black", "white"))
    return np.asarray(on_black + values * (on_white - on_black) / 255)


def stamped(photo: Image.Image, digest: str, name: str, stamp: Stamp) -> Image.Image:
    """Before the image is resized or cropped, as a real watermark is."""
    picture = picture_of(stamp)
    width = max(1, round(stamp.size * photo.width))
    size = width, max(1, round(width * picture.height / picture.width))
    if size[0] > photo.width or size[1] > photo.height:
        most = min(1, photo.height * picture.width / picture.height / photo.width)
        raise StudyError(
            f"The stamp {stamp.file.name} is larger than the image {name}: at size {stamp.size:g} it takes "
            f"{size[0]} × {size[1]} pixels of {photo.width} × {photo.height}. Give a size below {most:.2g}, as a share "
            "of the image's width."
        )
    if not picture.getchannel("A").getbbox():
        raise StudyError(f"The stamp {stamp.file.name} is wholly transparent. Give a picture of the cue.")
    photo = opaque(photo).convert("RGB")
    picture = picture.resize(size, Image.Resampling.LANCZOS)
    photo.paste(picture, stamp.position_on(digest, photo.size, size), picture)
    return photo
