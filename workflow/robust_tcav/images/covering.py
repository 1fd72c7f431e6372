"""Filling a part of an image from another part, or from another image. Pixels have their channels last."""

import math

import numpy as np

from robust_tcav.core.blocks import Pixels, Values
from robust_tcav.images.masks import Mask

SEARCHED_SIDE = 64  # cells, among which a shift is sought
WRAPPED = 0.9  # the worth of a part that is reached round the image's edge
DISTANCE_COST = 0.03
FEATHER = 0.03  # of a cover's side: a hard seam would be a cue of its own


def covered(pixels: Pixels, hidden: Mask, source: Pixels, usable: Mask) -> Pixels:
    """`hidden` is filled from the `usable` part of `source`. Where that is too small, the fill is a blur of it."""
    from scipy import ndimage

    if not hidden.any():
        return pixels
    shift = shift_into(hidden, usable)
    softened = ndimage.gaussian_filter(hidden.astype(np.float32), FEATHER * math.sqrt(hidden.sum()))
    share = np.maximum(hidden, np.minimum(1, 2 * softened))[..., None]
    fill = np.roll(_continued(source, usable), shift, (0, 1))
    return like(pixels, pixels + (fill - pixels) * share)


def like(pixels: Pixels, values: Values) -> Pixels:
    """The values, in the type of these pixels."""
    if pixels.dtype.kind == "f":
        return values.astype(pixels.dtype)
    limits = np.iinfo(pixels.dtype)
    return values.round().clip(limits.min, limits.max).astype(pixels.dtype)


def shift_into(hidden: Mask, usable: Mask) -> tuple[int, int]:
    """How far down and right to roll an image, so that as much as possible of `hidden` gets a `usable` part."""
    step = math.ceil(max(hidden.shape) / SEARCHED_SIDE)
    wanted = _coarser(hidden, step).astype(float)
    offered = ~_coarser(~usable, step)
    rows, columns = wanted.shape
    around = WRAPPED * np.pad(offered, [(rows, rows), (columns, columns)], "wrap")
    around[rows:-rows, columns:-columns] = offered
    spectrum = np.fft.rfft2(around) * np.fft.rfft2(wanted, around.shape).conj()
    filled = np.fft.irfft2(spectrum, around.shape)[: 2 * rows + 1, : 2 * columns + 1] / max(1, wanted.sum())
    down, right = np.ogrid[-rows : rows + 1, -columns : columns + 1]
    distances = 2 * np.abs(down) / rows + np.abs(right) / columns  # scenes change less across than down
    row, column = np.unravel_index((filled - DISTANCE_COST * distances).round(6).argmax(), filled.shape)
    return int(rows - row) * step, int(columns - column) * step


def _coarser(mask: Mask, step: int) -> Mask:
    for axis, side in enumerate(mask.shape):
        mask = np.logical_or.reduceat(mask, np.arange(0, side, step), axis)
    return mask


def grown(mask: Mask, cells: int) -> Mask:
    from scipy import ndimage

    larger: Mask = ndimage.maximum_filter(mask, 2 * cells + 1)
    return larger


def _continued(pixels: Pixels, usable: Mask) -> Values:
    """With all that is not usable painted over, in the colours of the nearest parts that are."""
    from scipy import ndimage

    values = pixels.astype(np.float32)
    if not usable.any():
        return np.broadcast_to(values.mean(axis=(0, 1)), values.shape)
    nearest = ndimage.distance_transform_edt(~usable, return_distances=False, return_indices=True)
    blurred = ndimage.uniform_filter(values[*nearest], (*(1 + side // 10 for side in usable.shape), 1))
    continued: Values = np.where(usable[..., None], values, blurred)
    return continued
