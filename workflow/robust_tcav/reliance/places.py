"""A layer's output as places: the positions of a feature map, or tokens. A flat layer has one place for an image."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from robust_tcav.backends.request import ResolvedModel
from robust_tcav.core.blocks import Floats, Matrix, Values

BLOCK_VALUES = 2**20  # stays in the cache while several products are taken of it
MOST_EXTRA_TOKENS = 8  # a class token, and perhaps registers, come before a transformer's patches


class Places:
    """Those of a set of images, which are read a few at a time so that memory does not grow with the set."""

    def __init__(self, rows: Matrix, shape: Sequence[int], patches: int | None = None) -> None:
        """`rows` are flattened activations of this shape, in which -1 is a size that the model does not declare.

        With the number of `patches`, the tokens that come before those are left out.
        """
        self.rows = rows
        (self.photos, width) = rows.shape
        self.channels = shape[-1] if shape and shape[-1] > 0 else width
        self.per_photo = patches or width // self.channels

    def __len__(self) -> int:
        return self.photos * self.per_photo

    def of(self, photos: slice) -> Values:
        """Images × places × channels."""
        return self.rows[photos, :][:, -self.per_photo * self.channels :].reshape(-1, self.per_photo, self.channels)

    def blocks(self) -> Iterator[tuple[slice, Values]]:
        step = max(1, BLOCK_VALUES // self.rows.shape[1])
        for start in range(0, self.photos, step):
            yield (photos := slice(start, start + step)), self.of(photos)

    def means(self) -> Floats:
        """Each image's mean place."""
        return np.concatenate([_mean_places(block) for _, block in self.blocks()])

    def weighted_means(self, weights: Values) -> Values:
        """A mean place for each row of `weights`, which has a column for each image."""
        sums = sum(weights[:, photos] @ _mean_places(block) for photos, block in self.blocks())
        means: Values = (sums / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        return means


def _mean_places(block: Values) -> Floats:
    """As a product, which is several times as fast."""
    means: Floats = (np.ones(block.shape[1], np.float32) @ block).astype(np.float64) / block.shape[1]
    return means


def grid_of(shape: Sequence[int], height: int, width: int) -> tuple[int, int] | None:
    """The rows and columns of a convolutional layer, or of the square patches that a transformer's tokens stand for."""
    if len(shape) == 3:
        grids = [(shape[0], shape[1])]
    elif len(shape) == 2 and height > 1:
        side = math.gcd(height, width)
        grids = [(height // patch, width // patch) for patch in range(1, side + 1) if not side % patch]
        grids = [grid for grid in grids if 0 <= shape[0] - math.prod(grid) <= MOST_EXTRA_TOKENS]
    else:
        return None
    grids = [grid for grid in grids if min(grid) > 0 and math.prod(grid) > 1]
    return grids[0] if len(grids) == 1 else None


def grid_in(model: ResolvedModel, layer: str) -> tuple[int, int] | None:
    return grid_of(model.info.shape_of(layer), model.info.framing.height, model.info.framing.width)


def middle_layer(model: ResolvedModel) -> str:
    """Of those with a grid. A late layer has mixed a cue into its surroundings."""
    layers = [layer for layer in model.layers if grid_in(model, layer)] or model.layers
    return layers[(len(layers) - 1) // 2]
