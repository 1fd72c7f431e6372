"""From an image's file to its pixels."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import is_array_file, is_dicom, read_array
from robust_tcav.images.arrays import (
    as_pixels,
    displayable,
    in_likely_order,
    require_scaling,
    with_channels_last,
)
from robust_tcav.images.dicom import read_dicom
from robust_tcav.images.framing import Framing
from robust_tcav.images.further_inputs import OF_THE_FILE
from robust_tcav.images.image_files import deep_levels, upright, upright_size
from robust_tcav.images.resizing import resized


def require_pictures(framing: Framing, name: object) -> None:
    if not framing.is_picture:
        raise StudyError(f"{name} is an image, but the model takes arrays of the shape {framing.shape}. Give those.")
    require_scaling(framing)


def read_image(path: Path, digest: str, noun: str = "photo") -> Image.Image:
    """Of an array, a picture that stands for it."""
    with _content(path, digest, noun) as content:
        if is_dicom(path):
            return as_image(in_likely_order(read_dicom(content, None, is_only_shown=True)))
        if is_array_file(path):
            return as_image(in_likely_order(read_array(content, path.name)))
        return upright(Image.open(io.BytesIO(content)))


def read_values(path: Path, digest: str, framing: Framing) -> Pixels | None:
    """Of an array or a scan, at its own size. An image counts as one if it has levels for `value_range` to choose."""
    if not (is_array_file(path) or framing.value_range):
        return None
    with _content(path, digest, "file") as content:
        if is_dicom(path):
            require_scaling(framing)
            values = read_dicom(content, framing.value_range)
            if len(values) > 1 and framing.rank < 3:
                raise ValueError(f"it has {len(values)} frames, and the model takes one")
            if len(values) == 1 < framing.depth:
                raise ValueError("it is one slice, and the model takes a volume. Slices are not joined")
        elif is_array_file(path):
            values = as_pixels(read_array(content, path.name, framing.orientation), framing, path)
        elif (levels := deep_levels(Image.open(io.BytesIO(content)))) is None:
            return None
        else:
            values = as_pixels(levels, framing, path)
    return with_channels_last(values, framing, path)


def size_of(path: Path, digest: str) -> tuple[int, int]:
    """The width and height of an image that has been decoded before."""
    return read_image(path, digest).size if is_array_file(path) else upright_size(path)


@contextmanager
def _content(path: Path, digest: str, noun: str) -> Iterator[bytes]:
    content = path.read_bytes()
    if not hashlib.sha256(content).hexdigest().startswith(digest[:OF_THE_FILE]):
        raise StudyError(f"The {noun} {path} changed during the run. Run the same command again.")
    try:
        yield content
    except Image.DecompressionBombError as error:
        most = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise StudyError(f"The {noun} {path} has more than {most // 10**6} million pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        is_unknown = isinstance(error, UnidentifiedImageError)
        cause = "it is not an image, or of a rare kind" if is_unknown else str(error).rstrip(".")
        raise StudyError(f"The {noun} {path} cannot be read: {cause}. Replace it or remove it.") from error


def as_image(pixels: Pixels) -> Image.Image:
    is_transparent = pixels.dtype == np.uint8 and pixels.shape[2:] == (4,)
    pixels = pixels if is_transparent else displayable(pixels)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def framed(image: Image.Image, framing: Framing | None) -> Pixels:
    """Without a framing, at its own size."""
    image = upright(image)
    return framed_as_it_is(image, framing or Framing(image.height, image.width, 3, "stretch"))


def framed_as_it_is(image: Image.Image, framing: Framing) -> Pixels:
    return resized(opaque(image).convert("L" if framing.channels == 1 else "RGB"), framing)


def opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
