"""Images that are nearly the same, such as several shots of one lesion. They count as one case, as a `group` does."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Values
from robust_tcav.images.framing import Framing
from robust_tcav.images.selection import Selection

THUMBNAIL_CELLS = 256
CORRELATION = 0.95
# A larger share of a set that looks alike is the set's own look, such as a fixed mark on a plain background.
MOST_SHARE, ALWAYS_FEW = 0.25, 10
AT_ONCE = 1000  # images that are compared with all the others

ThumbnailsOf = Callable[[Sequence[str]], Values]  # a flat row for each image


def thumbnail(pixels: NDArray[Any], framing: Framing) -> Values:
    """A flat row that does not change with the image's brightness, contrast or tint. A vector of features has zeros."""
    cells = pixels[..., : min(3, framing.channels)]
    for axis, side in enumerate(framing.sides):
        count = min(side, round(THUMBNAIL_CELLS ** (1 / framing.rank)))
        starts = np.arange(count) * side // count
        sizes = np.diff(starts, append=side).reshape(-1, *[1] * (cells.ndim - axis - 1))
        cells = np.add.reduceat(cells, starts, axis, np.float64) / sizes
    cells = cells.reshape(-1, cells.shape[-1])
    centred = (cells - cells.mean(axis=0)).round(6).ravel()
    return np.asarray(centred / (np.linalg.norm(centred) or 1), np.float32)


def near_duplicates(thumbnails: Values) -> list[NDArray[np.intp]]:
    """The rows of each group. Images of one kind all look alike, so their differences from the mean are compared."""
    residuals = thumbnails - thumbnails.mean(axis=0)
    lengths = np.linalg.norm(residuals, axis=1, keepdims=True)
    residuals /= np.where((lengths > 1e-4) & thumbnails.any(axis=1, keepdims=True), lengths, np.inf)
    labels = np.arange(len(residuals))
    for start in range(0, len(residuals), AT_ONCE):
        is_near = residuals[start : start + AT_ONCE] @ residuals.T >= CORRELATION
        for row in is_near[is_near.sum(axis=1) > 1]:
            labels[np.isin(labels, labels[row])] = labels[row].min()
    sizes = np.bincount(labels)
    is_group = (sizes > 1) & (sizes <= max(ALWAYS_FEW, MOST_SHARE * len(labels)))
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(is_group)]


def group_near_duplicates(selection: Selection, thumbnails_of: ThumbnailsOf) -> None:
    """Within each set whose images have no groups yet. A pair goes with its image without the cue."""
    group_of: dict[str, str] = {}
    for photos in _ungrouped(selection):
        for rows in near_duplicates(thumbnails_of(photos)):
            first = group_of.get(photos[rows[0]], photos[rows[0]])
            group_of |= {photos[row]: first for row in rows if photos[row] not in group_of}
    selection.near_duplicates = len(group_of)
    for *_, photo_set in selection.photo_sets():
        groups = {photo: photo_set.group_of(photo) for photo in photo_set.files}
        if not group_of.keys().isdisjoint(groups.values()):
            photo_set.groups = {photo: group_of.get(group, group) for photo, group in groups.items()}


def _ungrouped(selection: Selection) -> Iterator[list[str]]:
    """Negatives that are compared with one concept are taken together."""
    alone = [*selection.classes.values(), *selection.concepts.values(), *selection.twins.values()]
    together = [*map(selection.negative_sets, selection.negatives), *selection.backgrounds.values()]
    sets_of_photos = {
        tuple(sorted({photo for photo_set in sets for photo in photo_set.files})): None
        for sets in [*([photo_set] for photo_set in alone), *together]
        if not any(photo_set.groups for photo_set in sets)
    }
    return (list(photos) for photos in sets_of_photos if photos)
