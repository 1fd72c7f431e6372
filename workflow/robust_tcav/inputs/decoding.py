"""From a photo's file to pixels of the size that a network takes."""

import hashlib
import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.framing import Framing


def decode(path: Path, digest: str, framing: Framing) -> NDArray[np.uint8]:
    """Height × width × channels, in 0 to 255."""
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise StudyError(f"The photo {path} changed during the run. Run the same command again.")
    try:
        return framed(Image.open(io.BytesIO(content)), framing)
    except Image.DecompressionBombError as error:
        most = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise StudyError(f"The photo {path} has more than {most // 10**6} million pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else str(error).rstrip(".")
        raise StudyError(f"The photo {path} cannot be read: {cause}. Replace it or remove it.") from error


def framed(image: Image.Image, framing: Framing | None) -> NDArray[np.uint8]:
    """Without a framing, at its own size."""
    if image.mode == "F" or (image.mode == "I" and image.format != "PPM"):  # Pillow opens a 16-bit PGM as I
        raise ValueError("its pixels have 32 bits, so their range is unknown")
    image = _opaque(ImageOps.exif_transpose(image))
    framing = framing or Framing(image.height, image.width, 3, "stretch")
    image = _resized(image.convert("L" if framing.channels == 1 else "RGB"), framing)
    return np.asarray(image).reshape(framing.height, framing.width, framing.channels)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        return Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def _resized(image: Image.Image, framing: Framing) -> Image.Image:
    size, method = (framing.width, framing.height), Image.Resampling[framing.interpolation.upper()]
    if image.size == size:
        return image
    if framing.resize == "crop":
        return ImageOps.fit(image, size, method)
    if framing.resize == "pad":
        return ImageOps.pad(image, size, method)
    return image.resize(size, method)
