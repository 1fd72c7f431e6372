"""Where in an image something was found. A map is rows × columns, and x and y are shares of the width and height."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats, Values

REACH = 0.3  # of the peak: how far a cue is taken to extend
LONGER_SIDE, SHORTER_SIDE = 1 / 2, 1 / 3  # of a patch, at most: there is then always room for another beside it
DISTANCE_COST = 0.1


def peaks(maps: NDArray[Any]) -> tuple[NDArray[Any], Floats, Floats]:
    """The highest value of each map, with its x and y."""
    *_, rows, columns = maps.shape
    flat = maps.reshape(*maps.shape[:-2], rows * columns)
    row, column = np.divmod(flat.argmax(axis=-1), columns)
    return flat.max(axis=-1), (column + 0.5) / columns, (row + 0.5) / rows


def patch_for(presence: Values, is_photo: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The box round the peak, and the nearest box of that size without the cue.

    A box is [[left, top], [right, bottom]]. `is_photo` is false on padding.
    """
    from scipy import ndimage

    fine = presence.repeat(2, axis=0).repeat(2, axis=1) / (presence.max() or 1)  # so that a margin is half a place
    shape = np.array(fine.shape)
    peak = np.array(np.unravel_index(fine.argmax(), fine.shape))
    regions, _ = ndimage.label(fine >= REACH * fine.max(), np.ones((3, 3)))
    cue = np.argwhere(regions == regions[*peak])
    margin = np.maximum(1, shape // 16)
    start = np.maximum(0, cue.min(axis=0) - margin)
    end = np.minimum(shape, cue.max(axis=0) + 1 + margin)
    limits = np.roll([LONGER_SIDE, SHORTER_SIDE], np.argmax((end - start) / shape))
    size = np.minimum(end - start, np.maximum(1, (limits * shape).astype(int)))
    start = np.clip(peak + 1 - size // 2, start, end - size)
    box = slice(start[0], start[0] + size[0]), slice(start[1], start[1] + size[1])
    unwanted = np.where(is_photo.repeat(2, axis=0).repeat(2, axis=1), fine, 1)
    unwanted[box] = 1
    corners = tuple(slice(side) for side in shape - size + 1)  # at which the box fits
    means = ndimage.uniform_filter(unwanted.astype(np.float64), size, origin=-(size // 2))[corners]
    # Scenes change less across than down, so a patch from the side is preferred.
    distances = np.abs(np.moveaxis(np.indices(means.shape), 0, -1) - start) / shape @ [2, 1]
    source = np.array(np.unravel_index((means + DISTANCE_COST * distances).round(6).argmin(), means.shape))
    covered, taken = (np.array([corner, corner + size])[:, ::-1] / shape[::-1] for corner in (start, source))
    return covered, taken
