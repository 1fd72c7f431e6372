"""From a photo's file to pixels of the size that a network takes."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter, UnidentifiedImageError

from robust_tcav.core.blocks import Pixels
from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import is_array_file, is_dicom, read_array
from robust_tcav.images.arrays import (
    Cells,
    as_pixels,
    displayable,
    fitted,
    in_likely_order,
    require_scaling,
    with_cells,
    with_channels_last,
)
from robust_tcav.images.components import Cover, CoveredFile
from robust_tcav.images.dicom import read_dicom
from robust_tcav.images.framing import Framing
from robust_tcav.images.further_inputs import OF_THE_FILE
from robust_tcav.images.image_files import deep_levels, upright, upright_size
from robust_tcav.images.resizing import resized
from robust_tcav.images.stamps import SourceFile, Stamp, original_of

FEATHER = 0.04  # of a cover's shorter side: a hard seam would be a cue of its own


def decode(file: SourceFile, digest: str, framing: Framing) -> Pixels:
    """In the framing's shape, and from 0 to 255 unless it is an array that goes to the model as it is."""
    path, own_digest = original_of(file, digest)
    if (values := read_values(path, own_digest, framing)) is not None:
        if not isinstance(file, Path):
            edit = file.cover if isinstance(file, CoveredFile) else (file.stamp, _stamp_picture(file.stamp))
            values = edited(values, own_digest, str(path), edit, framing)
        return fitted(values, framing, path)
    require_pictures(framing, path)
    return _framed(shown(file, digest), framing)


def network_pixels(file: SourceFile, digest: str, framing: Framing, cells: Mapping[str, Cells]) -> Pixels:
    """With the photo's further inputs. `cells` are by photo."""
    path, own_digest = original_of(file, digest)
    return with_cells(decode(file, digest, framing), framing, cells.get(own_digest, {}), path)


def require_pictures(framing: Framing, name: object) -> None:
    if not framing.is_picture:
        raise StudyError(f"{name} is an image, but the model takes arrays of the shape {framing.shape}. Give those.")
    require_scaling(framing)


def shown(file: SourceFile, digest: str) -> Image.Image:
    """At its own size."""
    path, own_digest = original_of(file, digest)
    photo = read_image(path, own_digest)
    if isinstance(file, Path):
        return photo
    if isinstance(file, CoveredFile):
        return covered(photo, file.cover)
    return stamped(photo, own_digest, str(path), file.stamp, _stamp_picture(file.stamp))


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
    """The width and height of a photo that has been decoded before."""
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
    photo = _opaque(photo).convert("RGB")
    picture = picture.resize(size, Image.Resampling.LANCZOS)
    photo.paste(picture, stamp.position_on(digest, photo.size, size), picture)
    return photo


def covered(photo: Image.Image, cover: Cover) -> Image.Image:
    photo, (shift, mask) = _opaque(photo).convert("RGB"), _patch(cover, photo.size)
    return Image.composite(ImageChops.offset(photo, *shift), photo, mask)


def edited(
    values: NDArray[Any], digest: str, name: str, edit: Cover | tuple[Stamp, Image.Image], framing: Framing
) -> Pixels:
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
        np.asarray(stamped(Image.new("RGB", size, colour), digest, name, *edit).convert(mode), np.float32)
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


def as_image(pixels: Pixels) -> Image.Image:
    is_transparent = pixels.dtype == np.uint8 and pixels.shape[2:] == (4,)
    pixels = pixels if is_transparent else displayable(pixels)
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
