"""What is usual at a layer: the mean and covariance of the negatives' places."""

from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats, Values, gram, products, weighted_sum
from robust_tcav.reliance.places import Places

SHRINKAGE = 0.1  # of the covariance's mean diagonal, added to that diagonal


@dataclass(frozen=True)
class Background:
    centres: Values  # the mean of all the negatives, then that of each resample
    inverse: Floats  # of the covariance, or of the images' Gram matrix where that is the smaller
    ridge: float
    is_rectified: bool  # the layer is never negative

    def whitened(self, patterns: Values, negatives: Places) -> Floats:
        """The inverse covariance times each row."""
        if not _is_wide(negatives):
            return patterns @ self.inverse
        # Woodbury's identity. Rows of the inverse sum to a constant, so centring its result centres the images.
        along = products(patterns, negatives.rows)
        shares = (along - along.mean(axis=1, keepdims=True)) @ self.inverse
        return (patterns - weighted_sum(shares - shares.mean(axis=1, keepdims=True), negatives.rows)) / self.ridge


def describe_background(negatives: Places, counts: Values) -> Background:
    """`counts` says how often each image is drawn: once in its first row, and in the others as a resample does."""
    centres = negatives.weighted_means(counts)
    freedom = max(1, len(negatives) - 1)
    size = negatives.photos if _is_wide(negatives) else negatives.channels
    scatter = np.zeros((size, size))
    is_rectified = True
    for _, block in negatives.blocks():
        is_rectified &= bool(block.min() >= 0)
        if not _is_wide(negatives):
            centred = block.reshape(-1, size) - centres[0]
            scatter += centred.T @ centred
    if _is_wide(negatives):
        scatter = gram(negatives.rows)
        scatter -= scatter.mean(axis=0)
        scatter -= scatter.mean(axis=1, keepdims=True)
    ridge = SHRINKAGE * max(0.0, float(np.trace(scatter))) / freedom / negatives.channels or 1.0  # for a dead layer
    inverse = np.linalg.inv(scatter / freedom + ridge * np.eye(size)).astype(np.float64)
    return Background(centres, inverse / freedom if _is_wide(negatives) else inverse, ridge, is_rectified)


def _is_wide(negatives: Places) -> bool:
    """A flattened feature map can have so many values that their covariance would not fit in memory."""
    return negatives.per_photo == 1 and negatives.photos < negatives.channels
