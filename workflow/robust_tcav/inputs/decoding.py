"""From a photo's file to pixels of the size that a network takes."""

import hashlib
import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageChops, ImageFilter, ImageOps, UnidentifiedImageError

from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.components import Cover, CoveredPhoto
from robust_tcav.inputs.framing import Framing
from robust_tcav.inputs.stamps import PhotoFile, Stamp

FEATHER = 0.04  # of a cover's shorter side: a hard seam would be a cue of its own
TURNED = (5, 6, 7, 8)  # the orientations that swap the width and the height


def decode(file: PhotoFile, digest: str, framing: Framing) -> NDArray[np.uint8]:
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
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else str(error).rstrip(".")
        raise StudyError(f"The {noun} {path} cannot be read: {cause}. Replace it or remove it.") from error


def upright_size(path: Path) -> tuple[int, int]:
    """The width and height of a photo that has been decoded before, from its header."""
    with Image.open(path) as image:
        is_turned = image.getexif().get(ExifTags.Base.Orientation) in TURNED
        return image.size[::-1] if is_turned and image.format != "TIFF" else image.size  # Pillow turns a TIFF's size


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
    if pixels.dtype != np.uint8 and not (pixels.min() >= 0 and 1 < pixels.max() <= 255):
        pixels = 255 * (pixels.astype(np.float32) - pixels.min()) / (np.ptp(pixels) or 1)
    return pixels.astype(np.uint8)


def as_image(pixels: NDArray[np.uint8]) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def framed(image: Image.Image, framing: Framing | None) -> NDArray[np.uint8]:
    """Without a framing, at its own size."""
    image = upright(image)
    return _framed(image, framing or Framing(image.height, image.width, 3, "stretch"))


def upright(image: Image.Image) -> Image.Image:
    """Decoded, turned as its camera noted, and in 8 bits."""
    if image.mode == "F" or (image.mode == "I" and image.format != "PPM"):  # Pillow opens a 16-bit PGM as I
        raise ValueError("its pixels have 32 bits, so their range is unknown")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        return Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    return image


def _framed(image: Image.Image, framing: Framing) -> NDArray[np.uint8]:
    image = _resized(_opaque(image).convert("L" if framing.channels == 1 else "RGB"), framing)
    return np.asarray(image).reshape(framing.height, framing.width, framing.channels)


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def _resized(image: Image.Image, framing: Framing) -> Image.Image:
    size, method = (framing.width, framing.height), Image.Resampling[framing.interpolation.upper()]
    if image.size == size:
        return image
    if framing.resize == "crop" and framing.crop_share < 1:
        return _middle(image, framing, method)
    if framing.resize == "crop":
        return ImageOps.fit(image, size, method)
    if framing.resize == "pad":
        return ImageOps.pad(image, size, method)
    return image.resize(size, method)


def _middle(image: Image.Image, framing: Framing, method: Image.Resampling) -> Image.Image:
    """Where torchvision's Resize and CenterCrop would cut it. Only that part is resampled."""
    size = np.array([framing.width, framing.height])
    scale = (np.floor(size / framing.crop_share + 1e-6) / image.size).max()
    resized = np.floor(scale * np.array(image.size) + 1e-6)
    corner = np.round((resized - size) / 2)
    left, top, right, bottom = np.ravel([corner, corner + size] / resized * image.size)
    return image.resize((framing.width, framing.height), method, (left, top, right, bottom))
