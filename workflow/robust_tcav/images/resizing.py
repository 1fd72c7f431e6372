"""Bringing an image to the size that a network takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from robust_tcav.core.blocks import Floats, Pixels, Values
from robust_tcav.images.framing import Framing

PILLOWS = ("nearest", "bilinear", "bicubic", "lanczos", "box", "hamming")


def _cubic(x: Floats) -> Floats:
    return np.where(x < 1, (1.5 * x - 2.5) * x**2 + 1, np.where(x < 2, ((2.5 - 0.5 * x) * x - 4) * x + 2, 0))


# Each weighs a pixel by its distance.
KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "bilinear": lambda x: np.maximum(0, 1 - x),
    "bicubic": _cubic,
    "lanczos": lambda x: np.sinc(x) * np.sinc(x / 3) * (x < 3),
    "lanczos5": lambda x: np.sinc(x) * np.sinc(x / 5) * (x < 5),
}


def resized(image: Image.Image, framing: Framing) -> Pixels:
    """Height × width × channels. Without antialiasing it is not rounded to 8 bits, since Keras does not round."""
    if image.size != (framing.width, framing.height):
        if not framing.antialias or framing.interpolation not in PILLOWS:
            return resampled(np.atleast_3d(np.asarray(image)), framing)
        image = _by_pillow(image, framing)
    return np.asarray(image).reshape(framing.height, framing.width, -1)


def _by_pillow(image: Image.Image, framing: Framing) -> Image.Image:
    size = (framing.width, framing.height)
    method = Image.Resampling[framing.interpolation.upper()]
    if framing.resize == "pad" and (framing.crop_share < 1 or framing.fill):
        return _with_border(image, framing, method)
    if framing.crop_share < 1:
        return _middle(image, framing, method)
    if framing.resize == "crop":
        return ImageOps.fit(image, size, method)
    if framing.resize == "pad":
        return ImageOps.pad(image, size, method)
    return image.resize(size, method)


def _middle(image: Image.Image, framing: Framing, method: Image.Resampling) -> Image.Image:
    """Where torchvision's Resize and CenterCrop would cut it. Only that part is resampled."""
    size = np.array([framing.width, framing.height])
    scales = np.floor(size / framing.crop_share + 1e-6) / image.size
    scale = scales.max() if framing.resize == "crop" else scales
    whole = np.floor(scale * np.array(image.size) + 1e-6)
    corner = np.round((whole - size) / 2)
    left, top, right, bottom = np.ravel([corner, corner + size] / whole * image.size)
    return image.resize((framing.width, framing.height), method, (left, top, right, bottom))


def _with_border(image: Image.Image, framing: Framing, method: Image.Resampling) -> Image.Image:
    """As timm does it: the whole image fits the larger size, and is then cropped or padded to the model's."""
    size = np.array([framing.width, framing.height])
    scale = (np.floor(size / framing.crop_share + 1e-6) / image.size).min()
    whole = np.maximum(1, np.round(scale * np.array(image.size))).astype(int)
    corner = np.where(whole > size, -np.round((whole - size) / 2), (size - whole) // 2).astype(int)
    canvas = Image.new(image.mode, (framing.width, framing.height), framing.fill[: framing.channels] or 0)
    canvas.paste(image.resize((whole[0], whole[1]), method), (corner[0], corner[1]))
    return canvas


def resampled(values: NDArray[Any], framing: Framing) -> Values:
    """As keras.ops.image.resize does it. The channels are the last axis."""
    sides = np.array(values.shape[:-1])
    wanted = np.array(framing.sides)
    scales = sides / wanted
    scale = {"crop": scales.min(), "pad": scales.max()}.get(framing.resize, scales) * framing.crop_share
    seen = np.maximum(1, (wanted * scale + 1e-6).astype(int))
    fill = np.array(framing.fill or 0, np.float32)
    values = values - fill if framing.fill else values
    for axis in np.argsort(-scales):
        margin = abs(sides[axis] - seen[axis]) // 2
        if seen[axis] > sides[axis]:  # padded on either side
            weights = _weights(sides[axis] + 2 * margin, wanted[axis], framing)[:, margin : margin + sides[axis]]
        else:
            weights = np.pad(_weights(seen[axis], wanted[axis], framing), [(0, 0), (margin, 0)])
        used = np.flatnonzero(weights.any(axis=0))
        taken = values.take(used, axis).astype(np.float32)
        values = np.moveaxis(np.tensordot(weights[:, used], taken, (1, axis)), 0, axis)
    return np.ascontiguousarray(values + fill, np.float32)


def _weights(size: int, wanted: int, framing: Framing) -> Values:
    """New pixels × old ones."""
    centres = (np.arange(wanted) + 0.5) * size / wanted
    if framing.interpolation == "nearest":
        return np.asarray(np.arange(size) == np.floor(centres)[:, None], np.float32)
    width = max(1, size / wanted) if framing.antialias else 1
    kernel = KERNELS.get(framing.interpolation, KERNELS["bilinear"])
    weights = kernel(np.abs(np.arange(size) + 0.5 - centres[:, None]) / width)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
