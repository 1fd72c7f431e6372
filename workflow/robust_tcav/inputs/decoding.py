"""From a photo's file to pixels of the size that a network takes."""

import hashlib
import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, UnidentifiedImageError

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.components import Cover, CoveredPhoto
from robust_tcav.inputs.framing import Framing
from robust_tcav.inputs.image_files import upright
from robust_tcav.inputs.resizing import resized
from robust_tcav.inputs.stamps import PhotoFile, Stamp

OVERSHOOT = 64  # how far beyond black and white a sharp resampling can go
FEATHER = 0.04  # of a cover's shorter side: a hard seam would be a cue of its own


def decode(file: PhotoFile, digest: str, framing: Framing) -> Pixels:
    """Height × width × channels, in 0 to 255."""
    if isinstance(file, Path):
        return _framed(read_image(file, digest), framing)
    if isinstance(file, CoveredPhoto):
        return _framed(covered(read_image(file.file, file.cover.photo), file.cover), framing)
    photo, picture = read_image(file.file, file.digest), _stamp_picture(file.stamp)
    return _framed(stamped(photo, file.digest, str(file.file), file.stamp, picture), framing)


def read_image(path: Path, digest: str, noun: str = "photo") -> Image.Image:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise StudyError(f"The {noun} {path} changed during the run. Run the same command again.")
    try:
        return upright(Image.open(io.BytesIO(content)))
    except Image.DecompressionBombError as error:
        most = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise StudyError(f"The {noun} {path} has more than {most // 10**6} million pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = (
            "it is not an image, or of a rare kind"
            if isinstance(error, UnidentifiedImageError)
            else str(error).rstrip(".")
        )
        raise StudyError(f"The {noun} {path} cannot be read: {cause}. Replace it or remove it.") from error


@lru_cache(maxsize=8)
def _stamp_picture(stamp: Stamp) -> Image.Image:
    return read_image(stamp.file, stamp.digest, "stamp").convert("RGBA")


def stamped(photo: Image.Image, digest: str, name: str, stamp: Stamp, picture: Image.Image) -> Image.Image:
    """Before the photo is resized or cropped, as a real watermark is. `picture` is the stamp's, in RGBA."""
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
    photo, picture = _opaque(photo).convert("RGB"), picture.resize(size, Image.Resampling.LANCZOS)
    photo.paste(picture, stamp.position_on(digest, photo.size, size), picture)
    return photo


def covered(photo: Image.Image, cover: Cover) -> Image.Image:
    photo, mask = _opaque(photo).convert("RGB"), Image.new("L", photo.size)
    start, end, source = (np.array([*cover.box, cover.source]) * photo.size).round().astype(int)
    mask.paste(255, (*start, *end))
    mask = mask.filter(ImageFilter.BoxBlur(float(FEATHER * (end - start).min())))
    return Image.composite(ImageChops.offset(photo, *(start - source)), photo, mask)


def displayable(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """An array that its owner has scaled already is stretched from black to white."""
    if pixels.dtype == np.uint8:
        return pixels
    if not (pixels.min() >= -OVERSHOOT and OVERSHOOT / 4 < pixels.max() <= 255 + OVERSHOOT):
        pixels = 255 * (pixels.astype(np.float32) - pixels.min()) / (np.ptp(pixels) or 1)
    return pixels.round().clip(0, 255).astype(np.uint8)


def as_image(pixels: Pixels) -> Image.Image:
    pixels = displayable(pixels)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def framed(image: Image.Image, framing: Framing | None) -> Pixels:
    """Without a framing, at its own size."""
    image = upright(image)
    return _framed(image, framing or Framing(image.height, image.width, 3, "stretch"))


def _framed(image: Image.Image, framing: Framing) -> Pixels:
    return resized(_opaque(image).convert("L" if framing.channels == 1 else "RGB"), framing)


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
