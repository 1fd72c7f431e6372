"""The photos that reliance is resampled over, and its 95% interval."""

from collections.abc import Sequence

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.scores.design import Codes, Design
from robust_tcav.scores.interval import RESAMPLES, draw_counts, resampled_weights, widening

REFITTED = 16  # detectors that are fitted to resamples
FEWEST_IN_STRATUM = 5  # groups: resampling fewer would hide their spread, so such strata are pooled


def refit_counts(photos: Sequence[str], design: Design, rng: np.random.Generator) -> Values:
    """How often each photo is taken: once in the first row, then by each resample of whole groups within strata."""
    units, strata = design.units(photos), _strata(photos, design)
    counts = np.ones((1 + REFITTED, len(strata)), np.float32)
    for stratum in range(strata.max() + 1):
        counts[1:, strata == stratum] = draw_counts(int(np.sum(strata == stratum)), rng, REFITTED)
    return counts[:, units]


def reliance_interval(
    falls: Floats, class_photos: Sequence[str], shifts: Floats, concept_photos: Sequence[str], design: Design, seed: int
) -> tuple[float, float]:
    """`falls` are the class photos'. `shifts` are how far each refitted detector moves their mean.

    A shift is measured from the full fit and not from the shifts' mean, so that a bias widens the interval too.
    """
    strata = _strata(concept_photos, design).max() + 1
    spread = float(np.sqrt(np.mean(shifts**2))) * widening(design.units(concept_photos), strata, always=True)
    by_refits = spread * np.random.default_rng([seed, 2]).standard_t(len(shifts), RESAMPLES)
    return mean_interval(falls, class_photos, design, seed, by_refits)


def mean_interval(
    values: Floats, photos: Sequence[str], design: Design, seed: int, further: Floats | float = 0
) -> tuple[float, float]:
    """Of a mean over photos, which are resampled group by group. `further` is added to the resamples' means."""
    means = resampled_weights(design.units(photos), np.random.default_rng(seed), always=True) @ values / len(values)
    low, high = np.quantile(means + further, [0.025, 0.975])
    return float(low), float(high)


def _strata(photos: Sequence[str], design: Design) -> Codes:
    """Of each group, by its first photo."""
    levels = design.levels(photos)[np.unique(design.units(photos), return_index=True)[1]]
    return np.unique(np.where(np.bincount(levels)[levels] < FEWEST_IN_STRATUM, -1, levels), return_inverse=True)[1]
