"""A stamp's size and place, from where the class images show it.

The stamp's edges are correlated with each image's, at every place and at many sizes. No model is involved.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from robust_tcav.core.blocks import Values
from robust_tcav.images.design import FEWEST_TESTED
from robust_tcav.images.editing import picture_of
from robust_tcav.images.stamps import Stamp

WIDTH = 192  # at which images are searched, unless they are smaller
WIDEST = 64  # pixels: a wider stamp is sought in smaller images, where a slightly wrong size matters less
SIZES = np.geomspace(0.04, 1, 70).tolist()
FEWEST_PIXELS = 4  # of a stamp's width
MARGIN = 3  # pixels round the stamp, which hold its outline
# Correlations. Any image has some edges like the stamp's, so it must match clearly better than the stamp upside down.
LEAST_MATCH, BETTER = 0.5, 0.15
# A plain shape is much the same upside down. It must match closely, and the more so if it is only a few pixels wide.
SYMMETRIC, CLOSE_MATCH, EXACT_MATCH, FEW_PIXELS = 0.8, 0.75, 0.92, 16
FAINT = 3  # levels of 255: weaker edges are not scaled up to a match
SAME_SIZE, SAME_PLACE, MOST_OF_THEM = 0.12, 0.05, 0.8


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
    full_width = min(WIDTH, round(np.median([picture.width for picture in pictures])))
    columns_by_width = defaultdict(set)
    for size in sizes:
        width = full_width // 2 ** max(0, math.ceil(math.log2(size * full_width / WIDEST)))
        columns_by_width[width].add(round(size * width))
    for width, widths_of_stamp in columns_by_width.items():
        searched = SearchedImages(pictures, width)
        is_symmetric = searched.symmetry(stamp) > SYMMETRIC
        for columns in sorted(widths_of_stamp):
            rows = max(1, round(columns * stamp.height / stamp.width))
            if columns >= FEWEST_PIXELS and rows <= searched.heights.min():  # it must fit on every image
                yield searched.matches(stamp.resize((columns, rows), Image.Resampling.LANCZOS), is_symmetric)


class SearchedImages:
    """The edges of some pictures, at one width."""

    def __init__(self, pictures: Sequence[Image.Image], width: int) -> None:
        from scipy import fft

        self._width = width
        self.heights = np.clip([round(width * picture.height / picture.width) for picture in pictures], 1, 2 * width)
        self._shape = [fft.next_fast_len(side + 2 * MARGIN, real=True) for side in (int(self.heights.max()), width)]
        scaled = [
            np.asarray(picture.convert("RGB").resize((width, height), Image.Resampling.BILINEAR), np.float32)
            for picture, height in zip(pictures, self.heights, strict=True)
        ]
        self._colour = np.mean([pixels.mean(axis=(0, 1)) for pixels in scaled], axis=0)
        edges = [_edges(pixels) for pixels in scaled]
        self._spectra = np.stack([fft.rfft2(of_picture, self._shape) for of_picture in edges])
        self._energies = np.stack(
            [fft.rfft2(np.square(part).sum(axis=0, keepdims=True), self._shape) for part in edges]
        )

    def symmetry(self, stamp: Image.Image) -> float:
        """The correlation of its edges with themselves upside down."""
        edges = _edges(_on_plain(ImageOps.contain(stamp, (WIDEST, WIDEST)), self._colour))
        return float(np.sum(edges * edges[:, ::-1, ::-1]) / (np.square(edges).sum() or 1))

    def matches(self, stamp: Image.Image, is_symmetric: bool) -> Matches:
        edges = _edges(_on_plain(stamp, self._colour))
        correlations = self._correlations(edges)
        needed: NDArray[Any]
        if is_symmetric:
            needed = np.full(len(correlations), EXACT_MATCH if stamp.width < FEW_PIXELS else CLOSE_MATCH)
        else:
            needed = np.maximum(LEAST_MATCH, self._correlations(edges[:, ::-1, ::-1]).max(axis=1) + BETTER)
        top, left = np.unravel_index(correlations.argmax(axis=1), self._shape)
        x = (left + MARGIN + stamp.width / 2) % self._shape[1] / self._width
        y = (top + MARGIN + stamp.height / 2) % self._shape[0] / self.heights
        sizes = np.full(len(correlations), stamp.width / self._width)
        return Matches(correlations.max(axis=1) - needed, sizes, x.clip(0, 1), y.clip(0, 1))

    def _correlations(self, edges: Values) -> Values:
        """Pictures × places. Only the pixels near the stamp's edges count, since the image shows between them."""
        strengths = np.square(edges).sum(axis=0, keepdims=True)
        is_edge = (strengths > 0.02 * strengths.max()).astype(np.float32)
        outline = edges * is_edge / (np.linalg.norm(edges * is_edge) or 1)
        lengths = np.maximum(self._products(self._energies, is_edge), FAINT**2 * max(1, is_edge.sum()))
        return np.asarray(self._products(self._spectra, outline) / np.sqrt(lengths), np.float32)

    def _products(self, spectra: NDArray[Any], kernel: NDArray[Any]) -> Values:
        from scipy import fft

        products = fft.irfft2(np.einsum("ncyx,cyx->nyx", spectra, fft.rfft2(kernel, self._shape).conj()), self._shape)
        flat: Values = products.reshape(len(spectra), -1)
        return flat


def _on_plain(stamp: Image.Image, colour: Values) -> Values:
    values = np.pad(np.asarray(stamp, np.float32), [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)])
    pasted = (values[..., :3] - colour) * values[..., 3:] / 255
    return np.asarray(pasted, np.float32)


def _edges(pixels: Values) -> Values:
    """With the channels first."""
    from scipy import ndimage

    channels = np.moveaxis(pixels, 2, 0)
    fine, coarse = (ndimage.gaussian_filter(channels, (0, spread, spread)) for spread in (0.6, 1.5))
    edges: Values = fine - coarse
    return edges
