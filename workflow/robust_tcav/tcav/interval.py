"""A 95% bootstrap interval for alignment, over concept images, negatives and class images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robust_tcav.core.blocks import BLOCK_VALUES, Floats, means_by, sums_by
from robust_tcav.images.bootstrap import RESAMPLES, draw_counts, resampled_weights, widening
from robust_tcav.images.design import Design


class Side(NamedTuple):
    """The concept's images, or the negatives."""

    photos: Sequence[str]
    weights: Floats  # each image's mean coefficient
    projections: Floats  # images × class images: activation · unit gradient


def alignment_interval(
    cosines: Floats, sides: Sequence[Side], class_photos: Sequence[str], design: Design, seed: int
) -> tuple[float, float]:
    """Resample all three sets of images, group by group, without a refit. `cosines` is each class image's mean.

    A CAV is a weighted sum of images, so an image that is drawn twice or not at all moves every cosine by its own
    term. Refitting on a resample would instead lengthen the CAV with repeated images, and pull alignment towards 0.
    Matching fixes the mix of strata, so a term is taken from its own stratum's mean.
    """
    rng = np.random.default_rng(seed)
    resampled = np.tile(cosines, (RESAMPLES, 1))
    for photos, weights, projections in sides:
        levels = design.levels(photos)
        units = design.units(photos)
        terms = weights[:, None] * (projections - means_by(levels, projections)[levels])
        terms = sums_by(units, terms) * widening(units, levels.max() + 1)
        for block in np.array_split(resampled, 1 + 4 * RESAMPLES * len(terms) // BLOCK_VALUES):
            block += (draw_counts(len(terms), rng, len(block)) - 1) @ terms
    draws = resampled_weights(design.units(class_photos), rng)
    low, high = np.quantile((resampled * draws).mean(axis=1), [0.025, 0.975]).clip(-1, 1)
    return float(low), float(high)
