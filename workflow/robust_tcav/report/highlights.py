"""Marking where a concept was found in an image. A `share` is its presence on a layer's grid, where 1 is a peak."""

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from robust_tcav.core.blocks import Floats

DIMMED, OUTLINE, GREY = 0.35, (255, 214, 0), 128


def fitted_to(image: Image.Image, side: int) -> Image.Image:
    return ImageOps.contain(image.convert("RGB"), (side, side), Image.Resampling.BICUBIC)


def lit(image: Image.Image, share: Floats | None) -> Image.Image:
    """The image stays bright where the concept is present, and a line goes round half of the peak."""
    if share is None:
        return image
    smooth = _smooth(share, image)
    return _outlined(np.asarray(image) * (DIMMED + (1 - DIMMED) * np.clip(2 * smooth, 0, 1))[..., None], smooth)


def greyed_out(image: Image.Image, share: Floats | None) -> Image.Image:
    """A drawing of an erasure, which itself changes no pixel."""
    if share is None:
        return image
    smooth = _smooth(share, image)
    hidden = np.clip(2 * smooth, 0, 0.9)[..., None]
    return _outlined((1 - hidden) * np.asarray(image) + hidden * GREY, smooth)


def _smooth(share: Floats, image: Image.Image) -> Floats:
    return np.asarray(Image.fromarray(share.astype(np.float32)).resize(image.size, Image.Resampling.BICUBIC))


def _outlined(pixels: Floats, smooth: Floats) -> Image.Image:
    inside = Image.fromarray((smooth >= 0.5).astype(np.uint8))
    pixels[np.asarray(inside.filter(ImageFilter.MaxFilter(3))) > np.asarray(inside)] = OUTLINE
    return Image.fromarray(pixels.astype(np.uint8))
