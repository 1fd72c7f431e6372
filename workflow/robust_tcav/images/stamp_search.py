"""A stamp's size and place, from where the class images show it.

The stamp's edges are correlated with each image's, at every place and at many sizes. No model is involved.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from robust_tcav.core.blocks import Values
from robust_tcav.images.design import FEWEST_TESTED
from robust_tcav.images.editing import picture_of
from robust_tcav.images.stamps import Stamp

WIDTH = 192  # at which images are searched, unless they are smaller
SIZES = np.geomspace(0.04, 1, 43).tolist()
FEWEST_PIXELS = 4  # of a stamp's width
MARGIN = 3  # pixels round the stamp, which hold its outline
# A correlation: few edges match a photo by chance, so a small or plain stamp must match better.
LEAST_MATCH, BY_CHANCE, SURE_MATCH = 0.5, 12, 0.93
FAINT = 3  # levels of 255: weaker edges are not scaled up to a match
SAME_SIZE, SAME_PLACE, MOST_OF_THEM = 0.2, 0.05, 0.8


class Matches(NamedTuple):
    """Each has a value for each image."""

    margin: Values  # of the correlation, over that which it needs
    size: Values
    x: Values  # of the centre, as a share of the width
    y: Values


def as_shown_in(stamp: Stamp, unknown: Sequence[str], pictures: Sequence[Image.Image]) -> Stamp:
    """With those of its size and place that are `unknown`, if several pictures show it alike."""
    tried = np.array([*_matches(picture_of(stamp), SIZES if "size" in unknown else [stamp.size], pictures)])
    if not len(tried):
        return stamp
    best = Matches(*tried[tried[:, 0].argmax(axis=0), :, np.arange(len(pictures))].T)
    is_shown = best.margin > 0
    if is_shown.any():
        is_shown &= np.abs(best.size / np.quantile(best.size[is_shown], 0.5, method="nearest") - 1) < SAME_SIZE
    if is_shown.sum() < FEWEST_TESTED:
        return stamp
    found: dict[str, object] = {}
    if "size" in unknown:
        found["size"] = round(float(np.median(best.size[is_shown])), 3)
    centres = np.stack([best.x, best.y], axis=1)[is_shown]
    middle = np.median(centres, axis=0)
    if "place" in unknown and (np.abs(centres - middle) < SAME_PLACE).all(axis=1).mean() >= MOST_OF_THEM:
        found["place"] = tuple(middle.round(3).tolist())
    return stamp.model_copy(update=found | {"seen_in": int(is_shown.sum())}) if found else stamp


def _matches(stamp: Image.Image, sizes: Sequence[float], pictures: Sequence[Image.Image]) -> Iterator[Matches]:
    """The best in each picture, for each size."""
    from scipy import fft

    width = min(WIDTH, round(np.median([picture.width for picture in pictures])))
    heights = np.array([np.clip(round(width * picture.height / picture.width), 1, 2 * width) for picture in pictures])
    shape = [fft.next_fast_len(side + 2 * MARGIN, real=True) for side in (int(heights.max()), width)]
    scaled = [
        np.asarray(picture.convert("RGB").resize((width, height), Image.Resampling.BILINEAR), np.float32)
        for picture, height in zip(pictures, heights, strict=True)
    ]
    background = np.mean([pixels.mean(axis=(0, 1)) for pixels in scaled], axis=0)
    edges = [_edges(pixels) for pixels in scaled]
    spectra = np.stack([fft.rfft2(of_picture, shape) for of_picture in edges])
    energies = np.stack([fft.rfft2(np.square(of_picture).sum(axis=0), shape) for of_picture in edges])
    for size in sizes:
        columns = round(size * width)
        rows = max(1, round(columns * stamp.height / stamp.width))
        if columns < FEWEST_PIXELS or rows > heights.min():  # it must fit on every image
            continue
        sought = _edges(_on_plain(stamp.resize((columns, rows), Image.Resampling.LANCZOS), background))
        strengths = np.square(sought).sum(axis=0)
        if not strengths.any():
            continue
        is_edge = (strengths > 0.02 * strengths.max()).astype(np.float32)
        outline = sought * is_edge / np.linalg.norm(sought * is_edge)
        products = fft.irfft2(np.einsum("ncyx,cyx->nyx", spectra, fft.rfft2(outline, shape).conj()), shape)
        lengths = fft.irfft2(energies * fft.rfft2(is_edge, shape).conj(), shape)
        correlations = (products / np.sqrt(np.maximum(lengths, FAINT**2 * is_edge.sum()))).reshape(len(pictures), -1)
        top, left = (np.array(np.unravel_index(correlations.argmax(axis=1), shape)).T + MARGIN).T % np.array(shape)[
            :, None
        ]
        needed = np.clip(BY_CHANCE / np.sqrt(is_edge.sum()), LEAST_MATCH, SURE_MATCH)
        x = np.clip((left + columns / 2) / width, 0, 1)
        y = np.clip((top + rows / 2) / heights, 0, 1)
        yield Matches(correlations.max(axis=1) - needed, np.full(len(pictures), columns / width), x, y)


def _on_plain(stamp: Image.Image, colour: Values) -> Values:
    values = np.pad(np.asarray(stamp, np.float32), [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)])
    pasted: Values = (values[..., :3] - colour) * values[..., 3:] / 255
    return pasted


def _edges(pixels: Values) -> Values:
    """With the channels first."""
    from scipy import ndimage

    channels = np.moveaxis(pixels, 2, 0)
    fine, coarse = (ndimage.gaussian_filter(channels, (0, spread, spread)) for spread in (0.6, 1.5))
    edges: Values = fine - coarse
    return edges
