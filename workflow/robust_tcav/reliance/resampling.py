"""The images that reliance is resampled over, and its 95% interval."""

from collections.abc import Sequence

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.bootstrap import RESAMPLES, draw_counts, resampled_weights, widening
from robust_tcav.images.design import Codes, Design

REFITTED = 16  # detectors that are fitted to resamples
FEWEST_IN_STRATUM = 5  # groups: resampling fewer would hide their spread, so such strata are pooled


def refit_counts(photos: Sequence[str], design: Design, rng: np.random.Generator) -> Values:
    """How often each image is taken: once in the first row, then by each resample of whole groups within strata."""
    units = design.units(photos)
    strata = _strata(photos, design)
    counts = np.ones((1 + REFITTED, len(strata)), np.float32)
    for stratum in range(strata.max() + 1):
        counts[1:, strata == stratum] = draw_counts(int(np.sum(strata == stratum)), rng, REFITTED)
    return counts[:, units]


def refit_errors(shifts: Floats, concept_photos: Sequence[str], design: Design, seed: int) -> Floats:
    """Resamples × measures: the error that comes from the choice of the concept's images and the negatives.

    `shifts` are measures × refits × images: how far each refitted detector moves an image's effect. A shift is measured
    from the full fit and not from the shifts' mean, so that a bias widens the interval too.
    """
    strata = _strata(concept_photos, design).max() + 1
    spreads = np.sqrt(np.mean(shifts.mean(axis=2) ** 2, axis=1))
    spreads *= widening(design.units(concept_photos), strata, always=True)
    errors: Floats = np.outer(np.random.default_rng([seed, 2]).standard_t(shifts.shape[1], RESAMPLES), spreads)
    return errors


def mean_intervals(
    values: Floats, photos: Sequence[str], design: Design, seed: int, further: Floats | float = 0
) -> tuple[Floats, Floats]:
    """The low and high ends for each row's mean over the images, which are resampled group by group.

    `further` is added to the resamples' means.
    """
    weights = resampled_weights(design.units(photos), np.random.default_rng(seed), always=True)
    low, high = np.quantile(weights @ values.T / len(photos) + further, [0.025, 0.975], axis=0)
    return low, high


def _strata(photos: Sequence[str], design: Design) -> Codes:
    """Of each group, by its first image."""
    levels = design.levels(photos)[np.unique(design.units(photos), return_index=True)[1]]
    return np.unique(np.where(np.bincount(levels)[levels] < FEWEST_IN_STRATUM, -1, levels), return_inverse=True)[1]
