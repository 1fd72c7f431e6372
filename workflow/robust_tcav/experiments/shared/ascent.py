"""Gradient ascent on pixels, from coarse patterns to fine ones."""

from collections.abc import Callable

import numpy as np

from robust_tcav.core.blocks import Floats, Values

Pictures = Values  # a batch, in −1 to 1
SHIFTS_ACROSS = 28  # a picture is shifted by up to its size over this


def ascend(
    start: Pictures, slopes: Callable[[Pictures], Pictures], scales: list[float], steps: int, size: float, seed: int
) -> Pictures:
    """Take `steps` of this `size` at each scale, a share of the full resolution at which a picture may change.

    Each step sees the picture slightly shifted, so that the patterns are not tuned to single pixels.
    """
    pictures = start.copy()
    rng = np.random.default_rng(seed)
    reach = np.array(start.shape[1:3]) // SHIFTS_ACROSS
    for scale in scales:
        down, across = (_smoothing(side, scale).astype(np.float32) for side in start.shape[1:3])
        for _ in range(steps):
            shift = rng.integers(-reach, reach, endpoint=True)
            gradients = np.roll(slopes(np.roll(pictures, shift, (1, 2))), -shift, (1, 2))
            gradients = (down @ gradients.transpose(0, 3, 1, 2) @ across).transpose(0, 2, 3, 1)
            sizes = abs(gradients).mean(axis=(1, 2, 3), keepdims=True)
            pictures = (pictures + size * gradients / np.where(sizes > 0, sizes, 1)).clip(-1, 1)
    return pictures


def colour_map(preprocess: Callable[[Pictures], Pictures], shape: tuple[int, ...]) -> Pictures:
    """How each channel of a picture moves each of the network's inputs.

    The preprocessing is outside the network and may be the user's own, so it is fitted. That is exact for the usual
    scalings and channel orders.
    """
    picture = np.random.default_rng(0).uniform(-1, 1, (1, *shape)).astype(np.float32)
    before, after = (array.reshape(-1, shape[-1]) for array in (picture, preprocess(picture)))
    fitted: Pictures = np.linalg.lstsq(before - before.mean(axis=0), after - after.mean(axis=0))[0]
    return fitted


def _smoothing(size: int, scale: float) -> Floats:
    """Shrinks a line of pixels and enlarges it again."""
    knots = np.linspace(0, size - 1, min(size, max(2, round(size * scale))))
    enlarge = np.array([np.interp(np.arange(size), knots, peak) for peak in np.eye(len(knots))])
    smoothing: Floats = enlarge.T @ enlarge
    return smoothing
